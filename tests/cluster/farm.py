"""A real scheduler and real workers on loopback, each with a HOME of its own."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.waiting import eventually

MANUAL = Path(__file__).parents[2] / "docs" / "cluster.md"
MAIN = "from swarm_orchestrator.cli.entry import main; main()"
# With one core, a small change has mutants to spare.
ONE_CORE = "import os; os.sched_getaffinity = lambda _: {0}"


def make_certificates(directory):
    """By the manual's own commands."""
    script = next(each for each in re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL) if "openssl" in each)
    directory.mkdir()
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True, capture_output=True)
    return directory


class Server:
    def __init__(self, home, *arguments, prelude="pass", env=None):
        self.home, self._log = home, home.with_suffix(".log")
        home.mkdir()
        command = [sys.executable, "-P", "-c", f"{prelude}; {MAIN}", "cluster", *map(str, arguments)]
        with self._log.open("wb") as log:
            env = {"PATH": os.environ["PATH"], "HOME": str(home), **(env or {})}
            self.process = psutil.Popen(command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def said(self, pattern):
        def look():
            found = re.search(pattern, self.log)
            assert found or self.process.poll() is None, self.log
            return found

        return eventually(look)

    def commands(self, word):
        found = []
        for child in self.process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [child] * (word in " ".join(child.cmdline()))
        return found

    def ports(self):
        return [each.laddr for each in self.process.net_connections() if each.status == psutil.CONN_LISTEN]

    def job_files(self):
        return list(self.home.glob(".local/state/swarm/cluster/*/*"))

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
        return self.process.wait(60)


class Farm:
    def __init__(self, root, certificates=None):
        self._root, self.certificates, self.workers = root, certificates, {}
        listen = f"{'tls' if certificates else 'tcp'}://127.0.0.1:0"
        self.scheduler = Server(root / "scheduler", "scheduler", listen, *self._tls("scheduler"))
        self.address = self.scheduler.said(r"scheduler at (\S+)\n")[1]
        self.flags = ("--cluster", self.address, *self._tls("client"))

    def _tls(self, machine):
        return ("--cluster-tls", self.certificates / machine) if self.certificates else ()

    def hire(self, *names, prelude=ONE_CORE, env=None):
        for name in names:
            arguments = ("worker", self.address, "--name", name, *self._tls("worker1"))
            self.workers[name] = Server(self._root / name, *arguments, prelude=prelude, env=env)
        for name in names:
            self.workers[name].said("joined")
        return self.workers[names[0]]

    def running(self, word):
        """The name of the worker that comes to run such a command, and that command's processes."""
        return eventually(
            lambda: next(
                (
                    (name, found)
                    for name, each in self.workers.items()
                    if each.process.poll() is None and (found := each.commands(word))
                ),
                None,
            )
        )

    def close(self):
        for server in (*self.workers.values(), self.scheduler):
            server.stop()
