"""What workers are asked to do in one run. It is stored, so that the run can start again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from swarm_orchestrator.controller.plan import Plan


@dataclass(frozen=True)
class Sequel:
    """Earlier work that a run builds on."""

    branch: str | None = None
    tip: str | None = None
    """Where that branch stands. The new commit goes on top of it."""
    revises: str | None = None
    """A run whose change this one starts with, and is judged with."""
    patch: str | None = None
    """The file that holds that change, if the branch does not."""
    conversation: str | None = None


@dataclass(frozen=True)
class Flow:
    """What a workflow asks for beyond its steps."""

    name: str
    reviewers: Sequence[str] = ()
    rounds: int = 1
    opens_a_pull_request: bool = False


@dataclass(frozen=True)
class Job:
    goal: str
    plan: Plan | None
    """None when a planner is to make it."""
    is_one_task: bool
    typed_in: str
    """The user's directory, from which their relative paths are meant."""
    include_prompts: bool = False
    sequel: Sequel = Sequel()
    flow: Flow | None = None

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Job":
        plan = Plan.from_stored(stored["plan"]) if stored["plan"] else None
        flow = Flow(**stored["flow"]) if stored.get("flow") else None
        return replace(cls(**stored), plan=plan, sequel=Sequel(**stored["sequel"]), flow=flow)
