"""The processor time of commands, MCP calls and HTTP requests, with that of every process that they start."""

import ctypes
import json
import os
import resource
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import click
import psutil

from benchmarks.timing import BenchmarkError

PR_SET_CHILD_SUBREAPER = 36
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


def adopt_orphans() -> None:
    """A sandbox's first process outlives its parent, and takes with it the time of all that ran inside."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _spent() -> float:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ended.ru_utime + ended.ru_stime + sum(sum(each.cpu_times()[:4]) for each in psutil.Process().children())


class Meter:
    def __init__(self, directory: Path, environment: Mapping[str, str]) -> None:
        self.seconds: dict[str, float] = {}
        self._directory, self._environment = directory, environment

    @contextmanager
    def timing(self, label: str | None) -> Iterator[None]:
        before = _spent()
        yield
        if label:
            self.seconds[label] = _spent() - before
            click.echo(f"  {self.seconds[label]:7.2f}  {label}", err=True)

    def run(self, command: str, label: str | None = "", code: int = 0) -> str:
        """The label is the command unless one is given, and None for a step that only prepares another."""
        with self.timing(f"`{command}`" if label == "" else label):
            place = {"cwd": self._directory, "env": self._environment, "stdin": subprocess.DEVNULL}
            done = subprocess.run(shlex.split(command), capture_output=True, text=True, **place)  # type: ignore[call-overload]
        if done.returncode != code:
            raise BenchmarkError(f"`{command}` exited with {done.returncode}: {(done.stdout + done.stderr)[-1500:]}")
        return str(done.stdout)

    @contextmanager
    def _serving(self, *words: str) -> Iterator["subprocess.Popen[str]"]:
        command, pipe = [sys.executable, "-P", "-m", "swarm_orchestrator", *words], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self._directory, env=self._environment, stdin=pipe, stdout=pipe, text=True
        ) as server:
            try:
                yield server
            finally:
                server.terminate()

    @contextmanager
    def mcp(self) -> Iterator[Callable[..., str]]:
        """Gives a function that calls a tool, whose answer must hold the words `expect`."""

        def ask(method: str, parameters: object) -> str:
            assert server.stdin and server.stdout
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
            print(json.dumps(message), file=server.stdin, flush=True)
            return server.stdout.readline()

        def call(tool: str, expect: str, **arguments: object) -> str:
            with self.timing(f"MCP `{tool}`"):
                answer = ask("tools/call", {"name": tool, "arguments": arguments})
            if expect not in answer or json.loads(answer)["result"].get("isError"):
                raise BenchmarkError(f"The tool {tool} answered: {answer[-1500:]}")
            return str(json.loads(answer)["result"]["content"][0]["text"])

        with self._serving("mcp") as server:
            ask("initialize", HELLO)
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
            yield call

    def pages(self, run: str, *paths: str) -> None:
        """A visit to the list of runs comes first, untimed, in which the server loads its modules."""
        with self._serving("ui", "--no-open", "--port", "0") as server:
            assert server.stdout
            address, opener = urlsplit(server.stdout.readline().strip()), build_opener(ProxyHandler({}))
            opener.addheaders = [("Authorization", f"Bearer {address.query.removeprefix('token=')}")]
            visits = [(path, f"`GET {path}`" + ", again" * (path in paths[:turn])) for turn, path in enumerate(paths)]
            for path, label in [("/runs", None), *visits]:
                with self.timing(label):
                    opener.open(f"http://{address.netloc}{path.replace('RUN', run)}").read()
