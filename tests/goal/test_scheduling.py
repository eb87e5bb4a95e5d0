"""The real scheduler, journal and budget on random graphs, with hands that only throw dice."""

import random
import tempfile
import threading
import time
from functools import reduce
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.controller.decisions import MAX_REPAIRS, Limits, Step, decide, is_unfinished
from swarm_orchestrator.controller.overlap import collide
from swarm_orchestrator.controller.scheduler import Scheduler
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.transitions import apply
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.models.protocol import BudgetExhausted, Usage

VERDICTS = [("accepted", [])] * 5 + [("needs-review", ["stub"]), ("refused", ["new-failure"]), ("refused", ["secret"])]


class Dice:
    def __init__(self, journal, seed, size, budget):
        self.record, self.budget, self.random = journal.record, budget, random.Random(seed)
        self.names = iter(range(10**6))
        self.judging = threading.Lock()
        ids = [f"t{number}" for number in range(size)]
        self.tasks = [
            {
                "id": id,
                "files": [f"{self.random.randrange(size)}.py", "tests/**"],
                "needs": self.random.sample(ids[:number], min(number, self.random.randrange(3))),
            }
            for number, id in enumerate(ids)
        ]

    def pause(self):
        time.sleep(self.random.random() / 1000)
        if self.random.random() < 0.02:
            raise SwarmError("Something broke.")

    def plan(self, state):
        self.record("plan.fixed", tasks=self.tasks)

    def work(self, state, task):
        self.pause()
        status, cause = self.random.choice([("done", None)] * 9 + [("blocked", None)])
        try:
            held = self.budget.reserve(100, 400, lambda usage: 0, Cancellation())
            time.sleep(self.random.random() / 1000)
            self.budget.settle(held, Usage(100, self.random.randint(0, held.output_tokens)), 0)
        except BudgetExhausted:
            status, cause = "stopped", "budget"
        facts = {"tree": f"tree{next(self.names)}", "declared": [], "removes": None, "message": ""}
        self.record("worker.ended", task=task.id, status=status, cause=cause, **facts)

    def assess(self, id, onto, tree, may_conflict):
        assert self.judging.acquire(blocking=False)
        try:
            self.pause()
        finally:
            self.judging.release()
        verdict, kinds = self.random.choice(VERDICTS + [("conflict", [])] * may_conflict)
        depth = {"testable_gaps": self.random.randrange(2), "pinned": self.random.randrange(3)}
        facts = {"verdict": verdict, "kinds": kinds, "failure": str(self.random.randrange(4)), **depth}
        self.record("candidate.assessed", task=id, candidate=next(self.names), onto=onto, tree=tree, **facts)

    def integrate(self, state, task):
        self.assess(task.id, state.head, f"{state.head}+{task.proposal.tree}", task.start != state.head)

    def judge_goal(self, state):
        self.assess("goal", state.base, state.landings[-1].tree, False)

    def land(self, state, task):
        self.record("task.landed", task=task.id, commit=f"commit{next(self.names)}", tree=task.judgement.tree)

    def end(self, task, status):
        self.record("task.ended", task=task.id, status=status)

    def deliver(self, state):
        self.record("branch.created", branch="b", commit=state.head)


@given(st.integers(), st.integers(1, 14), st.integers(1, 4), st.integers(1, 3), st.integers(400, 12_000))
def test_no_task_starts_early_no_budget_is_overshot_and_no_failing_tree_lands(seed, size, width, attempts, tokens):
    limits, budget = Limits(attempts, width), Budget(tokens)
    with tempfile.TemporaryDirectory() as directory:
        journal = Journal(Path(directory), Redactor())
        dice = Dice(journal, seed, size, budget)
        while (state := Scheduler(journal, "base", limits, dice, Cancellation()).run()).halt:
            if state.halt.cause == "budget":
                break
            journal.record("run.resumed")

    planned = {task["id"]: task for task in dice.tasks}
    head, landed, active, passed = "base", set(), set(), set()
    for event in journal.events:
        id = event.get("task")
        if event["type"] == "attempt.started":
            assert event["attempt"] <= attempts
            if id not in active and id in planned:
                assert landed.issuperset(planned[id]["needs"]) and event["start"] == head
                assert all(planned[other]["files"] != planned[id]["files"] for other in active)
            active.add(id)
            assert len(active) <= width
        elif event["type"] == "candidate.assessed" and event["verdict"] in ("accepted", "needs-review"):
            passed.add((id, event["onto"], event["tree"]))
        elif event["type"] == "repair.created":
            assert event["repair"] <= MAX_REPAIRS
        elif event["type"] == "task.landed":
            assert (id, head, event["tree"]) in passed and id not in landed
            head, landed = event["commit"], landed | {id}
        active -= {id} if event["type"] in ("task.landed", "task.ended") else set()
    assert budget.spent.total_tokens <= tokens
    assert state.delivered == (head if landed else None)
    if not state.halt:
        assert not active and not is_unfinished(state, limits)
        assert all(not landed.issuperset(task.needs) for task in state.tasks.values() if task.phase == "waiting")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (["app/a.py", "tests/**"], ["app/b.py", "tests/**"], False),
        (["tests/test_a.py"], ["tests/"], False),
        (["tests"], ["tests"], False),
        (["app/**"], ["app/**"], False),
        (["app/a.py"], ["app/a.py"], True),
        (["tests/test_a.py"], ["tests/test_a.py"], True),
        (["app/a.py"], ["app/**"], True),
        (["app/a.py"], ["app"], True),
        (["app/api_*.py"], ["app/api_*.py"], True),
        (["app/api_*.py"], ["app/storage.py"], False),
        (["pages/[id].tsx"], ["pages/[id].tsx"], True),
        ([], ["app/a.py"], True),
    ],
)
def test_which_files_collide(first, second, expected):
    assert collide(tuple(first), tuple(second)) == collide(tuple(second), tuple(first)) == expected


def round_of(number, tree, status="done", cause=None, strengthening=False):
    started = {"type": "attempt.started", "attempt": number, "start": "base", "strengthening": strengthening}
    facts = {"status": status, "cause": cause, "tree": tree, "declared": [], "removes": None, "message": ""}
    return [started, {"type": "worker.ended", **facts}]


def attempt(number, verdict="accepted", gaps=1, pinned=3, kinds=(), **more):
    judged = {"verdict": verdict, "kinds": kinds, "testable_gaps": gaps, "pinned": pinned, "failure": ""}
    assessed = {"type": "candidate.assessed", "onto": "base", "tree": str(number), **judged}
    return [*round_of(number, str(number), **more), {"type": "integration.started"}, assessed]


def second(**how):
    return attempt(1) + attempt(2, strengthening=True, **how)


BROKE = {"type": "run.halted", "cause": "error", "message": ""}
HISTORIES = {
    "gaps": (attempt(1), "strengthen", None),
    "no gaps": (attempt(1, gaps=0), "land", None),
    "no room": (attempt(1, "refused") + attempt(2, "refused") + attempt(3), "land", None),
    "a weak oracle": (attempt(1, "needs-review", kinds=["refused-on-reach"]), "land", None),
    "a rejecting oracle": (attempt(1, "refused", kinds=["oracle-rejects"]), "work", None),
    "stronger, with gaps left": (second(pinned=4), "land", None),
    "no stronger": (second(gaps=0), "restore", "no-stronger"),
    "refused": (second(verdict="refused", pinned=9), "restore", "refused"),
    "needs review": (second(verdict="needs-review", pinned=9), "restore", "needs-review"),
    "unchanged": (attempt(1) + round_of(2, "1", strengthening=True), "restore", "unchanged"),
    "out of budget": (attempt(1) + round_of(2, "2", "stopped", "budget", True), "restore", "budget"),
    "the gates broke": ([*second()[:-1], BROKE], "restore", "error"),
    "restored": ([*second(verdict="refused"), {"type": "candidate.restored"}], "land", None),
}


@pytest.mark.parametrize(("events", "action", "reason"), HISTORIES.values(), ids=HISTORIES)
def test_the_next_step_of_one_task(events, action, reason):
    plan = {"type": "plan.fixed", "tasks": [{"id": "t", "files": [], "needs": []}]}
    state = reduce(apply, [plan, *({**event, "task": "t"} for event in events)], State("base"))

    assert decide(state, Limits(attempts=3)) == Step(action, "t", reason)
