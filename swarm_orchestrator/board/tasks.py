"""The tasks on the board. Who holds one is a lease, and its history is its events."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import events, leases
from swarm_orchestrator.board.scrubbing import scrubbed
from swarm_orchestrator.store.database import MAX_ID, Database, Schema

SCHEMA = Schema(
    "tasks",
    (
        (
            """CREATE TABLE tasks (id INTEGER PRIMARY KEY AUTOINCREMENT, repository TEXT NOT NULL, title TEXT NOT NULL,
               type TEXT NOT NULL, priority INTEGER NOT NULL, assignee TEXT, source TEXT, author TEXT NOT NULL,
               created REAL NOT NULL, updated REAL NOT NULL, stage TEXT NOT NULL DEFAULT 'open', worktree TEXT,
               branch TEXT, base TEXT, tip TEXT, verdict TEXT, run TEXT, override TEXT, files TEXT NOT NULL,
               oracle TEXT, body TEXT NOT NULL, UNIQUE (repository, source))""",
            "CREATE INDEX tasks_in_order ON tasks (repository, stage, priority)",
            """CREATE TABLE needs (task INTEGER NOT NULL, needed INTEGER NOT NULL, PRIMARY KEY (task, needed))
               WITHOUT ROWID""",
        ),
    ),
)
Type = Literal["task", "feature", "bug", "chore", "docs", "test"]
Status = Literal["claimed", "review", "ready", "blocked", "done", "dropped"]
Stage = Literal["open", "review", "done", "dropped"]
UNFINISHED: tuple[Status, ...] = ("claimed", "review", "ready", "blocked")
TYPES: tuple[Type, ...] = get_args(Type)
STATUSES: tuple[Status, ...] = get_args(Status)
PRIORITIES, USUAL_PRIORITY = range(5), 2
MAX_TITLE, MAX_BODY = 200, 190_000

_FROM = "tasks LEFT JOIN leases ON leases.kind = 'task' AND leases.name = CAST(tasks.id AS TEXT)"
_STATUS = """CASE WHEN holder IS NOT NULL THEN 'claimed' WHEN stage != 'open' THEN stage
    WHEN EXISTS (SELECT 1 FROM needs JOIN tasks AS other ON other.id = needed
                 WHERE needs.task = tasks.id AND other.stage NOT IN ('done', 'dropped')) THEN 'blocked'
    ELSE 'ready' END"""
_NEEDS = "(SELECT json_group_array(needed) FROM needs WHERE needs.task = tasks.id)"


class Task(NamedTuple):
    id: int
    repository: str
    title: str
    body: str
    type: Type
    priority: int
    """0 is the most urgent."""
    status: Status
    needs: tuple[int, ...]
    files: tuple[str, ...]
    """What it may change when it is dispatched. Tasks whose files differ run at once."""
    oracle: str | None
    """A command that must fail before the work and pass after it."""
    assignee: str | None
    holder: str | None
    is_orphan: bool
    source: str | None
    """What it was imported from."""
    author: str
    created: float
    updated: float
    worktree: str | None
    branch: str | None
    base: str | None
    """The commit that its work is judged against."""
    tip: str | None
    """The commit that finished it."""
    verdict: str | None
    run: str | None
    """The run that gave that verdict."""
    override: str | None
    """Why a person called it done without the gates' consent."""


def add(
    database: Database,
    repository: str,
    title: str,
    by: str,
    *,
    body: str = "",
    type: str = "task",
    priority: int = USUAL_PRIORITY,
    needs: Iterable[int] = (),
    files: Sequence[str] = (),
    oracle: str | None = None,
    assignee: str | None = None,
    source: str | None = None,
) -> Task:
    now = time.time()
    fields = _checked(title=title, body=body, type=type, priority=priority, files=files, oracle=oracle)
    fields |= {"repository": repository, "assignee": assignee, "source": scrubbed(source)}
    fields |= {"author": by, "created": now, "updated": now}
    with database.transaction():
        query = f"INSERT INTO tasks ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})"
        task_id = _connection(database).execute(query, tuple(fields.values())).lastrowid or 0
        _set_needs(database, task_id, repository, needs)
        task = get(database, task_id)
        record(database, "task.added", task, by, type=task.type, priority=task.priority, needs=task.needs)
    return task


def edit(database: Database, task_id: int, by: str, **changes: Any) -> Task:
    """`changes` holds any of title, body, type, priority, needs, files and oracle. None leaves one as it is."""
    needs = changes.pop("needs", None)
    fields = _checked(**{name: value for name, value in changes.items() if value is not None})
    with database.transaction():
        before = get(database, task_id)
        if needs is not None:
            _set_needs(database, task_id, before.repository, needs)
        task = update(database, task_id, **fields)
        changed = {name: getattr(task, name) for name in (*fields, "needs")}
        if changed := {name: value for name, value in changed.items() if value != getattr(before, name)}:
            record(database, "task.edited", task, by, changed=changed)
    return task


def assign(database: Database, task_id: int, assignee: str | None, by: str) -> Task:
    """Only its assignee, or a person, can then claim it."""
    with database.transaction():
        task = update(database, task_id, assignee=assignee)
        record(database, "task.assigned", task, by, assignee=assignee)
    return task


def claim(database: Database, task_id: int, holder: str, **data: Any) -> Task:
    """Raises `leases.Held` if it is another's. A person's claim lasts until it is released. `data` is the lease's."""
    with database.transaction():
        task = get(database, task_id)
        if task.status == "blocked":
            waits = ", ".join(str(need) for need in task.needs if get(database, need).status in UNFINISHED)
            raise UsageError(f"Task {task.id} is blocked: it needs {waits} first.")
        if task.status not in UNFINISHED:
            raise UsageError(f"Task {task.id} is {task.status}. A person can `swarm task reopen {task.id}`.")
        if task.assignee and not task.holder and holder not in (task.assignee, events.PERSON):
            raise UsageError(f"Task {task.id} is assigned to {task.assignee}.")
        return hold(database, task, holder, **data)


def hold(database: Database, task: Task, holder: str, **data: Any) -> Task:
    """A claim, whatever the task waits for."""
    seconds = None if holder == events.PERSON else leases.CLAIM_SECONDS
    with database.transaction():
        terms: dict[str, Any] = {"repository": task.repository, "task": task.id, "seconds": seconds}
        leases.acquire(database, "task", task.id, holder, data=data, **terms)
        if task.worktree:
            leases.acquire(database, "worktree", task.worktree, holder, **terms)
        if task.holder != holder:
            record(database, "task.claimed", task, holder)
        return update(database, task.id, stage="open")


def release(database: Database, task_id: int, by: str) -> Task:
    """Its worktree stays as it is, for whoever claims it next."""
    with database.transaction():
        task = get(database, task_id)
        if task.holder:
            _let_go(database, task, by)
            record(database, "task.released", task, by, holder=task.holder)
        return update(database, task_id)


def move(database: Database, task_id: int, stage: Stage, by: str, **outcome: str | None) -> Task:
    """Ends any claim. `outcome` holds any of branch, base, tip, verdict, run and override."""
    outcome = scrubbed(outcome)
    with database.transaction():
        task = get(database, task_id)
        _let_go(database, task, by)
        record(database, "task.reopened" if stage == "open" else f"task.{stage}", task, by, **outcome)
        return update(database, task_id, stage=stage, **outcome)


def update(database: Database, task_id: int, **columns: Any) -> Task:
    """Records no event."""
    get(database, task_id)
    columns["updated"] = time.time()
    query = f"UPDATE tasks SET {', '.join(f'{column} = ?' for column in columns)} WHERE id = ?"
    _connection(database).execute(query, (*columns.values(), task_id))
    return get(database, task_id)


def record(database: Database, event: str, task: Task, by: str, **facts: object) -> None:
    events.record(database, event, {"title": task.title, **facts}, actor=by, repository=task.repository, task=task.id)


def get(database: Database, task_id: int) -> Task:
    found = _select(database, "tasks.id = ?", task_id) if abs(task_id) <= MAX_ID else []
    if not found:
        raise UsageError(f"There is no task {task_id}. `swarm task list` shows them.")
    return found[0]


def history(database: Database, task_id: int, limit: int) -> list[events.Event]:
    """What was done to the task, and not every tool call that was made for it. Oldest first."""
    query = """SELECT * FROM events INDEXED BY events_by_task WHERE task = ?
               AND (kind LIKE 'task.%' OR kind IN ('ask.opened', 'ask.answered', 'lease.expired', 'lease.orphaned'))
               AND (kind NOT LIKE 'lease.%' OR json_extract(data, '$.kind') = 'task') ORDER BY id DESC LIMIT ?"""
    return [events.event_from(row) for row in database.using(events.SCHEMA).execute(query, (task_id, limit))][::-1]


def from_source(database: Database, repository: str, source: str) -> Task | None:
    return next(iter(_select(database, "tasks.repository = ? AND source = ?", repository, scrubbed(source))), None)


def held_by(database: Database, holder: str) -> list[Task]:
    return [get(database, int(each.name)) for each in leases.held_by(database, holder) if each.kind == "task"]


def listed(
    database: Database,
    repository: str | None = None,
    statuses: Sequence[str] = UNFINISHED,
    *,
    type: str | None = None,
    open_to: str | None = None,
    limit: int = -1,
) -> list[Task]:
    """By status, then the most urgent and oldest first; finished ones newest first. `open_to` heeds assignees."""
    only = {"tasks.repository = ?": repository, "type = ?": type, "(assignee IS NULL OR assignee = ?)": open_to}
    given = {clause: value for clause, value in only.items() if value is not None}
    found: list[Task] = []
    for status in statuses:
        _require_one_of("status", status, STATUSES)
        stage = "open" if status in ("claimed", "ready", "blocked") else status
        where = " AND ".join(["stage = ?", f"{_STATUS} = ?", *given])
        order = "priority, tasks.id" if status in UNFINISHED else "updated DESC"
        room = limit - len(found) if limit >= 0 else limit
        found += _select(database, f"{where} ORDER BY {order} LIMIT ?", stage, status, *given.values(), room)
    return found


def counts(database: Database, repository: str | None = None) -> dict[str, int]:
    query = f"SELECT {_STATUS}, count(*) FROM {_FROM} WHERE tasks.repository = coalesce(?, tasks.repository) GROUP BY 1"
    return dict.fromkeys(STATUSES, 0) | dict(_connection(database).execute(query, (repository,)).fetchall())


def repositories(database: Database) -> list[str]:
    return [row[0] for row in _connection(database).execute("SELECT DISTINCT repository FROM tasks ORDER BY 1")]


def _let_go(database: Database, task: Task, by: str) -> None:
    for lease in leases.held_by(database, task.holder or ""):
        if lease.task == task.id and lease.kind in ("task", "worktree", "file"):
            leases.release(database, lease, by)


def _set_needs(database: Database, task_id: int, repository: str, needs: Iterable[int]) -> None:
    connection = _connection(database)
    connection.execute("DELETE FROM needs WHERE task = ?", (task_id,))
    for need in dict.fromkeys(needs):
        if get(database, need).repository != repository:
            raise UsageError(f"Task {need} belongs to another repository.")
        if need == task_id:
            raise UsageError(f"Task {task_id} cannot need itself.")
        cycle = """WITH RECURSIVE above (id) AS (VALUES (?) UNION SELECT needed FROM needs JOIN above ON task = id)
                   SELECT 1 FROM above WHERE id = ?"""
        if connection.execute(cycle, (need, task_id)).fetchone():
            raise UsageError(f"That would make a cycle: task {need} already waits for task {task_id}.")
        connection.execute("INSERT INTO needs VALUES (?, ?)", (task_id, need))


def _checked(**fields: Any) -> dict[str, Any]:
    """The columns for what a caller may write."""
    if "title" in fields:
        fields["title"] = " ".join(fields["title"].split())
        if not 0 < len(fields["title"]) <= MAX_TITLE:
            raise UsageError(f"A task's title has 1 to {MAX_TITLE} characters. Put the rest in its body.")
    if len(fields.get("body", "")) > MAX_BODY:
        raise UsageError(f"A task's body has at most {MAX_BODY:,} characters.")
    _require_one_of("type", fields.get("type", "task"), TYPES)
    _require_one_of("priority", fields.get("priority", USUAL_PRIORITY), PRIORITIES)
    for name in fields:
        _require_one_of("field", name, ("title", "body", "type", "priority", "files", "oracle"))
    fields = scrubbed(fields)
    if "oracle" in fields:
        fields["oracle"] = fields["oracle"] or None
    return fields | ({"files": json.dumps(list(fields["files"]))} if "files" in fields else {})


def _require_one_of(noun: str, value: object, allowed: Sequence[object]) -> None:
    if value not in allowed:
        raise UsageError(f"A task's {noun} is one of {', '.join(map(str, allowed))}, not {value!r}.")


def _connection(database: Database) -> sqlite3.Connection:
    database.using(leases.SCHEMA)
    return database.using(SCHEMA)


def _select(database: Database, where: str, *values: object) -> list[Task]:
    query = f"SELECT tasks.*, holder, is_orphan, {_STATUS} AS status, {_NEEDS} AS needs FROM {_FROM} WHERE {where}"
    return [_task_from(row) for row in _connection(database).execute(query, values)]


def _task_from(row: sqlite3.Row) -> Task:
    lists: dict[str, Any] = {name: tuple(json.loads(row[name])) for name in ("needs", "files")}
    return Task._make(row[name] for name in Task._fields)._replace(is_orphan=bool(row["is_orphan"]), **lists)
