"""The board."""

from typing import Annotated

from pydantic import Base64Bytes, Field

from swarm_orchestrator.board import leases
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.tasks import Status, Task, Type
from swarm_orchestrator.operations import claims, tasks
from swarm_orchestrator.operations.callers import board_at
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import Done, Folder, Id, Limit, operation

Ids = Annotated[list[Id], Field(max_length=1000)]


def _done(task: Task, what: str) -> Done:
    return Done(f"Task {task.id} {what}.", f"/tasks/{task.id}")


@operation("GET", "/tasks")
def list_tasks(
    database: Database, repository: str | None = None, status: Status | None = None, limit: Limit = 1000
) -> list[Task]:
    """The unfinished tasks, or those of one status."""
    return tasks.list_tasks(database, repository, [status] if status else (), limit=limit)


@operation("POST", "/tasks")
def add_task(
    database: Database,
    repository: Folder,
    title: str,
    body: str | None = None,
    type: Type | None = None,
    priority: int | None = None,
    needs: Ids | None = None,
    files: list[str] | None = None,
    oracle: str | None = None,
) -> Done:
    """Put a task on a repository's board."""
    fields = {"body": body, "type": type, "priority": priority, "needs": needs, "files": files, "oracle": oracle}
    return _done(tasks.add_task(database, PERSON, board_at(repository), title, **fields), "is added")


@operation("POST", "/task-files")
def add_task_from_file(database: Database, repository: Folder, name: str, content: Base64Bytes) -> Done:
    """Make a task of a Markdown or .eml file."""
    from swarm_orchestrator.operations.intake import task_from_file

    return _done(task_from_file(database, PERSON, board_at(repository), name, content), "is added")


@operation("GET", "/tasks/{id}")
def show_task(database: Database, id: Id) -> tasks.Detail:
    """One task, with what it needs, its last handoff and its history."""
    return tasks.show_task(database, id)


@operation("POST", "/tasks/{id}/edit")
def edit_task(
    database: Database,
    id: Id,
    title: str | None = None,
    body: str | None = None,
    type: Type | None = None,
    priority: int | None = None,
    needs: Ids | None = None,
    files: list[str] | None = None,
    oracle: str | None = None,
) -> Done:
    """Change the fields that are given."""
    fields = {"body": body, "type": type, "priority": priority, "needs": needs, "files": files, "oracle": oracle}
    return _done(tasks.edit_task(database, PERSON, id, title=title, **fields), "is saved")


@operation("POST", "/tasks/{id}/assign")
def assign_task(database: Database, id: Id, assignee: str | None = None) -> Done:
    """Keep it for one agent, and tell that agent. With none, anybody may claim it."""
    task = tasks.assign_task(database, PERSON, id, assignee)
    return _done(task, f"is assigned to {task.assignee or 'nobody'}")


@operation("POST", "/tasks/{id}/release")
def release_task(database: Database, id: Id) -> Done:
    """End the claim on it. Its worktree stays as it is."""
    return _done(claims.release_task(database, PERSON, id), "is released")


@operation("POST", "/tasks/{id}/override")
def override_task(database: Database, id: Id, reason: str) -> Done:
    """Call it done without the gates' consent. That is recorded as an override."""
    return _done(claims.override_task(database, PERSON, id, reason), "is done, on your word")


@operation("POST", "/tasks/{id}/drop")
def drop_task(database: Database, id: Id) -> Done:
    """It will not be done."""
    return _done(tasks.drop_task(database, PERSON, id), "is dropped")


@operation("POST", "/tasks/{id}/reopen")
def reopen_task(database: Database, id: Id) -> Done:
    """Put it back among the open tasks."""
    return _done(tasks.reopen_task(database, PERSON, id), "is open again")


@operation("POST", "/dispatch")
def dispatch_tasks(
    database: Database,
    repository: Folder,
    ids: Ids | None = None,
    agent: str | None = None,
    model: str | None = None,
    max_cost: float | None = None,
) -> Done:
    """Hand tasks to a run. With no ids, all that are ready and assigned to nobody."""
    from swarm_orchestrator.operations import dispatch

    flags = {"agent": agent, "model": model, "max_cost": max_cost}
    run = dispatch.dispatch_tasks(database, PERSON, board_at(repository), ids or (), flags)
    return Done("A run has taken it on.", f"/runs/{run}")


@operation("GET", "/leases")
def list_leases(
    database: Database, kind: leases.Kind | None = None, repository: str | None = None
) -> list[leases.Lease]:
    """Who holds which task, worktree, file, port and process."""
    return leases.current(database, kind, repository)
