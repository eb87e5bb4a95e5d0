"""Writing and reading the board. Working on a task is in `claims`, and handing it to a run in `dispatch`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks, events, tasks
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.expiry import expire
from swarm_orchestrator.board.tasks import Task
from swarm_orchestrator.operations.callers import agent_named, require_person
from swarm_orchestrator.store.database import Database

HISTORY_LENGTH = 200
# An oracle can name files outside the sandbox, and it is what the agent's work is held to.
SET_AN_ORACLE = "set a task's oracle"


class Detail(NamedTuple):
    task: Task
    needs: list[Task]
    handoff: asks.Ask | None
    history: list[events.Event]


def add_task(database: Database, caller: str, repository: str, title: str, **fields: Any) -> Task:
    """`fields` holds any of body, type, priority, needs, files, oracle, assignee and source."""
    fields = {name: value for name, value in fields.items() if value is not None}
    if fields.get("oracle"):
        require_person(caller, SET_AN_ORACLE)
    if fields.get("assignee"):
        require_person(caller, "assign a task")
        fields["assignee"] = agent_named(database, fields["assignee"])
    _check_files(fields.get("files"))
    return tasks.add(database, repository, title, caller, **fields)


def edit_task(database: Database, caller: str, task_id: int, **changes: Any) -> Task:
    """`changes` holds any of title, body, type, priority, needs, files and oracle. None leaves one as it is."""
    if changes.get("oracle") is not None:
        require_person(caller, SET_AN_ORACLE)
    if tasks.get(database, task_id).author != caller:
        require_person(caller, "edit a task that another wrote")
    _check_files(changes.get("files"))
    return tasks.edit(database, task_id, caller, **changes)


def assign_task(database: Database, caller: str, task_id: int, assignee: str | None) -> Task:
    """The assignee is told. None opens the task to all again."""
    require_person(caller, "assign a task")
    name = agent_named(database, assignee) if assignee else None
    with database.transaction():
        task = tasks.assign(database, task_id, name, caller)
        if name and name != PERSON:
            text = f"Task {task.id} is yours: {task.title}. Take it with `swarm task claim {task.id}`."
            asks.open_ask(database, "message", caller, text, recipient=name, repository=task.repository, task=task.id)
    return task


def drop_task(database: Database, caller: str, task_id: int) -> Task:
    """It will not be done, and no longer holds up the tasks that need it."""
    require_person(caller, "drop a task")
    if (status := tasks.get(database, task_id).status) not in tasks.UNFINISHED:
        raise UsageError(f"Task {task_id} is {status} already.")
    return tasks.move(database, task_id, "dropped", caller)


def reopen_task(database: Database, caller: str, task_id: int) -> Task:
    require_person(caller, "reopen a task")
    if (status := tasks.get(database, task_id).status) in ("ready", "blocked", "claimed"):
        raise UsageError(f"Task {task_id} is open already: it is {status}.")
    return tasks.move(database, task_id, "open", caller, tip=None, verdict=None, run=None, override=None)


def list_tasks(
    database: Database, repository: str | None, statuses: Sequence[str] = (), type: str | None = None, limit: int = -1
) -> list[Task]:
    """The unfinished ones, unless `statuses` names others. With no repository, those of all."""
    expire(database)
    return tasks.listed(database, repository, statuses or tasks.UNFINISHED, type=type, limit=limit)


def show_task(database: Database, task_id: int) -> Detail:
    expire(database)
    task = tasks.get(database, task_id)
    needs = [tasks.get(database, need) for need in task.needs]
    return Detail(
        task, needs, asks.last_handoff(database, task=task.id), tasks.history(database, task.id, HISTORY_LENGTH)
    )


def _check_files(files: Sequence[str] | None) -> None:
    """Now, because later one bad pattern would stop a plan of all the ready tasks."""
    if any(each.count("{") != each.count("}") for each in files or ()):
        raise UsageError("A pattern of files takes no {a,b}. Write each one out.")
    if files:
        from swarm_orchestrator.controller import plan

        plan.validate(plan.Plan("Check", (plan.Task("files", "Check", tuple(files)),)))
