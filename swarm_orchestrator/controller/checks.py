"""Requirements' checks and the user's oracle: shown able to fail, then fixed by digest before any work starts."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.redaction import MARKER
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.plan import Plan, Requirement
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.lineup import Lineup
from swarm_orchestrator.gates.measurement import Answer, Gate, Measurement
from swarm_orchestrator.gates.oracle.capture import capture
from swarm_orchestrator.gates.oracle.definition import Oracle, OwnFile
from swarm_orchestrator.gates.oracle.gate import OracleGate

PREFIX = "check:"
CHECKS_AT_ONCE = 4


@dataclass(frozen=True)
class OnTheWhole:
    """A check compares the goal's base with its result, whichever part is being judged."""

    gate: Gate
    whole: Candidate
    turns: threading.Semaphore = field(default_factory=threading.Semaphore)

    @property
    def answer(self) -> Answer:
        return self.gate.answer

    @property
    def name(self) -> str:
        return self.gate.name

    def measure(self, candidate: Candidate) -> Measurement:
        with self.turns:
            return self.gate.measure(self.whole)


@dataclass
class Checks:
    bench: Bench
    lineup: Lineup
    journal: Journal
    notes: Notes
    typed_in: Path
    """Where the user was when they named the files that a check of theirs uses."""
    _gates: dict[str, OracleGate] = field(default_factory=dict)

    def fix_users_oracle(self, command: str, refactor: bool) -> None:
        if Oracle.name not in self._fixed():
            oracle = capture(command, refactor, self.bench, self.typed_in)
            self._require_able_to_fail([oracle])
            self._fix(oracle)

    def examine(self, plan: Plan) -> list[Oracle]:
        """The plan's checks, each shown to fail on the base."""
        names = [name for task in plan.tasks for name in (task.id, *task.files)]
        names += [requirement.id for requirement in plan.requirements]
        if any(map(self.journal.redactor.find, names)):
            raise UsageError("An id or a path in the plan looks like a secret, which no record can hold. Rename it.")
        oracles = [self._oracle(requirement) for requirement in plan.requirements]
        self._require_able_to_fail(oracles)
        return oracles

    def fix(self, oracles: Iterable[Oracle], plan: Plan, revision: int) -> None:
        for oracle in oracles:
            if oracle.name not in self._fixed():
                self._fix(oracle)
        self.notes.keep_plan(revision, plan)
        self.journal.record("plan.fixed", revision=revision, **plan.structure())

    def _oracle(self, requirement: Requirement) -> Oracle:
        own = {path: OwnFile(text.encode(), text.startswith("#!")) for path, text in requirement.files.items()}
        for path, text in requirement.files.items():
            _require_syntax(requirement, path, text)
        name = PREFIX + requirement.id
        if requirement.author == "model":
            return Oracle(requirement.check, "model", own, name=name, requirement=requirement.id)
        if name in self._fixed():
            # The run was killed while it fixed them, and the files on disk may have changed since.
            return self._kept(name)
        # Only a person's command may bring in files from their disk.
        oracle = capture(requirement.check, False, self.bench, self.typed_in, own.keys())
        return replace(oracle, inside={**oracle.inside, **own}, name=name, requirement=requirement.id)

    def _require_able_to_fail(self, oracles: Iterable[Oracle]) -> None:
        """Raise UsageError, naming every one that could not show anything."""

        def objection(oracle: Oracle) -> str | None:
            gate = self._gates[oracle.name] = self.lineup.oracle_gate(oracle)
            try:
                gate.require_able_to_judge()
            except UsageError as error:
                return str(error)
            return None

        with ThreadPoolExecutor(CHECKS_AT_ONCE) as pool:
            if objections := list(filter(None, pool.map(objection, oracles))):
                raise UsageError("\n".join(objections))

    def _fix(self, oracle: Oracle) -> None:
        self.notes.keep_oracle(oracle)
        self.journal.record("oracle.fixed", gate=oracle.name, oracle=oracle.record())

    def gates(self, whole: Candidate) -> list[Gate]:
        for name in self._fixed():
            if name not in self._gates:
                self._gates[name] = self.lineup.oracle_gate(self._kept(name))
        turns = threading.Semaphore(CHECKS_AT_ONCE)
        return [OnTheWhole(self._gates[name], whole, turns) for name in self._fixed()]

    def _kept(self, name: str) -> Oracle:
        """As an earlier sitting fixed it. Without a sandbox, a worker could have reached the run's files."""
        oracle = self.notes.oracles.get(name)
        if oracle is None or not _is_as_recorded(oracle, self._fixed()[name]):
            raise SwarmError(f"The run's copy of {name} is not the one that was fixed, so it can judge nothing.")
        return oracle

    def _fixed(self) -> dict[str, Any]:
        return {event["gate"]: event["oracle"] for event in self.journal.events if event["type"] == "oracle.fixed"}


def _is_as_recorded(oracle: Oracle, recorded: dict[str, Any]) -> bool:
    """The journal holds its words scrubbed, of secrets that this sitting may not know."""
    own = oracle.record()
    is_the_command = own["command"] == recorded["command"] or MARKER in recorded["command"]
    return is_the_command and sorted(own["files"].values()) == sorted(recorded["files"].values())


def _require_syntax(requirement: Requirement, path: str, text: str) -> None:
    """Such a check fails on the base too, for the wrong reason, and no change could make it pass."""
    try:
        if path.endswith(".py") and requirement.author == "model":
            compile(text, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"The check of '{requirement.id}' cannot run: {path} has a syntax error ({error}).") from None
