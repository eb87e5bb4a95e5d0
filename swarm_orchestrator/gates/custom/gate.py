"""What custom gates share: their bond, and what it means not to block."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Protocol

from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.base.settings import GateSettings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.custom.command import GateCommand, Workplace
from swarm_orchestrator.gates.custom.coverage import LineSource
from swarm_orchestrator.gates.custom.exit_code import ExitCodeCheck
from swarm_orchestrator.gates.custom.junit_suite import JUnitSuite
from swarm_orchestrator.gates.measurement import Answer, Bond, Measurement, Observation
from swarm_orchestrator.gates.static.checkouts import with_files
from swarm_orchestrator.gates.suite.gate import SuiteGate
from swarm_orchestrator.gates.suite.protocol import Selection
from swarm_verify import SEVERITY

SUITE = "tests"


class Check(Protocol):
    def measure(self, candidate: Candidate) -> Measurement: ...

    def catches(self, planted_tree: str, measured: Measurement) -> bool:
        """Does it fare worse on this tree than it did in `measured`?"""


class JUnitCheck:
    def __init__(self, command: GateCommand, pool: Executor) -> None:
        self._suite, self._clone = JUnitSuite(command), command.bench.clone
        self._gate = SuiteGate(
            self._suite, command.bench, pool, LineSource() if command.settings.writes_coverage else None
        )

    def measure(self, candidate: Candidate) -> Measurement:
        # We cannot plant a test in an unknown runner. Only the gate's own bond can.
        return replace(self._gate.measure(candidate), bond=None)

    def catches(self, planted_tree: str, measured: Measurement) -> bool:
        run = self._suite.run(self._clone.checkout(planted_tree), Selection())
        failing = {row["id"] for row in measured.facts.get("tests", ())}
        return bool(run.problem) or any(
            case.outcome == "failed" and id not in failing for id, case in run.cases.items()
        )


@dataclass(frozen=True)
class CustomGate:
    command: GateCommand
    check: Check

    @property
    def name(self) -> str:
        return self.command.name

    @property
    def answer(self) -> Answer:
        settings = self.command.settings
        return "behavioral" if settings.is_behavioral and settings.blocking else "mechanical"

    def measure(self, candidate: Candidate) -> Measurement:
        if self.command.settings.blocking:
            return self._bonded(candidate)
        try:
            return self._as_advice(self._bonded(candidate))
        except Cancelled:
            raise
        except SwarmError as error:
            return self._as_advice(Measurement(str(error), "could-not-run"))

    def _bonded(self, candidate: Candidate) -> Measurement:
        measured, files = self.check.measure(candidate), self.command.settings.bond
        is_refused = any(SEVERITY[each.kind] == "refuse" for each in measured.observations)
        if not files or measured.status != "measured" or is_refused:
            return measured
        tree = with_files(
            self.command.bench.clone, candidate.tree, {path: text.encode() for path, text in files.items()}
        )
        bond = Bond(f"its bond ({', '.join(files)})", True, self.check.catches(tree, measured), next(iter(files)))
        return replace(measured, bond=bond)

    def _as_advice(self, measured: Measurement) -> Measurement:
        advice = [
            each if SEVERITY[each.kind] == "gap" else replace(each, kind="advisory-diagnostic")
            for each in measured.observations
        ]
        for row in measured.facts.get("tests", ()):
            message = f"{row['id']} fails in the {self.name} gate, which does not block. Consider fixing it."
            advice.append(Observation("advisory-diagnostic", message, row["path"], row["line"], row["detail"]))
        if measured.status == "could-not-run":
            cause, _, detail = measured.summary.partition("\n")
            gap = Observation("unmeasured", cause, detail=detail or None)
            return Measurement("could not run", "not-applicable", (*advice, gap), outputs=measured.outputs)
        bond = measured.bond and replace(measured.bond, seen=measured.bond.refused)
        return replace(measured, observations=tuple(advice), bond=bond, facts={})


def custom_gates(
    settings: Mapping[str, GateSettings], bench: Bench, workplace: Workplace, pool: Executor, *, has_suite: bool
) -> list[CustomGate]:
    if SUITE in settings:
        if not settings[SUITE].blocking:
            raise UsageError(f"The `{SUITE}` gate replaces the detected suite, so it must block. Give it another name.")
        settings = {**settings, SUITE: settings[SUITE].model_copy(update={"behavioral": True})}
    behavioral = sum(each.is_behavioral and each.blocking for each in settings.values()) + has_suite
    gates = []
    for name, each in settings.items():
        command = GateCommand(name, each, bench, workplace)
        is_only = each.is_behavioral and behavioral == 1
        check = JUnitCheck(command, pool) if each.writes_junit else ExitCodeCheck(command, pool, is_only)
        gates.append(CustomGate(command, check))
    return gates
