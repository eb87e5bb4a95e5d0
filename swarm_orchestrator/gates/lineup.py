"""Which gates a change must pass."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future
from functools import partial

from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.base.settings import GateSettings, Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.custom.gate import SUITE, custom_gates
from swarm_orchestrator.gates.ecosystem import Project
from swarm_orchestrator.gates.ecosystems import Ecosystems
from swarm_orchestrator.gates.languages import Language
from swarm_orchestrator.gates.measurement import Gate
from swarm_orchestrator.gates.oracle.definition import Oracle
from swarm_orchestrator.gates.oracle.gate import OracleGate
from swarm_orchestrator.gates.oracle.runner import OracleRunner
from swarm_orchestrator.gates.scans.placeholders import placeholders_gate
from swarm_orchestrator.gates.scans.scope import scope_gate
from swarm_orchestrator.gates.scans.secrets import secrets_gate
from swarm_orchestrator.gates.static.narrowing import narrowing_gate
from swarm_orchestrator.gates.suite.absent import AbsentSuite
from swarm_orchestrator.gates.suite.gate import SuiteGate
from swarm_orchestrator.gates.suite.protocol import SuiteRun
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access

# What `verify.build` and `verify.lint` stand in for. Type checkers and the syntax check are neither, and stay.
COMPILERS = frozenset({"tsc"})
NOT_LINTERS = COMPILERS | {"syntax", "mypy", "pyright", "basedpyright", "ty", "pyrefly", "pre-commit"}


class Lineup:
    def __init__(self, bench: Bench, settings: Settings, redactor: Redactor, pool: Executor) -> None:
        self._bench, self._settings, self._redactor, self._pool = bench, settings, redactor, pool
        self._ecosystems = Ecosystems(bench, settings)
        self._mutation = settings.mutants if settings.mutation else None
        self._lock = threading.Lock()
        self._warming: list[Future[SuiteRun]] = []
        self._kept: dict[tuple[Language, str], SuiteGate] = {}

    def _suites(self, candidate: Candidate | None) -> list[SuiteGate]:
        languages = (
            self._ecosystems.affected(candidate) if candidate else self._ecosystems.tested(self._bench.base_tree)
        )
        return [gate for language in languages for gate in self._suites_of(language, candidate)]

    def _suites_of(self, language: Language, candidate: Candidate | None) -> list[SuiteGate]:
        tested = self._ecosystems.tested(candidate.tree if candidate else self._bench.base_tree)
        is_first = language == next(iter(tested))
        return [self._suite(language, project, is_first) for project in tested[language].projects(candidate)]

    def _suite(self, language: Language, project: Project, is_first: bool) -> SuiteGate:
        """Kept from one candidate to the next, with the runs that it has already made."""
        key = language, project.suite.name
        with self._lock:
            if key not in self._kept:
                recast = partial(self._ecosystems.recast, language)
                gate = SuiteGate(
                    project.suite,
                    self._bench,
                    self._pool,
                    project.source,
                    self._mutation,
                    recast,
                    project.directory,
                    partial(self._suites_of, language),
                )
                if not is_first or any(gate.name == other.name for other in self._kept.values()):
                    gate.name = gate.name.replace(SUITE, f"{language.name}-{SUITE}", 1)
                self._kept[key] = gate
            return self._kept[key]

    def warm_up(self) -> None:
        """Measure the base while a worker is still thinking."""
        gates = self._suites(None)[:1] if SUITE not in self._settings.gates else []
        self._warming = [self._pool.submit(gate.base_run) for gate in gates]

    def failing_on_the_base(self) -> dict[str, str] | None:
        """Each test's output by its id, once `warm_up` has found out."""
        if not all(job.done() for job in self._warming):
            return None
        runs = (job.result() for job in self._warming if not job.exception())
        return {id: case.detail for run in runs for id, case in run.cases.items() if case.outcome == "failed"}

    def test_commands(self, worktree: Worktree) -> list[str]:
        if own := self._settings.gates.get(SUITE):
            return [
                own.command.replace("$SWARM_JUNIT", "$TMPDIR/junit.xml").replace("$SWARM_COVERAGE", "$TMPDIR/coverage")
            ]
        return self._ecosystems.test_commands(worktree)

    def workplace(self, worktree: Worktree) -> tuple[dict[str, str], Access]:
        """What a worker's shell needs to run the project as the gates do."""
        return self._ecosystems.workplace(worktree)

    def oracle_gate(self, oracle: Oracle) -> OracleGate:
        runner = OracleRunner(oracle, self._bench, self._ecosystems, self._settings.oracle_minutes * 60)
        return OracleGate(runner, self._suites, self._pool, self._mutation)

    def further_gates(self, settings: Mapping[str, GateSettings]) -> Sequence[Gate]:
        return custom_gates(settings, self._bench, self.workplace, self._pool, has_suite=True)

    def _is_replaced(self, detected: Gate) -> bool:
        tool, verify = detected.name.partition(":")[0], self._settings.verify
        is_overridden = ("build" in verify and tool in COMPILERS) or ("lint" in verify and tool not in NOT_LINTERS)
        return is_overridden or detected.name in self._settings.gates

    def gates(self, candidate: Candidate) -> Sequence[Gate]:
        scans = [scope_gate(self._settings.immutable), secrets_gate(self._redactor), placeholders_gate()]
        return [*scans, narrowing_gate(self._bench.clone), *self.running(candidate)]

    def running(self, candidate: Candidate) -> Sequence[Gate]:
        """The gates that run the project's code or its tools."""
        own = self._settings.gates
        running: list[Gate] = [gate for gate in self._suites(candidate) if SUITE not in own]
        custom = custom_gates(own, self._bench, self.workplace, self._pool, has_suite=bool(running))
        ecosystems = self._ecosystems.present(candidate.tree).values()
        detected = (gate for ecosystem in ecosystems for gate in ecosystem.static_gates(candidate))
        running += [*(gate for gate in detected if not self._is_replaced(gate)), *custom]
        if not any(gate.answer == "behavioral" for gate in running):
            running.append(AbsentSuite())
        return running
