"""What the workers of a goal are told about it: their part, what came before, and what went wrong."""

from collections.abc import Iterable, Sequence

from swarm_orchestrator.controller.checks import PREFIX
from swarm_orchestrator.controller.decisions import NOT_A_TEST, NOT_REPRODUCED, NOT_RUN
from swarm_orchestrator.controller.history import assessment_of
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.plan import Plan, Task
from swarm_orchestrator.controller.reviews import objections_to
from swarm_orchestrator.controller.state import GOAL, Judgement, State, TaskState
from swarm_orchestrator.workers.briefing import objections
from swarm_verify import Assessment, Event

MAX_INTENTS, MAX_INTENT_CHARACTERS = 8, 2000
CHECK_OUTPUT_LINES = 25
DISPUTE = "You cannot see or change a check. If one contradicts its requirement, finish as blocked and say why."
ANSWER = (
    "Mend what is right in that, then finish as done, with a summary of only what you changed. If the objection is "
    "wrong, change nothing, and finish as blocked with your reason: a person will decide."
)
WHERE = "Put tests where the project's test command finds them, in an existing file if need be, and finish again."
SHORTFALLS = {
    NOT_REPRODUCED: f"No new test fails, so the bug is not shown. Make one fail because of it. {WHERE}",
    NOT_A_TEST: f"Your change has to be tests alone. Undo your edits to other code. {WHERE}",
    NOT_RUN: f"The project's suite ran no new test, so yours show nothing. {WHERE}",
}
ONLY_THE_NEW = "Only your new test may fail, and nothing else may be refused."
AS_TOML = """\
You have no `submit` tool. Print the plan, and nothing else, as TOML:

goal = "..."
[[task]]
id = "storage"
title = "Store pages"
prompt = "..."
files = ["app/storage.py", "tests/test_storage.py"]
needs = []
covers = ["pages"]
[[requirement]]
id = "pages"
text = "..."
check = "python -m pytest -q checks/test_pages.py"
[requirement.files]
"checks/test_pages.py" = "..."\
"""


def outputs_of(steps: Iterable[Task], notes: Notes) -> list[str]:
    return [
        f"From the step '{each.id}':\n{notes.outputs[each.id].strip()}" for each in steps if each.id in notes.outputs
    ]


def for_step(plan: Plan, step: Task, notes: Notes) -> list[str]:
    own = [f"Your part:\n{step.prompt.strip()}"] * (step.prompt != plan.goal)
    return [f"Request:\n{plan.goal}", *outputs_of(plan.before(step), notes), *own]


def for_adviser(plan: Plan, task: Task, notes: Notes) -> list[str]:
    own = f"An engineer is doing this task:\n{task.prompt.strip()}"
    return [f"Request:\n{plan.goal}", *outputs_of(plan.before(task), notes), own]


def for_reviewer(plan: Plan, notes: Notes, state: State, id: str) -> list[str]:
    """Of a task, or of the whole."""
    own, task = plan.task(id), state.tasks.get(id)
    parts = [f"Request:\n{plan.goal}", *outputs_of(plan.before(own) if own else plan.tasks, notes)]
    if own and own.prompt != plan.goal:
        has_company = any(each.manner.kind == "change" and each is not own for each in plan.tasks)
        parts.append(f"This change's task{', while others do the rest' * has_company}:\n{own.prompt.strip()}")
    if task and task.proposal:
        return [*parts, f"Its author says:\n{notes.summary(task.proposal.rounds)}"]
    done = (each.proposal for each in state.tasks.values() if each.outcome == "landed" and each.proposal)
    return [*parts, *(f"An author says:\n{_cut(notes.summary(each.rounds))}" for each in list(done)[-MAX_INTENTS:])]


def for_answering(events: Sequence[Event], id: str) -> str:
    return "\n\n".join(["The gates passed the change, and then it was reviewed.", *objections_to(events, id), ANSWER])


def for_revision(notes: Notes, state: State, events: Sequence[Event]) -> str:
    plan = notes.plans[state.plans - 1]
    reasons = {event["task"]: event["message"] for event in events if event["type"] == "task.ended"}
    lines = ["Work on this goal has begun, and has come to a stop. The files that you read hold what has landed."]
    for task in plan.tasks:
        progress = state.tasks[task.id]
        said = "".join(f"\n  Its worker said: {each.ending.summary}" for each in notes.rounds_of(task.id)[-1:])
        lines.append(f"- {task.id} ({progress.outcome or 'not started'}): {_cut(task.prompt)}{said}")
        lines += [f"  {reasons[task.id]}"] if task.id in reasons else []
    lines.append("These requirements and their checks are fixed:")
    lines += [f"- {each.id}: {each.text}" for each in plan.requirements]
    lines.append(
        "Hand in tasks for all that is left, with no requirements. They replace every task that has not landed, may "
        "need those that have, and take new ids. If only a person can clear the way, finish as blocked."
    )
    return "\n".join(lines)


def for_task(plan: Plan, notes: Notes, state: State, task: TaskState, events: Sequence[Event]) -> str:
    """The first message of a task's worker, or of its repair's."""
    by_id = {each.id: each for each in plan.tasks}
    if task.id not in by_id:
        parts = [_goal_repair(plan, task, events), *outputs_of(plan.tasks, notes)]
        parts.append(_intents("The work so far", plan.tasks, notes, state))
    else:
        own, writers = by_id[task.id], [each for each in plan.tasks if each.manner.kind == "change"]
        parts = [f"Task:\n{own.prompt.strip()}"]
        if not own.prompt.strip().startswith(plan.goal.strip()):
            others = " Others are doing its other tasks, so do only yours." * (len(writers) > 1)
            parts.append(f"It is part of this goal.{others}\n{plan.goal.strip()}")
        parts += outputs_of(plan.before(own), notes) if notes.outputs else []
        served = [f"- {each.text}" for each in plan.requirements if own in plan.covering(each)]
        parts += ["\n".join(["Checks will test these requirements when the goal is complete:", *served])] * bool(served)
        seen = [by_id[id] for id in own.needs if task.repairs or id != own.manner.blind_to]
        parts.append(_intents("Already done, and in your files", seen, notes, state))
        if task.repairs and task.mends:
            parts.append(_repair(plan, notes, state, task, task.mends, events))
    parts += [f"Declared for you already: {', '.join(task.files)}"] * bool(task.files)
    return "\n\n".join(filter(None, parts))


def failed_checks(plan: Plan, assessment: Assessment) -> list[str]:
    texts = {PREFIX + each.id: each.text for each in plan.requirements}
    lines = [
        "\n    ".join([f"- Not met: {texts[each.gate]}", *(each.detail or "").splitlines()[-CHECK_OUTPUT_LINES:]])
        for each in assessment.findings
        if each.kind == "oracle-rejects" and each.gate in texts
    ]
    return lines + [DISPUTE] * bool(lines)


def _goal_repair(plan: Plan, task: TaskState, events: Sequence[Event]) -> str:
    assert task.mends and task.mends.candidate
    if task.mends.verdict != "refused":
        return f"Task:\nThe work for this goal is in your files.\n{plan.goal}\n\n{for_answering(events, GOAL)}"
    assessment = assessment_of(events, task.mends.candidate)
    lines = ["Task:", "Every task of this goal has landed, but the whole falls short. Put it right."]
    return "\n".join([*lines, *objections(assessment), *failed_checks(plan, assessment), "", f"Goal:\n{plan.goal}"])


def _repair(plan: Plan, notes: Notes, state: State, task: TaskState, cause: Judgement, events: Sequence[Event]) -> str:
    lines = [f"This is a repair. The task was done once, and its worker said:\n{notes.summary(task.inherited)}\n"]
    if cause.candidate is None:
        lines.append("Other work landed meanwhile. Your files hold both, and these conflict (see the <<<<<<< markers):")
        lines += [f"- {path}" for path in cause.paths]
    else:
        lines.append("Other work landed meanwhile. Your files hold both, merged cleanly. Either may be at fault:")
        lines += objections(assessment_of(events, cause.candidate))
    created = [each for each in events if each["type"] == "repair.created" and each["task"] == task.id]
    others = [each for each in plan.tasks if each.id in created[-1]["against"]]
    lines += ["", _intents("The other work", others, notes, state), "Keep what both sides meant to do."]
    if task.manner.blind_to:
        lines.append("These tests were written without sight of the code. The specification says which is wrong.")
    return "\n".join(lines)


def _intents(heading: str, tasks: Iterable[Task], notes: Notes, state: State) -> str:
    lines = []
    for task in [each for each in tasks if each.manner.kind == "change"][-MAX_INTENTS:]:
        proposal = state.tasks[task.id].proposal
        summary = notes.summary(proposal.rounds) if proposal else ""
        lines.append(f"- {task.id}: {_cut(task.prompt)}" + f"\n  Its worker said: {_cut(summary)}" * bool(summary))
    return "\n".join([f"{heading}:", *lines]) if lines else ""


def _cut(text: str) -> str:
    text = text.strip().replace("\n", "\n  ")
    return text[:MAX_INTENT_CHARACTERS] + "..." * (len(text) > MAX_INTENT_CHARACTERS)
