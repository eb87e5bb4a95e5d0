"""What a run does next. `decide` looks at the state and does nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from swarm_orchestrator.controller.overlap import collide
from swarm_orchestrator.controller.state import GOAL, HARD_STOPS, STOPS, Judgement, State, TaskState
from swarm_orchestrator.controller.transitions import apply

MAX_REPAIRS = 2
REPRODUCED, NOT_REPRODUCED, NOT_A_TEST = "reproduced", "not-reproduced", "not-a-test"
"""What becomes of a change that is meant to add a failing test."""
NOT_RUN = "not-run"
"""The suite ran none of a tester's tests, so they show nothing."""
DELIVERABLE = ("accepted", "needs-review", REPRODUCED)
# These ask a person whether the change was meant. Another attempt would only repeat the question.
FOR_A_PERSON = frozenset(
    {"expectation-changed", "policy-edited", "test-removed", "test-silenced", "test-weakened"}
    | {"vacuous-oracle", "oracle-edited", "refused-on-reach", "refused-on-bond"}
)
# What two changes can cause together though each is sound alone.
BREAKAGES = frozenset({"new-failure", "new-diagnostic", "cut-short"})

Action = Literal[
    "plan",
    "work",
    "strengthen",
    "answer",
    "perform",
    "integrate",
    "review",
    "restore",
    "repair",
    "land",
    "pass",
    "end",
    "judge-goal",
    "mend-goal",
    "deliver",
]


@dataclass(frozen=True)
class Limits:
    attempts: int
    concurrency: int = 1
    revisions: int = 0
    judges_the_whole: bool = True
    """False for a single task, whose one candidate is the whole."""
    review_rounds: int | None = None
    """How often an objection to the whole goes back. None if nobody reviews it."""
    can_repair: bool = True
    """False for a workflow that has no model or agent."""


@dataclass(frozen=True)
class Step:
    action: Action
    task: str | None = None
    reason: str | None = None
    """Why a candidate is restored or the goal is mended, or how a task ends."""


def decide(state: State, limits: Limits) -> Step | None:
    """None when there is nothing to start until a step that is under way ends."""
    if state.is_planning:
        return None
    if not state.plans:
        return None if state.halt or state.planner_gave_up else Step("plan")
    active = [task for task in state.tasks.values() if task.is_active]
    wanted = (_advance(task, state, limits) for task in active)
    steps = [step for step in wanted if step and _may_start(step, state, active, limits)]
    if steps:
        # What has passed lands before anything else is judged, or its judgement would go stale.
        return min(steps, key=lambda step: step.action == "integrate")
    if (
        not state.halt
        and sum(map(_takes_a_slot, active)) < limits.concurrency
        and (ready := next(_ready(state, active), None))
    ):
        return Step("work" if ready.changes_files else "perform", ready.id)
    if state.lane or any(task.phase in ("working", "reviewing") for task in active):
        return None
    return _conclude(state, limits)


def is_unfinished(state: State, limits: Limits) -> bool:
    """Would resuming do anything?"""
    return decide(apply(state, {"type": "run.resumed"}), limits) is not None


def _is_stopping(state: State) -> bool:
    return state.halt is not None and state.halt.cause in HARD_STOPS


def _takes_a_slot(task: TaskState) -> bool:
    return task.manner.kind != "human"


def _may_start(step: Step, state: State, active: list[TaskState], limits: Limits) -> bool:
    if step.action in ("work", "strengthen", "answer", "perform"):
        # A run that is resumed with a lower limit has more active tasks than slots.
        working = sum(task.phase == "working" and _takes_a_slot(task) for task in active)
        return not state.halt and working < limits.concurrency
    if step.action == "review":
        return not (state.halt if limits.judges_the_whole else _is_stopping(state))
    if step.action not in ("integrate", "land"):
        return True
    # The head holds still for a last repair, so that busy neighbours cannot keep a task from ever landing.
    is_held = any(task.repairs >= MAX_REPAIRS and task.id != step.task for task in active)
    return not state.lane and not is_held and not (step.action == "integrate" and _is_stopping(state))


def is_free(task: TaskState, state: State) -> bool:
    return task.phase == "waiting" and all(state.tasks[need].phase == "landed" for need in task.needs)


def due_gate_steps(state: State) -> Iterator[TaskState]:
    return (task for task in state.tasks.values() if task.manner.kind == "gate" and is_free(task, state))


def awaits_work(state: State) -> bool:
    """Is a step that writes yet to begin? Until then, the change is not all that was asked for."""
    waiting = (task for task in state.tasks.values() if task.phase == "waiting")
    return any(task.manner.kind in ("change", "each") or task.files for task in waiting)


def _writes(task: TaskState) -> bool:
    """All that a command with no files changes is dropped."""
    return task.changes_files and (task.manner.kind != "command" or bool(task.files))


def _ready(state: State, active: list[TaskState]) -> Iterator[TaskState]:
    writers = list(filter(_writes, active))
    for task in state.tasks.values():
        is_due = is_free(task, state) and task.manner.kind not in ("gate", "each")
        if is_due and not (_writes(task) and any(collide(task.files, other.files) for other in writers)):
            yield task


def _advance(task: TaskState, state: State, limits: Limits) -> Step | None:
    if not task.changes_files:
        return Step("perform", task.id) if task.phase == "called" else None
    if task.phase == "called":
        return Step(("answer" if task.is_answering else "strengthen") if task.fallback else "work", task.id)
    if task.phase not in ("returned", "judged"):
        return None
    # One task of many would land over an objection for good, though `swarm resume` could still settle it.
    if task.is_answering and task.phase == "returned" and limits.judges_the_whole and state.halt:
        return None
    if cause := _setback(task, state):
        return Step("restore", task.id, cause)
    if task.phase == "judged" and task.judgement:
        return _after_judgement(task, task.judgement, state, limits)
    if not task.stopped_by:
        return Step("integrate", task.id)
    if task.judgement and task.judgement.verdict in DELIVERABLE and not task.changed:
        return _towards_landing(task, task.judgement, state, limits)
    if task.stopped_by in STOPS:
        return None
    return Step("end", task.id, "blocked" if task.stopped_by == "blocked" else "stopped")


def _setback(task: TaskState, state: State) -> str | None:
    """Why a round of strengthening, or of answering a review, does not replace the candidate that had passed."""
    if task.fallback is None:
        return None
    if task.phase == "returned" or task.judgement is None:
        interruption = state.halt.cause if state.halt and _is_stopping(state) else None
        return task.stopped_by or (interruption if task.changed else "unchanged")
    if task.judgement.verdict not in ("accepted", task.fallback[1].verdict):
        return task.judgement.verdict
    if task.is_answering:
        return None
    # Deleting the untested code closes a gap too, so fewer gaps would be the wrong measure.
    return None if task.judgement.pinned > task.fallback[1].pinned else "no-stronger"


def _after_judgement(task: TaskState, judgement: Judgement, state: State, limits: Limits) -> Step:
    has_room = task.attempt < attempts_of(task, limits.attempts) and not task.stopped_by and not task.fallback
    if judgement.verdict in DELIVERABLE:
        if has_room and not state.halt:
            if judgement.verdict == "accepted" and judgement.testable_gaps and not task.strengthened:
                return Step("strengthen", task.id)
            if judgement.verdict != "accepted" and task.changed and not FOR_A_PERSON.issuperset(judgement.kinds):
                return Step("work", task.id)
        return _towards_landing(task, judgement, state, limits)
    status = "refused" if judgement.verdict == "refused" else "stopped"
    if task.mends and judgement.failure in task.failures:
        return Step("end", task.id, status)
    broke_on_merging = judgement.onto != task.start and not BREAKAGES.isdisjoint(judgement.kinds)
    if judgement.verdict == "conflict" or broke_on_merging:
        may_repair = task.repairs < MAX_REPAIRS and limits.can_repair
        return Step("repair", task.id) if may_repair else Step("end", task.id, status)
    return Step("work", task.id) if has_room and task.changed else Step("end", task.id, status)


def attempts_of(task: TaskState, usual: int) -> int:
    if task.manner.kind != "change" and not task.repairs:
        return 1
    return usual if task.manner.retries is None else task.manner.retries + 1


def _towards_landing(task: TaskState, judgement: Judgement, state: State, limits: Limits) -> Step:
    if task.manner.reviewers and task.proposal and task.review.tree != task.proposal.tree:
        return Step("review", task.id)
    if task.review.objects and task.review.rounds < task.manner.rounds and (limits.judges_the_whole or not state.halt):
        return Step("answer", task.id)
    return Step("land" if judgement.onto == state.head else "integrate", task.id)


def _conclude(state: State, limits: Limits) -> Step | None:
    """Nothing is under way, and no task can start."""
    is_whole = all(task.phase == "landed" for task in state.tasks.values() if task.id not in state.goal_repairs)
    may_revise = state.plans <= limits.revisions and not state.planner_gave_up
    if not is_whole and may_revise and not state.halt:
        return Step("plan")
    gate = None if state.halt else next(due_gate_steps(state), None)
    is_due = limits.judges_the_whole and (state.landings or gate or is_whole) and not _is_stopping(state)
    if is_due and (step := _on_the_whole(state, limits, gate, is_whole)):
        return step
    return Step("deliver") if state.landings and state.delivered != state.head else None


def _on_the_whole(state: State, limits: Limits, gate: TaskState | None, is_whole: bool) -> Step | None:
    """The change so far is judged at a workflow's gate step, and always at the end."""
    goal, review = state.goal, state.goal_review
    if goal is None or state.goal_at != state.head or (gate and gate.id not in goal.steps):
        return Step("judge-goal")
    if is_whole and goal.is_early:
        return Step("judge-goal")
    if not (is_whole or gate):
        return None
    may_mend = limits.can_repair and not state.halt
    most = MAX_REPAIRS if gate is None or gate.manner.retries is None else gate.manner.retries
    is_news = goal.verdict == "refused" and goal.failure not in state.goal_failures
    if is_news and may_mend and len(state.goal_failures) < most:
        return Step("mend-goal")
    if goal.verdict in DELIVERABLE and limits.review_rounds is not None and state.landings and not awaits_work(state):
        if review.tree != goal.tree:
            return Step("review", GOAL)
        if review.objects and review.rounds < limits.review_rounds and may_mend:
            return Step("mend-goal", reason="objection")
    if gate and goal.verdict not in DELIVERABLE:
        return Step("end", gate.id, "refused" if goal.verdict == "refused" else "stopped")
    return Step("pass", gate.id) if gate else None
