"""A workflow is a plan with blanks: the request, and the tasks that its planner has yet to make."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.controller.landing import subject_of
from swarm_orchestrator.controller.plan import Manner, Plan, Task

INPUT = "your-change"
SPECIFIES, PLANNER = "product", "planner"
# Shared folders, so that testers run side by side. A model declares any other place itself.
TEST_FOLDERS = ("tests/**", "test/**")


@dataclass(frozen=True)
class Workflow:
    name: str
    description: str
    steps: tuple[Task, ...]
    """One whose prompt is empty gets the request."""
    reviewers: tuple[str, ...] = ()
    """Of the whole change."""
    rounds: int = 1
    takes_input: bool = False
    opens_a_pull_request: bool = False

    @property
    def needs_a_request(self) -> bool:
        return not self.takes_input and any(not step.prompt for step in self.steps if _is_for_a_worker(step))

    def plan(self, request: str) -> Plan:
        steps = [replace(step, prompt=step.prompt or request) for step in self.steps]
        if self.takes_input:
            first = Task(INPUT, request, manner=Manner("input"))
            steps = [first, *(replace(step, needs=step.needs or (INPUT,)) for step in steps)]
        return Plan(request, tuple(steps))


def _is_for_a_worker(step: Task) -> bool:
    return step.manner.kind in ("change", "reader", "planner", "each") and step.manner.given is None


def has_workers(plan: Plan) -> bool:
    return any(map(_is_for_a_worker, plan.tasks))


def with_specification(workflow: Plan, text: str) -> Plan:
    """The user's document stands for what the product role would have written."""
    if not any(step.manner.role == SPECIFIES for step in workflow.tasks):
        raise UsageError(f"This workflow has no {SPECIFIES} step for --plan to stand in for. Give the file with -f.")
    return _settled(workflow, {step.id: text for step in workflow.tasks if step.manner.role == SPECIFIES})


def with_plan(workflow: Plan, plan: Plan) -> Plan:
    """The user's plan stands for the specification and for the planner's tasks."""
    if not any(step.manner.kind == "planner" for step in workflow.tasks):
        raise UsageError("This workflow has no planner for --plan to stand in for. Use `swarm parallel --plan`.")
    given = {step.id: "" for step in workflow.tasks if step.manner.role == SPECIFIES}
    given |= {step.id: outline(plan) for step in workflow.tasks if step.manner.kind == "planner"}
    return expanded(_settled(workflow, given), plan)


def _settled(workflow: Plan, given: dict[str, str]) -> Plan:
    steps = (replace(s, manner=replace(s.manner, given=given.get(s.id, s.manner.given))) for s in workflow.tasks)
    return replace(workflow, tasks=tuple(steps))


def expanded(workflow: Plan, plan: Plan) -> Plan:
    """With the plan's tasks in the place that was held for them."""
    place = next(step for step in workflow.tasks if step.manner.kind == "each")
    tasks = [each for task in plan.tasks for each in _staffed(task, place, workflow.goal)]
    steps: list[Task] = []
    for step in workflow.tasks:
        needs = [id for need in step.needs for id in ([task.id for task in tasks] if need == place.id else [need])]
        steps += tasks if step is place else [replace(step, needs=tuple(needs))]
    is_skipped = not any(task.frontend for task in plan.tasks)
    skipped = {step.id: "" for step in steps if step.manner.only_for_frontend and is_skipped}
    return _settled(Plan(workflow.goal, tuple(steps), plan.requirements), skipped)


def _staffed(task: Task, place: Task, request: str) -> Iterator[Task]:
    prompt = task.prompt.strip() + f"\n\n{place.prompt.strip()}" * (place.prompt != request)
    manner = replace(place.manner, kind="change", tester=None)
    yield replace(task, prompt=prompt, needs=(*place.needs, *task.needs), manner=manner)
    if place.manner.tester:
        title = subject_of(task.title or task.prompt)
        prompt = f"Write tests for this task, which an engineer has done:\n{task.prompt.strip()}"
        manner = Manner(role=place.manner.tester, retries=manner.retries, asks=manner.asks, blind_to=task.id)
        id = f"{task.id}-{place.manner.tester}"
        yield Task(
            id,
            prompt,
            TEST_FOLDERS,
            (task.id, *task.needs),
            title=f"Test from the specification: {title}",
            manner=manner,
        )


def revised(workflow: Plan, revision: Task, finished: Collection[str], outputs: Mapping[str, str]) -> Plan:
    """One task stands for the agents that wrote. The steps that followed a change, and every gate, follow this one."""

    def is_later(step: Task) -> bool:
        follows = any(_writes(each) for each in workflow.before(step))
        return follows or step.manner.kind == "gate" or (step.manner.kind == "command" and step.id not in finished)

    steps = [step for step in workflow.tasks if step.manner.kind in ("reader", "human", "command", "gate")]
    later = [step for step in steps if is_later(step)]
    earlier = [step for step in steps if step not in later and step.manner.kind != "command"]

    def among(group: list[Task], step: Task) -> tuple[str, ...]:
        return tuple(each.id for each in workflow.before(step) if each in group)

    reviewed = [step.manner for step in workflow.tasks if _writes(step) and step.manner.reviewers]
    reviewers = tuple(dict.fromkeys(role for manner in reviewed for role in manner.reviewers))
    manner = Manner(reviewers=reviewers, rounds=max((manner.rounds for manner in reviewed), default=1))
    tasks = (
        *(replace(step, needs=among(earlier, step)) for step in earlier),
        replace(revision, needs=tuple(step.id for step in earlier), manner=manner),
        *(replace(step, needs=(revision.id, *among(later, step))) for step in later),
    )
    given = {step.id: outputs.get(step.id, step.manner.given or "") for step in earlier if step.id in finished}
    return _settled(replace(workflow, tasks=tasks), given)


def _writes(step: Task) -> bool:
    return step.manner.kind in ("change", "each", "input") or (step.manner.kind == "command" and bool(step.files))


def outline(plan: Plan) -> str:
    """What later steps are told of the plan. A check stays unseen."""
    lines = ["The tasks:"]
    for task in plan.tasks:
        facts = [", ".join(task.files), *["front end"] * task.frontend, *(f"after {need}" for need in task.needs)]
        lines.append(f"- {task.id}: {subject_of(task.title or task.prompt)} ({'; '.join(filter(None, facts))})")
    return "\n".join(lines)
