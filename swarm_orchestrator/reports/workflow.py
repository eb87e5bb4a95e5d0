"""A workflow's graph before it runs, in words."""

from collections.abc import Iterator
from typing import Any

from swarm_orchestrator.controller.plan import Plan, Task
from swarm_orchestrator.controller.workflow import Workflow
from swarm_orchestrator.reports.graph import waves_by

KINDS = {"command": "command", "gate": "gate", "human": "human", "input": "input"}


def title_of(step: Task) -> str:
    manner = step.manner
    if manner.kind in ("reader", "planner"):
        return f"The {manner.role} role"
    if manner.kind == "gate":
        return "Judge the whole change" + f", with {manner.command}" * bool(manner.command)
    if manner.kind == "each":
        return "The planner's tasks"
    return step.title or (f"Run {manner.command}" if manner.command else step.prompt)


def _described(step: Task) -> str:
    manner = step.manner
    if manner.given is not None:
        return "given by --plan" if manner.given else "skipped"
    first = {
        "each": f"{manner.role}, for each task",
        "command": f"$ {manner.command}",
        "gate": "the gates, with repairs" if manner.retries != 0 else "the gates",
        "human": f"{'approve' if manner.is_approval else 'answer'}: {step.prompt.strip().splitlines()[0]}",
        "input": "your working tree",
    }.get(manner.kind, manner.role)
    facts = {
        f"and $ {manner.command}": manner.kind == "gate" and manner.command,
        f"by {manner.model}": manner.model,
        "must add a failing test": manner.expects_failure,
        f"may ask {manner.asks}": manner.asks,
        f"reviewed by {', '.join(manner.reviewers)} (up to {manner.rounds} round(s))": manner.reviewers,
        f"tested by {manner.tester}": manner.tester,
        "only with front-end tasks": manner.only_for_frontend,
    }
    return "; ".join([first, *(fact for fact, holds in facts.items() if holds)])


def workflow_lines(workflow: Workflow, plan: Plan, review_model: str | None = None) -> Iterator[tuple[str, str]]:
    yield f"{workflow.name}: {workflow.description}".rstrip(": "), "bold"
    waves, width = waves_by({step.id: step.needs for step in plan.tasks}), max(len(step.id) for step in plan.tasks)
    for step in sorted(plan.tasks, key=lambda step: waves[step.id]):
        yield f"  wave {waves[step.id] + 1:<3}{step.id:<{width}}  {' '.join(_described(step).split())}", ""
    if workflow.reviewers or review_model:
        by = ", ".join(workflow.reviewers or ["reviewer"]) + f" ({review_model})" * bool(review_model)
        yield f"  Once the gates pass, the whole change is reviewed by {by}.", "dim"
    if workflow.opens_a_pull_request:
        yield "  Then the branch is pushed, and a pull request opened.", "dim"


def workflow_document(workflow: Workflow, plan: Plan) -> dict[str, Any]:
    waves = waves_by({step.id: step.needs for step in plan.tasks})
    steps = [
        {"id": step.id, "kind": KINDS.get(step.manner.kind, "agent"), "needs": step.needs}
        | {"wave": waves[step.id] + 1, "does": _described(step)}
        for step in plan.tasks
    ]
    own = {"name": workflow.name, "description": workflow.description, "reviewers": workflow.reviewers}
    return {"schema": "swarm.workflow/1", **own, "pullRequest": workflow.opens_a_pull_request, "steps": steps}
