"""Resolving and installing with uv, in the sandbox. These are the only commands that get the network."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import uv

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.python.environment.index_settings import IndexSettings, index_settings
from swarm_orchestrator.gates.python.environment.installed import Environment
from swarm_orchestrator.gates.python.environment.requirements import has_address, name_of, valid
from swarm_orchestrator.gates.store import digest, shelf, stored
from swarm_orchestrator.system.process import Command
from swarm_orchestrator.system.sandbox import Access

TIMEOUT_S = 1800
MAX_CAUSE_CHARACTERS = 700
UNREACHABLE = re.compile(r"Failed to fetch|error sending request|Request failed after")
NEXT_STEP = "Check your pip or uv index settings, or make an environment yourself and pass --python."


class InstallError(SwarmError):
    """These requirements cannot be met. Others might be."""


@dataclass(frozen=True)
class Policy:
    from_source: bool = False
    """Lets build scripts run. What they could have touched then serves this repository alone."""
    before_year: int | None = None


WHEELS = Policy()


class Installer:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.repository = digest(bench.clone.origin.cache_key)

    @cached_property
    def index(self) -> IndexSettings:
        return index_settings()

    def resolve(
        self, python: Environment, requirements: Iterable[str], policy: Policy = WHEELS, preferred: Iterable[str] = ()
    ) -> list[str]:
        """Exact versions of everything needed. Each of `preferred` is kept where it can be."""
        wanted = list(requirements)
        if not policy.from_source and (address := next(filter(has_address, wanted), None)):
            raise InstallError(f"{name_of(address)} is given by its address, not as a released wheel. {NEXT_STEP}")
        with tempfile.TemporaryDirectory(prefix="resolving-", dir=shelf("python/scratch")) as scratch:
            pins = Path(scratch, "pins.txt")
            pins.write_text("\n".join(valid(preferred)), "utf-8")
            arguments = ["pip", "compile", "-", "--no-header", "--no-annotate", "--output-file", str(pins)]
            arguments += ["--exclude-newer", f"{policy.before_year}-01-01T00:00:00Z"] if policy.before_year else []
            self._uv(arguments, python, Path(scratch), policy, wanted)
            return valid(pins.read_text("utf-8").splitlines())

    def environment(self, python: Environment, pins: Sequence[str], policy: Policy = WHEELS) -> Environment:
        def fill(directory: Path) -> None:
            # Nothing installed runs while a cache is writable: the environment is empty when uv starts its Python.
            self._run(python, directory, "-m", "venv", "--without-pip", str(directory))
            inside = replace(python, interpreter=directory / "bin" / "python")
            if pins:
                self._uv(["pip", "install", "--no-deps", "-r", "-"], inside, directory, policy, pins)
            self._compile(python, directory)
            if any(name_of(pin) == "pytest" for pin in pins):
                # pytest rewrites its plugins on import, and later cannot keep the result.
                self._run(inside, directory, "-m", "pytest", "--collect-only", "-p", "no:cacheprovider", "bin")

        owner = self.repository if policy.from_source else ""
        key = digest(python.interpreter.resolve(), python.version, sorted(pins), self.index.identity, owner)
        directory = stored("python/environments", key, fill, self._bench.cancellation)
        if environment := built_environment(directory):
            return environment
        raise SwarmError(f"{python.interpreter} cannot make a virtual environment. Pass --python.")

    def overlay(
        self, beneath: Environment, requirements: Iterable[str], directory: Path, locked: Sequence[str] = ()
    ) -> None:
        """Fill `directory` with the wheels that `beneath` lacks for `requirements`."""
        # The environment's own interpreter would run its .pth files while the shared cache is writable.
        python = beneath.installation
        moved = set(map(name_of, locked))
        present = [f"{name}=={each.version}" for name, each in beneath.distributions.items() if name not in moved]
        if pins := beneath.unmet(self.resolve(python, requirements, preferred=[*locked, *present])):
            arguments = ["pip", "install", "--no-deps", "--target", str(directory), "-r", "-"]
            self._uv(arguments, python, directory, WHEELS, pins)
            self._compile(python, directory)

    def _compile(self, python: Environment, directory: Path) -> None:
        self._run(python, directory, "-I", "-S", "-m", "compileall", "-qq", "-j0", "-x", "/tests/", str(directory))

    def _run(self, python: Environment, directory: Path, *arguments: str) -> None:
        command = Command([str(python.interpreter), *arguments], directory, timeout_s=TIMEOUT_S)
        self._bench.sandbox.run(command, Access((directory,), python.readable), self._bench.cancellation)

    def _uv(
        self, arguments: Sequence[str], python: Environment, directory: Path, policy: Policy, lines: Sequence[str]
    ) -> None:
        program = Path(uv.find_uv_bin())
        cache = shelf(f"python/downloads/{self.repository if policy.from_source else 'wheels'}")
        argv = [str(program), *arguments, "--quiet", "--python", str(python.interpreter), *self.index.arguments]
        argv += [] if policy.from_source else ["--only-binary", ":all:"]
        # A hard link would let whatever may write to the environment write to the cache.
        env = {"UV_CACHE_DIR": str(cache), "UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never", "NO_COLOR": "1"}
        command = Command(argv, directory, {**self.index.env, **env}, "\n".join(lines).encode(), TIMEOUT_S)
        access = Access((directory, cache), (program, *python.readable, *self.index.readable), network=True)
        completed = self._bench.sandbox.run(command, access, self._bench.cancellation)
        if completed.exit_code == 0 and completed.ending == "exited":
            return
        output = self.index.scrub(completed.output.decode(errors="replace"))
        cause = " ".join(re.sub(r"[^\x20-\x7e]", " ", output).split())[:MAX_CAUSE_CHARACTERS] or completed.ending
        kind = SwarmError if UNREACHABLE.search(output) and not policy.from_source else InstallError
        raise kind(f"Could not install packages for Python {python.version} ({cause}). {NEXT_STEP}")


def built_environment(directory: Path) -> Environment | None:
    environment = Environment.at(directory / "bin" / "python")
    return replace(environment, origin="built") if environment else None
