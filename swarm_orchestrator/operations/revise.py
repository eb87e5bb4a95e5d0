"""Going on with a run that has ended, on the user's feedback. The verdict is again on the whole change."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.controller.landing import subject_of
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.plan import SOLO, Plan, Task
from swarm_orchestrator.controller.workflow import revised
from swarm_orchestrator.operations.job import Job, Sequel
from swarm_orchestrator.operations.run import RunRequest, Subject
from swarm_orchestrator.operations.run_directory import RESUMABLE_MODES
from swarm_orchestrator.operations.runs import RunInfo
from swarm_orchestrator.operations.work import Options, checked, new_sitting, overridden, repository_of
from swarm_orchestrator.reports.result import Result
from swarm_orchestrator.system.repository import Repository
from swarm_orchestrator.workers.briefing import MAX_FINDINGS

SETTLED = ("landed", "replaced", "done", "skipped")


def revise(request: RunRequest, info: RunInfo, feedback: str) -> Result:
    feedback, order, id = checked("feedback", feedback), info.order, info.directory.id
    if order.mode not in RESUMABLE_MODES:
        raise UsageError(f"Run {id} had no worker, so there is nothing to revise.")
    if info.outcome is None or info.status in ("running", "resumable"):
        raise UsageError(f'Run {id} has not ended. To steer it: swarm resume {id} --message "..."')
    earlier, result = Job.from_stored(order.details["job"]), info.outcome.document
    repository, settings = repository_of(order), Settings.model_validate(order.details["settings"])
    if result["base"] != order.base and repository.git.optional("cat-file", "-e", result["base"]) is None:
        raise UsageError(f"Run {id} started from uncommitted work and made no branch. Give the task again.")
    subject = Subject(repository, repository.resolve(result["base"]), overridden(settings, request.flags))
    sequel = _sequel(info, earlier, repository)

    said = [result["summary"], *(f"{each['id']}: {each['summary']}" for each in result["tasks"] if each["summary"])]
    findings = [_told(each) for each in result["findings"] if each["severity"] != "gap"][:MAX_FINDINGS]
    prompt = "\n\n".join(
        [
            f"Revise the change that is in your files, as the user asks:\n{feedback}",
            "\n".join([f"As it stands, it is {result['verdict']}.", *filter(None, said), *findings]),
        ]
    )
    notes = Notes(info.directory.private) if info.directory.private.exists() else None
    plan = Plan(earlier.goal, ()) if earlier.is_one_task else _plan_of(info, earlier, notes)
    # The verdict will be on the whole goal, so what is left of it is part of this task.
    settled = {each["id"] for each in result["tasks"] if each["status"] in SETTLED}
    undone = [each for each in plan.tasks if each.id not in settled and each.manner.kind in ("change", "each")]
    left = list(dict.fromkeys(f"- {each.prompt.strip()}" for each in undone))
    prompt += "\n".join(["\n\nThese parts of the goal are still to do as well:", *left]) * bool(left)
    files = ("**",) if subject.settings.agent else _changed(repository, subject.base, sequel)
    task = Task(SOLO, prompt, files, title=subject_of(feedback))
    job = replace(earlier, plan=revised(plan, task, settled, notes.outputs if notes else {}), sequel=sequel)
    with new_sitting(request, subject, job, Options(), title=feedback) as sitting:
        return sitting.conduct()


def _told(finding: dict[str, Any]) -> str:
    """An objection's message only points to the reviewer's words."""
    words = f"\n{finding['detail']}" if finding["kind"] == "objection" else ""
    return f"- {finding['message']}{words}"


def _sequel(info: RunInfo, earlier: Job, repository: Repository) -> Sequel:
    assert info.outcome
    result, talk = info.outcome.document, info.directory.private / "conversations" / f"{SOLO}.jsonl"
    sequel = replace(earlier.sequel, revises=info.directory.id, conversation=str(talk) if talk.exists() else None)
    if result["branch"]:
        return replace(sequel, branch=result["branch"], tip=repository.resolve(result["branch"]), patch=None)
    if result["work"] and not Path(result["work"]).exists():
        raise UsageError(f"The change of run {info.directory.id} was cleared away by `swarm runs gc`.")
    return replace(sequel, patch=result["work"])


def _changed(repository: Repository, base: str, sequel: Sequel) -> tuple[str, ...]:
    if sequel.patch:
        rows = repository.git.records("apply", "--numstat", "-z", sequel.patch)
        return ("**",) if any(row.endswith("\t") for row in rows) else tuple(row.split("\t", 2)[2] for row in rows)
    return tuple(repository.git.records("diff-tree", "-r", "-z", "--name-only", base, sequel.tip or base))


def _plan_of(info: RunInfo, earlier: Job, notes: Notes | None) -> Plan:
    plans = notes.plans if notes else {}
    plan = plans[max(plans)] if plans else earlier.plan
    if plan is None or (not plans and any(step.manner.kind == "each" for step in plan.tasks)):
        raise UsageError(f"Run {info.directory.id} has no plan, or it was cleared away. Start the goal again.")
    return plan
