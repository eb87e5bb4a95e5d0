"""One Python project's tests, behind the protocol that every ecosystem shares."""

import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

from swarm_orchestrator import __version__
from swarm_orchestrator.base.settings import SuiteSettings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.python import definitions, roles
from swarm_orchestrator.gates.python.environment.launch import INJECTED, Launch
from swarm_orchestrator.gates.python.environment.project import PythonProject
from swarm_orchestrator.gates.python.gaming import checks
from swarm_orchestrator.gates.python.layout import Layout
from swarm_orchestrator.gates.python.probe import run_probe
from swarm_orchestrator.gates.python.runner import Runner, choose_runner
from swarm_orchestrator.gates.python.runner_attempts import rewritten_results, shadowing_files, unfelt_hooks
from swarm_orchestrator.gates.python.runner_clues import Clues, read_clues
from swarm_orchestrator.gates.python.support import changed_support
from swarm_orchestrator.gates.suite.protocol import Case, Definition, GreenTest, Role, Selection, SuiteRun, Support
from swarm_orchestrator.system.clone import Worktree

NOT_THE_PROJECT = frozenset({*sys.stdlib_module_names, "pytest", "mock", "hypothesis"})


@dataclass(frozen=True)
class PythonSuite:
    project: PythonProject
    bench: Bench
    settings: SuiteSettings

    @property
    def name(self) -> str:
        return f"tests:{self.project.directory}" if self.project.directory else "tests"

    @cached_property
    def _base_layout(self) -> Layout:
        return self.project.layout(self.bench.base_tree)

    @cached_property
    def _runners_used(self) -> set[str]:
        return set()

    def identity(self) -> str:
        probe = sha256(b"".join(path.read_bytes() for path in sorted(INJECTED.rglob("*.py")))).hexdigest()
        confinement = f"{self.bench.sandbox.backend} {self.bench.sandbox.allowances}"
        parts = [__version__, probe, self.project.directory, self.settings.model_dump_json(), confinement]
        return "\n".join([*parts, self.project.identity()])

    @once
    def _clues(self, tree: str) -> Clues:
        return read_clues(self.bench.clone.git, tree, self.project.directory)

    def _prepare(self, checkout: Worktree) -> tuple[Launch, Runner]:
        launch, layout = self.project.launch(checkout), self.project.layout(checkout.tree)
        runner = choose_runner(checkout, layout, launch, self._clues(checkout.tree), self.settings)
        self._runners_used.add(runner.name)
        return replace(launch, env={**runner.env, **self.settings.env, **launch.env}), runner

    def launch(self, checkout: Worktree) -> Launch:
        return self._prepare(checkout)[0]

    def command(self, checkout: Worktree) -> str:
        """How a worker would run the tests."""
        command = self._prepare(checkout)[1].command
        return f"cd {shlex.quote(self.project.directory)} && {command}" if self.project.directory else command

    def run(self, checkout: Worktree, selection: Selection) -> SuiteRun:
        launch, runner = self._prepare(checkout)
        run = run_probe(self.bench, self.settings, checkout, self.project.directory, launch, runner, selection)
        return replace(run, had_additions=self.project.has_additions(checkout.tree))

    def roles(self, candidate: Candidate) -> Mapping[str, Role]:
        layout = self.project.layout(candidate.base_tree, candidate.tree)
        return {
            path: roles.role(path, change, layout, lambda word: self.bench.clone.mentions(candidate.base_tree, [word]))
            for change in candidate.changes
            for path in sorted(change.paths)
        }

    def definition(self, source: bytes | None, case: Case) -> Definition | None:
        foreign = NOT_THE_PROJECT.difference(self._base_layout.top_level)
        return definitions.definition(source, case.line, foreign) if source and case.line else None

    def changed_support(self, change: FileChange) -> Support | None:
        return changed_support(change)

    def examined_files(self, tree: str, cases: Iterable[Case]) -> tuple[str, ...]:
        layout = self.project.layout(tree)
        own = {path for case in cases for path in (case.path, case.file)}
        return tuple(sorted(own | {path for path in layout.paths if path.endswith(".py") and layout.is_test(path)}))

    def observations(self, candidate: Candidate) -> Iterable[Observation]:
        layout = self.project.layout(candidate.tree)
        shadowing = shadowing_files(candidate, self._base_layout, layout)
        unfelt = () if "pytest" in self._runners_used else unfelt_hooks(candidate, layout)
        return [*shadowing, *unfelt, *rewritten_results(candidate, layout), *self.project.observations(candidate)]

    def keeps_state(self, source_changes: Sequence[FileChange]) -> bool:
        return checks.keeps_state(source_changes)

    def gaming(self, source_changes: Sequence[FileChange], green: Sequence[GreenTest]) -> Iterable[Observation]:
        return checks.gaming(source_changes, green)
