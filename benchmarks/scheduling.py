"""What the scheduler itself costs: its decisions, its journal and its narration, with hands that do nothing."""

import itertools
import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.tables import targets
from benchmarks.timing import BenchmarkError
from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.controller.decisions import Limits
from swarm_orchestrator.controller.scheduler import Scheduler
from swarm_orchestrator.controller.state import GOAL, State, TaskState
from swarm_orchestrator.evidence.journal import Event, Journal
from swarm_orchestrator.reports.progress import Narrator

MOST_MILLISECONDS = 50
MOST_NEEDS = 3


@dataclass(frozen=True)
class Measured:
    tasks: int
    seconds: float
    cpu_seconds: float


class IdleHands:
    def __init__(self, journal: Journal, size: int) -> None:
        self._record, self._size, self._numbers = journal.record, size, itertools.count(1)

    def plan(self, state: State) -> None:
        """Each task needs a few earlier ones, and shares a file with about one other."""
        dice, ids = random.Random(0), [f"task-{number}" for number in range(self._size)]
        tasks = [
            {
                "id": id,
                "files": [f"app/{dice.randrange(self._size)}.py", "tests/**"],
                "needs": dice.sample(ids[:number], min(number, dice.randint(0, MOST_NEEDS))),
            }
            for number, id in enumerate(ids)
        ]
        self._record("plan.fixed", tasks=tasks, requirements=[])

    def work(self, state: State, task: TaskState) -> None:
        self._record("worker.ended", task=task.id, status="done", cause=None, tree=task.id, declared=[], removes=None)

    def perform(self, state: State, task: TaskState) -> None:
        self._record("step.finished", task=task.id, status="done")

    def review(self, state: State, task: str) -> None:
        self._record("review.ended", task=task, tree=task, reviews=[])

    def _accept(self, id: str, onto: str, tree: str) -> None:
        facts = {"candidate": next(self._numbers), "onto": onto, "tree": tree}
        self._record("candidate.assessed", task=id, verdict="accepted", failure="", **facts)

    def integrate(self, state: State, task: TaskState) -> None:
        self._accept(task.id, state.head, task.id)

    def judge_goal(self, state: State) -> None:
        self._accept(GOAL, state.base, state.landings[-1].tree)

    def land(self, state: State, task: TaskState) -> None:
        self._record("task.landed", task=task.id, commit=task.id, tree=task.id)

    def end(self, task: TaskState, status: str) -> None:
        self._record("task.ended", task=task.id, status=status, message="")

    def deliver(self, state: State) -> None:
        self._record("branch.created", branch="swarm/goal", commit=state.head)


def measure(size: int) -> Measured:
    narrator = Narrator()

    def narrate(event: Event) -> None:
        narrator.lines(event)
        narrator.graph()

    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        journal = Journal(Path(name), Redactor(), [narrate])
        journal.record("run.started", mode="goal")
        scheduler = Scheduler(journal, "base", Limits(3, concurrency=4), IdleHands(journal, size), Cancellation())
        started, cpu_before = time.monotonic(), time.process_time()
        state = scheduler.run()
        measured = Measured(size, time.monotonic() - started, time.process_time() - cpu_before)
    if len(state.landings) != size or state.delivered != state.head:
        raise BenchmarkError(f"Only {len(state.landings)} of {size} tasks landed.")
    return measured


def report(measured: Measured) -> str:
    wall, cpu = (1000 * seconds / measured.tasks for seconds in (measured.seconds, measured.cpu_seconds))
    name, cost = f"Scheduling one task of {measured.tasks}", f"{wall:.1f} ms ({cpu:.1f} of CPU)"
    return targets([(name, f"under {MOST_MILLISECONDS} ms", cost, wall < MOST_MILLISECONDS)])
