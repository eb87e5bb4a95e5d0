"""Checkouts made runnable: dependencies linked, and whatever the tests import built."""

import itertools
import os
import posixpath
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.furnishing import place_files, run_setup
from swarm_orchestrator.gates.javascript.dependencies import Dependencies
from swarm_orchestrator.gates.javascript.linking import link_dependencies
from swarm_orchestrator.gates.javascript.logins import holding_logins
from swarm_orchestrator.gates.javascript.packages import Packages, upwards
from swarm_orchestrator.gates.javascript.plan import Plan, build_of, is_built, suites
from swarm_orchestrator.gates.javascript.roles import is_code_file, is_test
from swarm_orchestrator.gates.javascript.scripts import Call
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.static.checkouts import Checkouts
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Command, Completed
from swarm_orchestrator.system.sandbox import Access

INJECTED = Path(__file__).parent / "injected"
TIMEOUT_S = 1800


@dataclass(frozen=True)
class Launch:
    """How to run a command in one package of one checkout."""

    cwd: Path
    env: Mapping[str, str]
    access: Access


class Workshop:
    def __init__(self, bench: Bench, settings: Settings) -> None:
        self.bench, self.settings = bench, settings
        self.dependencies = Dependencies(bench)
        self.packages = self.dependencies.packages
        self.checkouts = Checkouts(bench.clone)
        self._checkouts: dict[Path, Worktree] = {}
        self._built: dict[tuple[Path, str, tuple[str, ...]], tuple[bytes, Completed | None]] = {}
        self._locks: dict[Path, threading.Lock] = {}

    @once
    def suites(self, tree: str) -> dict[str, Plan]:
        return suites(self.packages(tree))

    def launch(self, checkout: Worktree, directory: str) -> Launch:
        """Safe from many threads, and to repeat."""
        self._checkouts[checkout.path] = checkout
        return self._launch(checkout.path, directory)

    @once
    def _linked(self, path: Path, root: str) -> list[Path]:
        self.dependencies.node_version()
        tree = self._checkouts[path].tree
        readable = link_dependencies(path, self.packages(tree), root, self.dependencies.supply(tree, root))
        self._hide_logins(tuple(readable))
        return readable

    @once
    def _hide_logins(self, directories: tuple[Path, ...]) -> None:
        self.bench.sandbox.hide(list(holding_logins(directories)))

    @once
    def _launch(self, path: Path, directory: str) -> Launch:
        checkout = self._checkouts[path]
        packages = self.packages(checkout.tree)
        needed = [directory, *(each.directory for each in packages.beneath(packages.at(directory)))]
        readable = [each for root in dict.fromkeys(map(packages.root_of, needed)) for each in self._linked(path, root)]
        programs = [path / each / "node_modules" / ".bin" for each in upwards(directory)]
        search = os.pathsep.join([*map(str, programs), self.bench.sandbox.environment["PATH"]])
        env = {"CI": "true", **self.settings.tests.env, "PATH": search}
        launch = Launch(path / directory, env, Access((path,), (*readable, INJECTED, checkout.git_directory)))
        place_files(checkout, dict(self.bench.included))
        if self.settings.setup:
            run_setup(self.bench, checkout, env, launch.access, self.settings.setup)
        return launch

    def run(self, launch: Launch, words: Sequence[str], seconds: float = TIMEOUT_S) -> Completed:
        command = Command(words, launch.cwd, launch.env, timeout_s=seconds, max_output_bytes=50_000_000)
        return self.bench.sandbox.run(command, launch.access, self.bench.cancellation)

    @once
    def builds(self, tree: str, directory: str, own: bool) -> list[tuple[str, Call]]:
        """Those of the repository's packages that it imports, and with `own` those that its tests need."""
        packages = self.packages(tree)
        beneath = [each for each in packages.beneath(packages.at(directory)) if is_built(packages, each)]
        builds = [(each.directory, call) for each in beneath for call in build_of(packages, each)]
        plan = self.suites(tree).get(directory, Plan()) if own else Plan()
        builds += [(directory, call) for call in plan.builds]
        return [(place, _with_source_maps(call, packages)) for place, call in builds]

    def build(self, checkout: Worktree, directory: str, own: bool = True) -> Completed | None:
        """The command that failed, if one did."""
        with self._locks.setdefault(checkout.path, threading.Lock()):
            for place, builds in itertools.groupby(self.builds(checkout.tree, directory, own), lambda each: each[0]):
                if failure := self._build(checkout, place, tuple(call.text for _, call in builds)):
                    return failure
        return None

    def _build(self, checkout: Worktree, directory: str, commands: tuple[str, ...]) -> Completed | None:
        """A package is not built again until a file has changed in it, or in one that it needs."""
        packages, key = self.packages(checkout.tree), (checkout.path, directory, commands)
        inputs = [directory, *(each.directory for each in packages.beneath(packages.at(directory)))]
        state, failure = self._built.get(key, (None, None))
        if state != _state(checkout, inputs):
            failure = None
            for text in commands:
                completed = self.run(self.launch(checkout, directory), ["/bin/sh", "-c", text])
                if completed.exit_code or completed.ending != "exited":
                    failure = replace(completed, output=f"`{text}` failed:\n".encode() + completed.output)
                    break
            self._built[key] = _state(checkout, inputs), failure
        return failure

    def compiled_tests(self, checkout: Worktree, directory: str) -> dict[str, str]:
        """Test files that the build made, each with the file in which it is written."""
        if not self.builds(checkout.tree, directory, True):
            return {}
        listing, home = self.packages(checkout.tree).listing, posixpath.join(directory, "")
        tests = {posixpath.splitext(path)[0]: path for path in listing if is_test(path) and is_code_file(path)}
        made = checkout.git.records("ls-files", "-z", "--others", "--exclude=node_modules", "--", directory or ".")
        found = {}
        for path in filter(is_code_file, made):
            parts = posixpath.splitext(path.removeprefix(home))[0].split("/")
            stems = (home + root + "/".join(parts[depth:]) for depth in range(3) for root in ("", "src/"))
            if not path.endswith("ts") and (stem := next(filter(tests.__contains__, stems), None)):
                found[path] = tests[stem]
        return found


def _state(checkout: Worktree, directories: Sequence[str]) -> bytes:
    within = ["--", *(each or "." for each in directories)]
    edits = checkout.git.run("diff-index", "-p", "--no-ext-diff", "--no-textconv", "HEAD", *within)
    return edits + checkout.git.run("ls-files", "--others", "--exclude-standard", *within)


def _with_source_maps(call: Call, packages: Packages) -> Call:
    """Reach is measured on what runs, and has to find its way back."""
    configs = [path for path in packages.listing if re.search(r"(^|/)tsconfig[\w.-]*\.json$", path)]
    if call.program != "tsc" or {"-b", "--build", "--inlineSourceMap"}.intersection(call.words):
        return call
    is_inline = any(b"inlineSourceMap" in text for text in packages.clone.read(packages.tree, configs).values())
    return call if is_inline else replace(call, raw=(*call.raw, "--sourceMap"))
