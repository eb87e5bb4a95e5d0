"""JavaScript and TypeScript, as the lineup sees them."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.ecosystem import Ecosystem, Observer, Project, Watch
from swarm_orchestrator.gates.grammar.source import GrammarSource
from swarm_orchestrator.gates.javascript.checkers import checkers
from swarm_orchestrator.gates.javascript.observer import observer
from swarm_orchestrator.gates.javascript.ownership import affected_suites
from swarm_orchestrator.gates.javascript.runner import JavaScriptRunner
from swarm_orchestrator.gates.javascript.workshop import Workshop
from swarm_orchestrator.gates.measurement import Gate
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.reported.suite import ReportedSuite
from swarm_orchestrator.gates.static.gate import StaticGate
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access

DID_NOT_COMPILE = re.compile(rb"error.{0,12} TS\d{4}|Transform failed with \d+ error")


class JavaScriptEcosystem(Ecosystem):
    def __init__(self, bench: Bench, settings: Settings) -> None:
        self._bench, self._settings, self._workshop = bench, settings, Workshop(bench, settings)

    @once
    def _runner(self, directory: str) -> JavaScriptRunner:
        return JavaScriptRunner(directory, self._workshop)

    def has_tests(self, tree: str) -> bool:
        return bool(self._workshop.suites(tree))

    def projects(self, candidate: Candidate | None) -> Sequence[Project]:
        runners = list(map(self._runner, affected_suites(self._workshop, candidate)))
        if candidate:
            self._workshop.dependencies.judged = candidate.tree
        return [
            Project(
                ReportedSuite(each, self._bench, self._settings.tests), GrammarSource(each.is_isolated), each.directory
            )
            for each in runners
        ]

    def static_gates(self, candidate: Candidate) -> Iterable[Gate]:
        self._workshop.dependencies.judged = candidate.tree
        found = checkers(self._workshop, self._bench.base_tree) if self._settings.detect_gates else ()
        return [StaticGate(checker, self._bench.clone) for checker in found]

    def test_commands(self, checkout: Worktree) -> Iterator[str]:
        for directory, plan in self._workshop.suites(checkout.tree).items():
            builds = [(place, call.text) for place, call in self._workshop.builds(checkout.tree, directory, True)]
            commands = [*builds, *((directory, step.text) for step in plan.steps)]
            yield " && ".join(f"(cd {shlex.quote(place)} && {text})" if place else text for place, text in commands)

    def workplace(self, checkout: Worktree) -> tuple[dict[str, str], Access]:
        packages = self._workshop.packages(checkout.tree)
        directories = list(self._workshop.suites(checkout.tree)) or [packages.projects[0].directory]
        launches = [self._workshop.launch(checkout, directory) for directory in directories]
        entries = [entry for each in launches for entry in each.env["PATH"].split(os.pathsep)]
        env = {**launches[0].env, "PATH": os.pathsep.join(dict.fromkeys(entries))}
        return env, Access((checkout.path,), tuple(path for each in launches for path in each.access.readable))

    def usurpers(self, candidate: Candidate) -> Iterable[str]:
        return [path for path in candidate.paths if re.search(r"(^|/)(node_modules(/|$)|\.npmrc$)", path)]

    def observer(self, checkout: Worktree, directory: Path, watch: Watch) -> Observer:
        own = {name: value for name, value in self._settings.tests.env.items() if name == "NODE_OPTIONS"}
        return observer(self._bench, checkout.path, directory, watch, own)

    def failed_to_build(self, output: bytes) -> bool:
        return DID_NOT_COMPILE.search(output) is not None
