"""One module, workspace or build, and running its tool in the sandbox."""

import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.settings import SuiteSettings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.file_kinds import is_code, is_prose
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.reported.runner import Runner
from swarm_orchestrator.gates.static.invocations import Invocation, invocations_in, is_under
from swarm_orchestrator.gates.store import digest
from swarm_orchestrator.gates.suite.obstacles import tail
from swarm_orchestrator.gates.suite.protocol import Role
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Command, Completed
from swarm_orchestrator.system.sandbox import Access

MAX_REPORT_BYTES = 200_000_000
FOR_DOWNLOADS = re.compile(r"(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)")
DATA_FOR_TESTS = re.compile(r"(^|/)(tests?|test[_-]?(data|utils?|helpers?)|fixtures|snapshots)/|\.(golden|snap)$")


@dataclass(frozen=True)
class Launch:
    """What the tool needs in one checkout."""

    cwd: Path
    env: Mapping[str, str]
    access: Access

    def plus(
        self, env: Mapping[str, str] | None = None, writable: Iterable[Path] = (), readable: Iterable[Path] = ()
    ) -> "Launch":
        writable, readable = (*self.access.writable, *writable), (*self.access.readable, *readable)
        access = replace(self.access, writable=writable, readable=readable)
        return Launch(self.cwd, {**self.env, **(env or {})}, access)

    def online(self) -> "Launch":
        proxies = {name: value for name, value in os.environ.items() if FOR_DOWNLOADS.fullmatch(name)}
        certificates = (Path(value) for name, value in proxies.items() if name.startswith("SSL"))
        return replace(self, access=replace(self.access, network=True)).plus(proxies, readable=certificates)


class BuiltProject(Runner):
    manifests: re.Pattern[str]
    """The files that decide its dependencies."""
    suffixes: tuple[str, ...]

    def __init__(self, directory: str, bench: Bench, settings: SuiteSettings) -> None:
        self._directory, self.bench, self.settings = directory, bench, settings

    @property
    def directory(self) -> str:
        return self._directory

    def launch(self, checkout: Worktree) -> Launch:
        """With its dependencies and a build cache of the checkout's own."""
        raise NotImplementedError

    def test_command(self) -> list[str]:
        """As a person would type it."""
        raise NotImplementedError

    def dependencies(self, path: str, content: bytes) -> Mapping[str, str]:
        """What one manifest takes from outside the repository, by name."""
        raise NotImplementedError

    def is_test(self, path: str) -> bool:
        raise NotImplementedError

    def leaves_out(self, path: str, tree: str) -> bool:
        """Does its test command not even build this source file?"""
        return False

    def test_settings(self, path: str, content: bytes) -> Mapping[str, object]:
        """The parts of a file that say which tests run, and how."""
        return {}

    def role(self, path: str, change: FileChange) -> Role:
        if self.is_test(path):
            return "test"
        before, after = (self.test_settings(path, side or b"") for side in (change.before, change.after))
        # A manifest that only gains a dependency must stay with the code that needs it.
        is_new_manifest = self.manifests.search(path) and not (change.before and change.after)
        if before != after and not is_new_manifest:
            return "config"
        if DATA_FOR_TESTS.search(self.inside(path)) and not is_code(path) and not self.manifests.search(path):
            return "test"
        return "other" if is_prose(path) else "source"

    def observations(self, candidate: Candidate) -> Iterator[Observation]:
        for change in (each for each in candidate.changes if self.owns(each.path) and self.manifests.search(each.path)):
            before, after = (self.dependencies(change.path, side or b"") for side in (change.before, change.after))
            for name in (name for name in after if before.get(name) != after[name]):
                verb = "changes a dependency to" if name in before else "adds the dependency"
                named = f"{name} {after[name]}".strip()
                message = f"The change {verb} `{named}`. Check that it is the package you mean to trust."
                word = name.rpartition(":")[2]
                line = next((line for line, text in change.added_lines.items() if word in text), None)
                yield Observation("added-dependency", message, change.path, line)

    def join(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.directory, path))

    def inside(self, path: str) -> str:
        return path.removeprefix(f"{self.directory}/")

    def owns(self, path: str) -> bool:
        return is_under(path, [self.directory])

    @once
    def files(self, tree: str) -> list[str]:
        return list(filter(self.owns, self.bench.clone.listing(tree)))

    def read_manifests(self, tree: str) -> dict[str, bytes]:
        return self.bench.clone.read(tree, filter(self.manifests.search, self.files(tree)))

    def key(self, tree: str, *more: object) -> str:
        """For what is kept across runs. It names the repository, so that one base cannot write for another."""
        origin = self.bench.clone.origin.cache_key
        return digest(origin, self.directory, self.read_manifests(tree), self.settings.args, *more)

    @once
    def scripted(self, tool: str) -> list[Invocation]:
        """Where the base's scripts and workflows run `tool`."""
        found = invocations_in(self.bench.clone, self.bench.base_tree, [tool])
        return [each for each in found if each.tool == tool]

    def habitual_options(self, tool: str, names: Collection[str]) -> list[str]:
        """Those that the base's scripts give `tool` every time. One that they give only now and then needs set-up."""
        given = [each.options(names) for each in self.scripted(tool)]
        shared = (option for options in given[:1] for option in options if all(option in each for each in given))
        return [option for option in shared if re.fullmatch(r"[\w=,/ -]+", option)]

    def program(self, name: str, remedy: str) -> str:
        if not (path := shutil.which(name, path=self.bench.sandbox.environment["PATH"])):
            raise SwarmError(
                f"`{name}` is not on PATH. {remedy}, or name the tests' command with --gate tests=COMMAND."
            )
        return path

    def bare(self, checkout: Worktree) -> Launch:
        access = Access((checkout.path,), (checkout.git_directory,))
        return Launch(checkout.path / self.directory, self.settings.env, access)

    def beside(self, checkout: Worktree, name: str) -> Path:
        """A place outside the tree that lasts as long as the checkout."""
        return checkout.path.parent / f".{name}-{digest(self.directory)[:6]}"

    def command(self, launch: Launch, argv: Sequence[str]) -> Command:
        seconds = self.settings.timeout_minutes * 60
        return Command(argv, launch.cwd, launch.env, timeout_s=seconds, max_output_bytes=MAX_REPORT_BYTES)

    def execute(self, launch: Launch, *argv: str) -> Completed:
        return self.bench.sandbox.run(self.command(launch, argv), launch.access, self.bench.cancellation)

    def answer(self, launch: Launch, *argv: str) -> str:
        """The output of a command that has no reason to fail."""
        completed = self.execute(launch, *argv)
        if completed.exit_code:
            raise SwarmError(f"`{' '.join(argv[:3])}` failed. Make it work in this project.\n{tail(completed.output)}")
        return completed.output.decode(errors="replace")

    def unfetched(self, remedy: str, output: bytes) -> SwarmError:
        message = f"The dependencies are not on this machine and could not be fetched. Run `{remedy}` once yourself."
        return SwarmError(f"{message}\n{tail(output)}")


@contextmanager
def run_directories(checkout: Worktree) -> Iterator[tuple[Path, Path]]:
    """For one run: a directory that the tests will only read, and one that they will write."""
    with (
        tempfile.TemporaryDirectory(prefix=".plan-", dir=checkout.path.parent) as plan,
        tempfile.TemporaryDirectory(prefix=".out-", dir=checkout.path.parent, ignore_cleanup_errors=True) as out,
    ):
        yield Path(plan), Path(out)


def is_wanted(only: Mapping[str, Sequence[str]] | None, file: str, name: str) -> bool:
    """`name` has no parameters. `only` is as in `Request`."""
    if only is None or any(not names and is_under(file, [place]) for place, names in only.items()):
        return True
    return any(each.partition("[")[0] == name for each in only.get(file, ()))
