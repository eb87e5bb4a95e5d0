"""What a run's journal says so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from swarm_orchestrator.controller.plan import CHANGING, USUAL, Manner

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
