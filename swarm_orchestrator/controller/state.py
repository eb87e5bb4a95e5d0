"""What a run's journal says so far. `apply` folds it, event by event, and does nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from swarm_orchestrator.controller.plan import CHANGING, USUAL, Manner
from swarm_verify import Event

Phase = Literal["waiting", "called", "working", "returned", "judging", "judged", "reviewing", "landed", "ended"]
"""A task is `called` when its worker has a round to do, and `returned` when that round is over. A step that
changes nothing is `landed` once it is done."""

GOAL = "goal"
"""Stands in for a task's id while the whole change is judged."""
# These stop the run and not one task, so `swarm resume` takes the task up again.
HARD_STOPS = ("cancelled", "error")
STOPS = (*HARD_STOPS, "budget", "model", "waiting")


@dataclass(frozen=True)
class Proposal:
    tree: str
    declared: tuple[str, ...]
    removes: str | None
    rounds: tuple[str, ...]
    """The rounds whose summaries describe it."""


@dataclass(frozen=True)
class Judgement:
    verdict: str
    """Or `conflict`, when the proposal did not merge."""
    onto: str
    """The commit that it was merged into."""
    tree: str
    failure: str
    """The same for two judgements that object to the same things."""
    candidate: int | None = None
    kinds: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """Where it conflicts."""
    testable_gaps: int = 0
    pinned: int = 0
    """How many added lines the tests run, plus how many mutants they kill."""
    steps: tuple[str, ...] = ()
    """The gate steps that it stands for."""
    is_early: bool = False
    """Steps that write were still to come, so the checks were left out."""


@dataclass(frozen=True)
class Review:
    tree: str = ""
    """What was reviewed last."""
    objects: bool = False
    rounds: int = 0
    """How often an objection has gone back."""


@dataclass(frozen=True)
class TaskState:
    id: str
    files: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    phase: Phase = "waiting"
    start: str = ""
    """The commit that its worker's worktree was made from."""
    attempt: int = 0
    repairs: int = 0
    mends: Judgement | None = None
    """What the current repair is for."""
    inherited: tuple[str, ...] = ()
    """The rounds that describe the work under repair."""
    failures: frozenset[str] = frozenset()
    proposal: Proposal | None = None
    changed: bool = True
    """The last round left other files than the one before."""
    stopped_by: str | None = None
    judgement: Judgement | None = None
    strengthened: bool = False
    fallback: tuple[Proposal, Judgement] | None = None
    """What a round of strengthening has to better, and what stands if it does not."""
    is_steered: bool = False
    """The user called its worker back after it had finished a round."""
    outcome: str | None = None
    manner: Manner = USUAL
    review: Review = Review()
    is_answering: bool = False
    """Its worker has a reviewer's objection, and `fallback` stands unless it does as well with the gates."""

    @property
    def can_be_steered(self) -> bool:
        return self.is_active and (self.manner.kind == "change" or bool(self.repairs))

    @property
    def is_a_tester(self) -> bool:
        """When its tests fail against the code, either may be wrong, so a repair is an engineer who sees both."""
        return self.manner.blind_to is not None and not self.repairs

    @property
    def changes_files(self) -> bool:
        return self.manner.kind in CHANGING

    @property
    def worker(self) -> str:
        return f"{self.id}-repair-{self.repairs}" if self.repairs else self.id

    @property
    def is_active(self) -> bool:
        return self.phase not in ("waiting", "landed", "ended")


@dataclass(frozen=True)
class Landing:
    task: str
    commit: str
    tree: str


@dataclass(frozen=True)
class Halt:
    cause: str
    message: str


@dataclass(frozen=True)
class State:
    base: str
    tasks: Mapping[str, TaskState] = field(default_factory=dict)
    plans: int = 0
    is_planning: bool = False
    planner_gave_up: bool = False
    landings: tuple[Landing, ...] = ()
    lane: str | None = None
    """Who is being judged. One candidate at a time is."""
    candidates: int = 0
    goal: Judgement | None = None
    goal_at: str | None = None
    """The head when the goal was last judged."""
    goal_failures: tuple[str, ...] = ()
    goal_review: Review = Review()
    goal_repairs: tuple[str, ...] = ()
    halt: Halt | None = None
    branch: str | None = None
    delivered: str | None = None

    @property
    def head(self) -> str:
        return self.landings[-1].commit if self.landings else self.base

    def without(self, task: str) -> str:
        """The head as it was before `task` landed."""
        commits = [self.base, *(landing.commit for landing in self.landings)]
        return commits[[landing.task for landing in self.landings].index(task)]

    def landed_since(self, commit: str) -> tuple[Landing, ...]:
        commits = [self.base, *(landing.commit for landing in self.landings)]
        return self.landings[commits.index(commit) :]


def apply(state: State, event: Event) -> State:
    id = event.get("task") or ""
    if id in state.tasks and (task := _apply_to_task(state.tasks[id], event)) is not state.tasks[id]:
        state = replace(state, tasks={**state.tasks, task.id: task})
    match event["type"]:
        case "planning.started":
            return replace(state, is_planning=True)
        case "plan.fixed":
            return replace(state, tasks=_planned(state, event), plans=state.plans + 1, is_planning=False)
        case "plan.abandoned":
            return replace(state, is_planning=False, planner_gave_up=True)
        case "task.added" if state.goal:
            failures = frozenset({state.goal.failure})
            manner = Manner(reviewers=tuple(event.get("reviewers", ())))
            added = TaskState(event["task"], tuple(event["files"]), mends=state.goal, failures=failures, manner=manner)
            state = replace(state, tasks={**state.tasks, added.id: added}, goal_repairs=(*state.goal_repairs, added.id))
            if event.get("cause") == "objection":
                review = state.goal_review
                return replace(state, goal_review=replace(review, objects=False, rounds=review.rounds + 1))
            return replace(state, goal_failures=(*state.goal_failures, *failures))
        case "repair.created" if tested := state.tasks.get(state.tasks[id].manner.blind_to or ""):
            # A tester's repair may change the code, so the code's reviewers read it.
            manner = replace(state.tasks[id].manner, reviewers=tested.manner.reviewers, rounds=tested.manner.rounds)
            return replace(state, tasks={**state.tasks, id: replace(state.tasks[id], manner=manner)})
        case "step.finished" if state.tasks[id].manner.kind == "gate":
            return replace(state, goal_failures=())
        case "review.started" if id == GOAL:
            return replace(state, lane=id)
        case "review.ended" if id == GOAL:
            return replace(state, lane=None, goal_review=_review(state.goal_review, event))
        case "worker.ended" if event["cause"] in STOPS:
            return _halted(state, event)
        case "run.halted":
            state = _halted(state, event)
            lane = None if state.lane == id else state.lane
            return replace(state, lane=lane, is_planning=state.is_planning and not event.get("planning"))
        case "integration.started":
            return replace(state, lane=id)
        case "candidate.proposed":
            return replace(state, candidates=event["candidate"])
        case "candidate.assessed" if id == GOAL:
            return replace(state, lane=None, goal=_judgement(event), goal_at=state.head)
        case "candidate.assessed":
            return replace(state, lane=None)
        case "task.landed":
            return replace(state, landings=(*state.landings, Landing(event["task"], event["commit"], event["tree"])))
        case "branch.created":
            return replace(state, branch=event["branch"], delivered=event["commit"])
        case "run.resumed":
            tasks = {id: _resumed(task) for id, task in state.tasks.items()}
            return replace(state, tasks=tasks, halt=None, lane=None, is_planning=False)
    return state


def _apply_to_task(task: TaskState, event: Event) -> TaskState:
    match event["type"]:
        case "attempt.started":
            if event.get("answering") and not task.is_answering:
                task = replace(task, is_answering=True, review=replace(task.review, rounds=task.review.rounds + 1))
            if (event["strengthening"] or event.get("answering")) and task.proposal and task.judgement:
                task = replace(task, strengthened=True, fallback=task.fallback or (task.proposal, task.judgement))
            if task.judgement and task.judgement.verdict == "refused":
                task = replace(task, failures=task.failures | {task.judgement.failure})
            return replace(task, phase="working", attempt=event["attempt"], start=event["start"], stopped_by=None)
        case "worker.ended":
            return _returned(task, event)
        case "step.started":
            return replace(task, phase="working", stopped_by=None)
        case "step.finished":
            return replace(task, phase="landed", outcome=event["status"])
        case "review.started":
            return replace(task, phase="reviewing")
        case "review.ended":
            return replace(task, phase="judged", review=_review(task.review, event), fallback=None, is_answering=False)
        case "run.halted" if task.phase == "reviewing":
            return replace(task, phase="judged")
        case "run.halted" if task.phase in ("working", "judging"):
            return replace(task, phase="returned", stopped_by=event["cause"] if task.phase == "working" else None)
        case "integration.started":
            return replace(task, phase="judging")
        case "candidate.assessed":
            return replace(task, phase="judged", judgement=_judgement(event))
        case "repair.created" if task.judgement and task.proposal:
            return TaskState(
                task.id,
                tuple(event["files"]),
                task.needs,
                "called",
                start=task.judgement.onto,
                attempt=1,
                repairs=task.repairs + 1,
                mends=task.judgement,
                inherited=task.proposal.rounds,
                failures=task.failures | {task.judgement.failure},
                strengthened=task.strengthened,
                manner=task.manner,
                review=task.review,
            )
        case "candidate.restored" if task.fallback:
            task = replace(task, proposal=task.fallback[0], judgement=task.fallback[1])
            # The objection stands, and the worker has had its say.
            task = replace(task, is_answering=False, review=replace(task.review, objects=False))
            return replace(task, phase="judged", fallback=None, stopped_by=None, changed=True)
        case "task.steered" if task.phase in ("returned", "judged"):
            again = replace(task, phase="called", attempt=task.attempt + 1, is_steered=True, stopped_by=None)
            return replace(again, judgement=None, fallback=None, is_answering=False)
        case "task.steered" if task.phase in ("called", "working"):
            return replace(task, fallback=None, is_answering=False)
        case "task.landed":
            return replace(task, phase="landed", outcome="landed")
        case "task.ended":
            return replace(task, phase="ended", outcome=event["status"])
    return task


def _returned(task: TaskState, event: Event) -> TaskState:
    task = replace(task, phase="returned", changed=task.proposal is None or event["tree"] != task.proposal.tree)
    if event["status"] != "done":
        return replace(task, stopped_by=event["cause"] or event["status"])
    task = replace(task, is_steered=False, changed=task.changed or task.is_steered)
    earlier = task.fallback[0].rounds if task.fallback else task.inherited
    rounds = (*earlier, f"{task.worker}/{task.attempt}")
    return replace(task, proposal=Proposal(event["tree"], tuple(event["declared"]), event["removes"], rounds))


def _judgement(event: Event) -> Judgement:
    measured = tuple(event.get("kinds", ())), tuple(event.get("paths", ()))
    depth = event.get("testable_gaps", 0), event.get("pinned", 0)
    what = event["verdict"], event["onto"], event["tree"], event["failure"]
    return Judgement(
        *what, event.get("candidate"), *measured, *depth, tuple(event.get("steps", ())), event.get("early", False)
    )


def _review(before: Review, event: Event) -> Review:
    objects = any(each["status"] == "blocked" for each in event["reviews"])
    return replace(before, tree=event["tree"], objects=objects)


def _planned(state: State, event: Event) -> dict[str, TaskState]:
    """A task that has begun stays as it is, if the new plan still holds it."""

    def task(planned: Event) -> TaskState:
        manner = Manner.from_stored(planned.get("manner", {}))
        fresh = TaskState(planned["id"], tuple(planned["files"]), tuple(planned["needs"]), manner=manner)
        return fresh if state.tasks.get(fresh.id, fresh).phase == "waiting" else state.tasks[fresh.id]

    return {each["id"]: task(each) for each in event["tasks"]}


def _halted(state: State, event: Event) -> State:
    stands = state.halt and (state.halt.cause in HARD_STOPS or event["cause"] not in HARD_STOPS)
    return state if stands else replace(state, halt=Halt(event["cause"], event["message"]))


def _resumed(task: TaskState) -> TaskState:
    if task.phase == "working" or (task.phase == "returned" and task.stopped_by in STOPS):
        return replace(task, phase="called")
    if task.phase == "reviewing":
        return replace(task, phase="judged")
    return replace(task, phase="returned") if task.phase == "judging" else task
