"""Handing tasks from the board to the controller, as one plan."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks, leases, tasks
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.expiry import expire, process_facts
from swarm_orchestrator.board.runs import actor, step_for
from swarm_orchestrator.board.tasks import Task
from swarm_orchestrator.controller import plan
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.transitions import apply
from swarm_orchestrator.operations import run_controls, work
from swarm_orchestrator.operations.callers import board_at, calling, require_person
from swarm_orchestrator.operations.run import RunRequest
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.task_checkouts import base_for
from swarm_orchestrator.reports.result import Result
from swarm_orchestrator.store.database import Database, database_file, open_database
from swarm_orchestrator.system.repository import Repository
from swarm_verify import Event

MAX_NAMED = 5


def run_tasks(request: RunRequest, task_ids: Sequence[int], options: work.Options) -> Result:
    """With no ids, all that are ready and assigned to nobody. A named task may need others that are named."""
    repository = Repository.discover(request.workspace)
    with open_database() as database:
        chosen = _chosen(database, calling(database), board_at(request.workspace), task_ids)
        wanted = _plan(database, chosen)
        base = base_for(database, repository, request.base, chosen)
    if options.include_dirty and base != repository.resolve(request.base):
        raise UsageError(
            "--include-dirty starts from your files, which lack work that these tasks need. Merge that first."
        )
    request = replace(request, base=base)
    return _holding([each.id for each in chosen], request, lambda request: work.run_goal(request, wanted, options))


def resume(request: RunRequest, directory: RunDirectory, message: str = "") -> Result:
    """Any run. One that was dispatched takes its unfinished tasks back."""
    unfinished = []
    if database_file().exists():
        with open_database() as database:
            expire(database)
            unfinished = [each.id for each in tasks.listed(database) if each.run == directory.id]
    if not unfinished:
        return work.resume(request, directory, message)
    return _holding(unfinished, request, lambda request: work.resume(request, directory, message), directory.id)


def dispatch_tasks(
    database: Database,
    caller: str,
    repository: str,
    task_ids: Sequence[int] = (),
    flags: Mapping[str, Any] | None = None,
) -> str:
    """Starts a run that outlives this process, and returns its id. `flags` are as for `run_controls.start_goal`."""
    require_person(caller, "start a detached run")
    chosen = _chosen(database, caller, repository, task_ids)
    return run_controls.start_tasks(Path(repository), [each.id for each in chosen], flags)


def _chosen(database: Database, caller: str, repository: str, task_ids: Sequence[int]) -> list[Task]:
    expire(database)
    if not task_ids:
        if ready := tasks.listed(database, repository, ["ready"], open_to="", limit=plan.MAX_TASKS):
            return ready
        raise UsageError("No unassigned task is ready here. `swarm task list` shows what each one waits for.")
    chosen = [tasks.get(database, each) for each in dict.fromkeys(task_ids)]
    for task in chosen:
        needs = (tasks.get(database, need) for need in task.needs if need not in task_ids)
        if task.repository != repository:
            raise UsageError(f"Task {task.id} belongs to {task.repository}. Dispatch it there.")
        if task.status not in ("ready", "blocked"):
            raise UsageError(f"Task {task.id} cannot be dispatched: its status is {task.status}.")
        if waits := [str(each.id) for each in needs if each.status in tasks.UNFINISHED]:
            raise UsageError(f"Task {task.id} is blocked: it needs {', '.join(waits)}. Dispatch them with it.")
        if task.assignee not in (None, caller) and caller != PERSON:
            raise UsageError(f"Task {task.id} is assigned to {task.assignee}.")
    return chosen


def _plan(database: Database, chosen: Sequence[Task]) -> plan.Plan:
    ids, steps = {each.id for each in chosen}, []
    for task in chosen:
        handoff = asks.last_handoff(database, task=task.id)
        note = f"A note from an earlier attempt, whose changes you do not have:\n{handoff.text}" if handoff else ""
        prompt = "\n\n".join(filter(None, [task.title, task.body, note]))[: plan.MAX_PROMPT_CHARACTERS]
        needs = tuple(step_for(need) for need in task.needs if need in ids)
        covers = (step_for(task.id),) * bool(task.oracle)
        steps.append(plan.Task(step_for(task.id), prompt, task.files, needs, covers, task.title))
    requirements = (plan.Requirement(step_for(each.id), each.title, each.oracle) for each in chosen if each.oracle)
    more = f" and {len(chosen) - MAX_NAMED} more" * (len(chosen) > MAX_NAMED)
    goal = chosen[0].title if len(chosen) == 1 else f"Tasks {', '.join(str(t.id) for t in chosen[:MAX_NAMED])}{more}"
    return plan.Plan(goal, tuple(steps), tuple(requirements))


def _holding(
    task_ids: Sequence[int], request: RunRequest, conduct: Callable[[RunRequest], Result], run: str | None = None
) -> Result:
    """The run holds the tasks from before its first worker starts, for as long as its process lives."""

    def hold(event: Event) -> None:
        nonlocal run
        if event["type"] in ("run.started", "run.resumed") and not event.get("replayed"):
            run = run or event["run"]
            with open_database() as database, database.transaction():
                for task in (tasks.get(database, each) for each in task_ids):
                    if task.status not in tasks.UNFINISHED:
                        raise UsageError(f"Task {task.id} has just become {task.status}. Run this again.")
                    # A run works in a clone of its own.
                    tasks.hold(database, task._replace(worktree=None), actor(run), **process_facts(os.getpid()))
                    tasks.update(database, task.id, run=run, verdict=None)

    result = None
    try:
        result = conduct(replace(request, listeners=[hold, *request.listeners]))
        return result
    finally:
        if run:
            with open_database() as database, database.transaction():
                if result:
                    _mark_landed(database, result)
                for lease in leases.held_by(database, actor(run)):
                    if lease.kind == "task":
                        tasks.release(database, int(lease.name), lease.holder)


def _mark_landed(database: Database, result: Result) -> None:
    """Done takes the task's own verdict, its oracle if it has one, and a whole branch that is judged and unopposed."""
    if not result.goal or not result.branch:
        return
    holder, whole = actor(result.run), result.assessment.verdict
    state = reduce(apply, result.events, State(result.base))
    reports = {each.id: each for each in result.goal.tasks}
    own = {id: task.judgement for id, task in state.tasks.items() if task.outcome == "landed" and task.judgement}
    # What a task's own judgement found already counts against that task alone.
    explained = {kind for judgement in own.values() for kind in judgement.kinds}
    is_objected_to = any(
        each.severity != "gap" and not each.gate.startswith("task:") and each.kind not in explained
        for each in result.assessment.findings
    )
    # A run that stops early judges no whole, and one that leaves a task out reviews none.
    is_judged = state.goal is not None and state.goal_at == state.head
    needs_a_review = any(each["type"] == "review.required" for each in result.events)
    is_checked = is_judged and state.goal and (not needs_a_review or state.goal_review.tree == state.goal.tree)
    for task in tasks.held_by(database, holder):
        if (id := step_for(task.id)) in own:
            is_met = result.assessment.requirements.get(id, "accepted") == "accepted"
            verdict = whole if is_objected_to or not is_met or not is_checked else own[id].verdict
            stage: tasks.Stage = "done" if verdict == "accepted" and is_met else "review"
            landing = {"branch": result.branch, "tip": reports[id].commit, "run": result.run, "verdict": verdict}
            tasks.move(database, task.id, stage, holder, **landing)
        elif id in reports and (said := "\n".join(filter(None, [reports[id].summary, reports[id].next]))):
            text = f"It did not land ({reports[id].status}). {said}"[: asks.MAX_CHARACTERS]
            asks.open_ask(database, "handoff", holder, text, repository=task.repository, task=task.id)
