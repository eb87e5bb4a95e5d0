"""A plan: requirements with checks, and the graph of tasks that meets them."""

import difflib
import graphlib
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any, Literal

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.controller.overlap import collide
from swarm_orchestrator.rules.paths import PathPolicy
from swarm_orchestrator.system.change_size import check_depth

Author = Literal["person", "model"]

MAX_TASKS, MAX_REQUIREMENTS, MAX_PATHS = 1000, 200, 20_000
MAX_PROMPT_CHARACTERS = 200_000
ID = re.compile(r"\w[\w.-]{0,63}")
# It becomes part of files' names.
MAX_ID_BYTES = 200
RESERVED_ID = re.compile(r"goal|landed|planner(-\d+)?|.*-repair-\d+")
SOLO = "task"

Kind = Literal["change", "command", "input", "reader", "planner", "each", "gate", "human"]
"""`input` is the user's own change, and `each` holds the place of the tasks that a planner will make."""
CHANGING: tuple[Kind, ...] = ("change", "command")


@dataclass(frozen=True)
class Manner:
    """How a task is done. Outside a workflow, every task has the defaults."""

    kind: Kind = "change"
    role: str = "engineer"
    model: str | None = None
    retries: int | None = None
    reviewers: tuple[str, ...] = ()
    rounds: int = 1
    """How often a reviewer's objection goes back to the author."""
    asks: str | None = None
    """The role that answers its worker's questions."""
    tester: str | None = None
    blind_to: str | None = None
    """A task whose change its worker does not see."""
    expects_failure: bool = False
    command: str | None = None
    timeout_minutes: float = 30
    is_approval: bool = False
    only_for_frontend: bool = False
    given: str | None = None
    """Its output, if that is settled beforehand. Empty for a step that is skipped."""

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Manner":
        return replace(cls(**stored), reviewers=tuple(stored.get("reviewers", ())))

    def structure(self) -> dict[str, object]:
        plain, words = asdict(USUAL), ("command", "given")
        own = {key: value for key, value in asdict(self).items() if value != plain[key] and key not in words}
        return {"manner": own} if own else {}


USUAL = Manner()


@dataclass(frozen=True)
class Task:
    id: str
    prompt: str
    files: tuple[str, ...] = ()
    """Empty for a task that may touch anything."""
    needs: tuple[str, ...] = ()
    covers: tuple[str, ...] = ()
    title: str | None = None
    frontend: bool = False
    manner: Manner = USUAL

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Task":
        lists: dict[str, Any] = {key: tuple(stored[key]) for key in ("files", "needs", "covers")}
        return replace(cls(**stored | lists), manner=Manner.from_stored(stored.get("manner", {})))


@dataclass(frozen=True)
class Requirement:
    id: str
    text: str
    check: str
    files: dict[str, str] = field(default_factory=dict)
    author: Author = "person"


@dataclass(frozen=True)
class Plan:
    goal: str
    tasks: tuple[Task, ...]
    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of_one_task(cls, text: str) -> "Plan":
        return cls(text, (Task(SOLO, text),))

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Plan":
        """The reverse of `asdict` and JSON."""
        tasks = tuple(map(Task.from_stored, stored["tasks"]))
        return cls(stored["goal"], tasks, tuple(Requirement(**each) for each in stored["requirements"]))

    def task(self, id: str) -> Task | None:
        """None for a repair of the whole goal, which no plan holds."""
        return next((task for task in self.tasks if task.id == id), None)

    def before(self, task: Task) -> list[Task]:
        """All that it needs, directly or not, in the plan's order."""
        by_id, found, pending = {each.id: each for each in self.tasks}, set(), list(task.needs)
        while pending:
            if (id := pending.pop()) not in found:
                found.add(id)
                pending += by_id[id].needs
        return [each for each in self.tasks if each.id in found]

    def covering(self, requirement: Requirement) -> list[Task]:
        """A requirement that no task names rests on them all."""
        named = [task for task in self.tasks if requirement.id in task.covers]
        return named or [task for task in self.tasks if task.manner.kind in CHANGING]

    def structure(self) -> dict[str, object]:
        """What the journal holds of it: the graph, and none of the words."""
        return {
            "tasks": [
                {"id": task.id, "files": task.files, "needs": task.needs, **task.manner.structure()}
                for task in self.tasks
            ],
            "requirements": [
                {"id": each.id, "author": each.author, "tasks": [task.id for task in self.covering(each)]}
                for each in self.requirements
            ],
        }


def validate(plan: Plan, immutable: tuple[str, ...] = ()) -> None:
    """Raise UsageError with the first reason why `plan` cannot be run."""
    if not plan.goal.strip():
        raise UsageError("The plan's `goal` is empty.")
    if not plan.tasks:
        raise UsageError("The plan has no task.")
    if len(plan.tasks) > MAX_TASKS or len(plan.requirements) > MAX_REQUIREMENTS:
        raise UsageError(f"A plan has at most {MAX_TASKS:,} tasks and {MAX_REQUIREMENTS} requirements.")
    if sum(len(task.files) for task in plan.tasks) > MAX_PATHS:
        raise UsageError(f"A plan's tasks name at most {MAX_PATHS:,} paths. Use patterns, such as src/**.")
    tasks, requirements = _ids("task", plan.tasks), _ids("requirement", plan.requirements)
    for task in plan.tasks:
        _validate_task(task, tasks, requirements, immutable)
    for requirement in plan.requirements:
        if not requirement.text.strip() or not requirement.check.strip():
            raise UsageError(f"Requirement '{requirement.id}' needs both a `text` and a `check`.")
        for path in requirement.files:
            _require_inside(path, f"Requirement '{requirement.id}'", is_pattern=False)
    try:
        graphlib.TopologicalSorter({task.id: task.needs for task in plan.tasks}).prepare()
    except graphlib.CycleError as error:
        raise UsageError(f"The tasks form a cycle: {' needs '.join(reversed(error.args[1]))}.") from None


def require_coverage(plan: Plan) -> None:
    """A planner, unlike a person, has to say how its goal will be shown to be met."""
    if not plan.requirements:
        raise UsageError("The plan has no requirement, so nothing would show that the goal is met.")
    covered = {id for task in plan.tasks for id in task.covers}
    for requirement in plan.requirements:
        if requirement.id not in covered:
            raise UsageError(f"Requirement '{requirement.id}' is uncovered: no task lists it in `covers`.")


def fused(plan: Plan) -> Plan:
    """Tasks that all share files could only take turns, and one worker does that with less to relearn."""
    if len(plan.tasks) < 2 or not all(collide(a.files, b.files) for a, b in combinations(plan.tasks, 2)):
        return plan
    by_id = {task.id: task for task in plan.tasks}
    tasks = [by_id[id] for id in graphlib.TopologicalSorter({t.id: t.needs for t in plan.tasks}).static_order()]
    prompt = "\n\n".join(f"{number}. {task.prompt.strip()}" for number, task in enumerate(tasks, 1))
    files = tuple(dict.fromkeys(path for task in tasks for path in task.files))
    covers = tuple(requirement.id for requirement in plan.requirements)
    return replace(
        plan, tasks=(Task(SOLO, prompt, files, (), covers, plan.goal, any(task.frontend for task in tasks)),)
    )


def _ids(noun: str, items: Iterable[Task | Requirement]) -> list[str]:
    ids = [item.id for item in items]
    for id in ids:
        if not ID.fullmatch(id) or len(id.encode()) > MAX_ID_BYTES:
            raise UsageError(f"The {noun} id {id[:80]!r} must be up to 64 letters, digits, `-`, `_` or `.`.")
        if noun == "task" and RESERVED_ID.fullmatch(id.casefold()):
            raise UsageError(f"The task id '{id}' is one that Swarm uses itself. Choose another.")
    for id, count in Counter(map(str.casefold, ids)).items():
        if count > 1:
            raise UsageError(f"The {noun} id '{id}' is used twice.")
    return ids


def _validate_task(task: Task, tasks: list[str], requirements: list[str], immutable: tuple[str, ...]) -> None:
    if not 0 < len(task.prompt.strip()) <= MAX_PROMPT_CHARACTERS:
        raise UsageError(f"Task '{task.id}' needs a `prompt` of 1 to {MAX_PROMPT_CHARACTERS:,} characters.")
    _require_known(task.needs, tasks, f"Task '{task.id}' needs the unknown task")
    _require_known(task.covers, requirements, f"Task '{task.id}' covers the unknown requirement")
    policy = PathPolicy(immutable, task.files)
    policy.check_patterns()
    for path in task.files:
        _require_inside(path, f"Task '{task.id}'", is_pattern=True)
        if "*" not in path and policy.is_immutable(path):
            raise UsageError(f"Task '{task.id}' would change {path}, which is immutable.")


def _require_known(ids: Iterable[str], known: Collection[str], complaint: str) -> None:
    for id in ids:
        if id not in known:
            close = difflib.get_close_matches(id, known, n=1)
            raise UsageError(f"{complaint} '{id}'." + (f" Did you mean '{close[0]}'?" if close else ""))


def _require_inside(path: str, owner: str, is_pattern: bool) -> None:
    parts = (path.removesuffix("/") if is_pattern else path).split("/")
    check_depth([path])
    if "\0" in path or not {"", ".", "..", ".git"}.isdisjoint(parts) or max(map(len, parts)) > 200:
        raise UsageError(f"{owner} names {path[:200]!r}, which is not a plain path from the repository's root.")
