"""Merging one proposal into the head, and putting the result through the gates."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from swarm_orchestrator.base.settings import GateSettings
from swarm_orchestrator.controller.checks import Checks, OnTheWhole
from swarm_orchestrator.controller.decisions import (
    DELIVERABLE,
    NOT_A_TEST,
    NOT_REPRODUCED,
    NOT_RUN,
    REPRODUCED,
    awaits_work,
    due_gate_steps,
    is_free,
)
from swarm_orchestrator.controller.history import assessment_of, failure_of, fingerprint
from swarm_orchestrator.controller.state import GOAL, Proposal, State, TaskState
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate, FileChange, read_candidate
from swarm_orchestrator.gates.custom.command import TEST_PATH
from swarm_orchestrator.gates.file_kinds import is_code
from swarm_orchestrator.gates.judge import judge, propose
from swarm_orchestrator.gates.lineup import Lineup
from swarm_orchestrator.gates.measurement import Gate
from swarm_orchestrator.system.merging import merge
from swarm_orchestrator.workers.briefing import testable_gaps
from swarm_verify import Assessment, Event, classify_test

CONFLICT_MARKER = re.compile(r"(<{7}|>{7}) [0-9a-f]{40}")


@dataclass
class Integrator:
    bench: Bench
    lineup: Lineup
    """For the run's base."""
    new_lineup: Callable[[Bench], Lineup]
    journal: Journal
    checks: Checks
    is_one_task: bool
    seed: str | None = None
    """In a revision, the tree that a worker has to change for its work to count."""
    _later: tuple[Bench, Lineup] | None = None

    def integrate(self, state: State, task: TaskState) -> None:
        assert task.proposal
        clone, proposal = self.bench.clone, task.proposal
        tree, conflicts = merge(clone, task.start, state.head, proposal.tree)
        head_tree = state.landings[-1].tree if state.landings else self.bench.base_tree
        candidate = read_candidate(clone, head_tree, tree, proposal.declared)
        facts = {"task": task.id, "onto": state.head, "tree": tree}
        if conflicts:
            failure = fingerprint(state.head, *conflicts)
            self.journal.record("candidate.assessed", verdict="conflict", paths=conflicts, failure=failure, **facts)
        elif task.repairs and task.mends and (marked := _still_marked(candidate)):
            failure = task.mends.failure
            self.journal.record("candidate.assessed", verdict="conflict", paths=marked, failure=failure, **facts)
        else:
            self.propose(state, task.id, candidate, proposal, "done")
            gates = [*self._lineup_at(head_tree).gates(candidate), *self._checks_for(state, task, candidate)]
            self._judge(state, task.id, state.head, candidate, gates if candidate.changes and tree != self.seed else [])

    def judge_goal(self, state: State) -> None:
        candidate = self.propose_goal(state)
        self._judge(
            state, GOAL, state.base, candidate, [*self.lineup.gates(candidate), *self._of_the_whole(state, candidate)]
        )

    def _of_the_whole(self, state: State, whole: Candidate) -> list[Gate]:
        """The checks, once there is work to meet them, and the commands of the gate steps that have been reached."""
        plan, reached = self.checks.notes.plans[state.plans - 1], _gate_steps(state)
        commands = {
            step.id: GateSettings(
                command=step.manner.command, must_pass=True, timeout_minutes=step.manner.timeout_minutes
            )
            for step in plan.tasks
            if step.manner.command and step.id in reached
        }
        further = [OnTheWhole(gate, whole) for gate in self.lineup.further_gates(commands)]
        return [*further, *([] if _is_early(state) else self.checks.gates(whole))]

    def propose(self, state: State, task: str, candidate: Candidate, proposal: Proposal | None, status: str) -> None:
        authorship: dict[str, object] = {
            "author": "worker",
            "status": status,
            "removes": proposal.removes if proposal else None,
        }
        authorship |= {"unchanged": True} if candidate.tree == self.seed else {}
        propose(self.journal, state.candidates + 1, candidate, task=task, onto=state.head, **authorship)

    def propose_goal(self, state: State) -> Candidate:
        tree = state.landings[-1].tree if state.landings else self.bench.base_tree
        candidate = read_candidate(self.bench.clone, self.bench.base_tree, tree)
        propose(self.journal, state.candidates + 1, candidate, task=GOAL, author=GOAL, onto=state.base)
        return candidate

    def _checks_for(self, state: State, task: TaskState, candidate: Candidate) -> Sequence[Gate]:
        if self.is_one_task:
            return self.checks.gates(candidate)
        if task.id not in state.goal_repairs:
            return []
        return self._of_the_whole(state, read_candidate(self.bench.clone, self.bench.base_tree, candidate.tree))

    def _lineup_at(self, tree: str) -> Lineup:
        """Only the newest head's is kept, so that a long plan does not fill the disk with checkouts."""
        if tree == self.bench.base_tree:
            return self.lineup
        if self._later and self._later[0].base_tree != tree:
            self._later[0].cancellation.cancel()
            self._later[0].clone.remove_checkouts()
            self._later = None
        if self._later is None:
            clone, cancellation = self.bench.clone.within(f"at-{tree[:12]}"), self.bench.cancellation.child()
            bench = replace(self.bench, clone=clone, base_tree=tree, cancellation=cancellation, origin=self.bench)
            self._later = bench, self.new_lineup(bench)
        return self._later[1]

    def _judge(self, state: State, task: str, onto: str, candidate: Candidate, gates: Sequence[Gate]) -> None:
        number, before = state.candidates + 1, len(self.journal.events)
        if gates:
            judge(self.journal, number, candidate, gates)
        assessment = assessment_of(self.journal.events, number)
        measured = [each for each in self.journal.since(before) if each["type"] == "gate.measured"]
        verdict, kinds = assessment.verdict, {each.kind for each in assessment.findings if each.severity != "gap"}
        if (own := state.tasks.get(task)) and own.manner.expects_failure:
            verdict, kinds = _as_a_reproduction(assessment, measured, candidate), kinds - {"new-failure"}
        elif own and own.is_a_tester and verdict in DELIVERABLE:
            verdict = _as_a_testers_work(verdict, measured, candidate)
        self.journal.record(
            "candidate.assessed",
            task=task,
            candidate=number,
            onto=onto,
            tree=candidate.tree,
            verdict=verdict,
            failure=failure_of(assessment),
            kinds=sorted(kinds),
            **({"steps": _gate_steps(state), "early": _is_early(state)} if task == GOAL else {}),
            testable_gaps=len(testable_gaps(assessment)),
            pinned=sum(len(gate.get("pinned", ())) for gate in measured),
        )


def _is_early(state: State) -> bool:
    return any(due_gate_steps(state)) and awaits_work(state)


def _gate_steps(state: State) -> list[str]:
    gates = (task for task in state.tasks.values() if task.manner.kind == "gate")
    return [task.id for task in gates if task.phase != "waiting" or is_free(task, state)]


def _ran_nothing_new(measured: Sequence[Event]) -> bool:
    """A gate that has only an exit code cannot tell."""
    suites = [gate for gate in measured if gate["answer"] == "behavioral"]
    return all("added" in gate and not gate["added"] for gate in suites)


def _as_a_testers_work(verdict: str, measured: Sequence[Event], candidate: Candidate) -> str:
    if _ran_nothing_new(measured):
        return NOT_RUN
    # Nobody reviews a tester's change. A test that passes names no file, and Rust's lie beside the code.
    inline = {path for path in candidate.paths if path.endswith(".rs")}
    return NOT_A_TEST if _edits_code(_beside_tests(candidate, inline)) else verdict


def _as_a_reproduction(assessment: Assessment, measured: Sequence[Event], candidate: Candidate) -> str:
    """A new test fails every time, and nothing else is wrong."""
    if assessment.verdict in DELIVERABLE:
        return NOT_REPRODUCED
    refused = {each.kind for each in assessment.findings if each.severity == "refuse"}
    broke = any(
        classify_test(t["base"], t["head"]) == "new-failure" and t["base"] for g in measured for t in g.get("tests", ())
    )
    if refused != {"new-failure"} or broke or assessment.causes:
        return assessment.verdict
    return REPRODUCED if _is_only_tests(candidate, measured) else NOT_A_TEST


def _is_only_tests(candidate: Candidate, measured: Sequence[Event]) -> bool:
    """Breaking the code makes a test fail too. Some languages keep a test in the file that it tests."""
    holding = {test["path"] for gate in measured for test in gate.get("tests", ())}
    others = _beside_tests(candidate, holding)
    return len(others) < len(candidate.changes) and not _edits_code(others)


def _beside_tests(candidate: Candidate, holding_tests: set[str]) -> list[FileChange]:
    return [each for each in candidate.changes if each.path not in holding_tests and not TEST_PATH.search(each.path)]


def _edits_code(changes: Sequence[FileChange]) -> bool:
    return any(each.before and is_code(each.old_path) for each in changes)


def _still_marked(candidate: Candidate) -> list[str]:
    """No test need read a file in which git's markers were left, by this repair or the one before."""
    return [each.path for each in candidate.changes if any(map(CONFLICT_MARKER.match, each.added_lines.values()))]
