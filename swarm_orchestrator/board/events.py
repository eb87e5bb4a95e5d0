"""What happened across runs and agents, in order. The feed, the timeline and the reports all read this."""

import json
import sqlite3
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema(
    "events",
    (
        (
            """CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL,
               actor TEXT, repository TEXT, task INTEGER, data TEXT NOT NULL)""",
            "CREATE INDEX events_by_kind ON events (kind, id)",
            "CREATE INDEX events_by_actor ON events (actor, id)",
            "CREATE INDEX events_by_task ON events (task, id) WHERE task IS NOT NULL",
        ),
        (
            "CREATE INDEX events_by_repository ON events (repository, id)",
            "CREATE INDEX prompts_by_actor ON events (actor, id) WHERE kind = 'agent.prompted'",
        ),
    ),
)
PERSON, WATCHER = "person", "watcher"
PRUNED_AT_ONCE = 10_000


class Event(NamedTuple):
    id: int
    at: float
    kind: str
    """Such as `tool.asked` or `task.claimed`."""
    actor: str | None
    """An agent's name, `run:ID`, `person` or `watcher`."""
    repository: str | None
    """The root of the main worktree, so that all its worktrees count as one repository."""
    task: int | None
    data: dict[str, Any]


def record(
    database: Database,
    kind: str,
    data: Mapping[str, Any],
    *,
    actor: str | None = None,
    repository: str | None = None,
    task: int | None = None,
    at: float | None = None,
) -> int:
    """The caller has scrubbed secrets from `data`."""
    row = (time.time() if at is None else at, kind, actor, repository, task, json.dumps(data))
    return database.using(SCHEMA).execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def newest_id(database: Database) -> int:
    return int(database.using(SCHEMA).execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])


def after(database: Database, event_id: int, limit: int = 1000, **only: str | int | None) -> list[Event]:
    """Those after `event_id`, oldest first. `only` names a kind or its family, an actor, repository or task."""
    return _select(database, "id > ?", event_id, "ASC", limit, only)


def latest(database: Database, limit: int, before: int | None = None, **only: str | int | None) -> list[Event]:
    """The last events, oldest first."""
    return _select(database, "id < ?", before or 2**62, "DESC", limit, only)[::-1]


def forget_before(database: Database, moment: float) -> int:
    """All but the history of tasks and the results of runs. In batches, so that hooks can write in between."""
    query = """DELETE FROM events WHERE id > ? AND id <= ? AND at < ?
               AND kind NOT LIKE 'task.%' AND kind NOT LIKE 'run.%'"""
    connection = database.using(SCHEMA)
    first = connection.execute("SELECT coalesce(min(id), 1) - 1 FROM events").fetchone()[0]
    starts = range(first, newest_id(database), PRUNED_AT_ONCE)
    return sum(connection.execute(query, (start, start + PRUNED_AT_ONCE, moment)).rowcount for start in starts)


def _select(
    database: Database, bound: str, event_id: int, order: str, limit: int, only: Mapping[str, str | int | None]
) -> list[Event]:
    given = {column: only[column] for column in ("kind", "actor", "repository", "task") if only.get(column) is not None}
    where = " AND ".join([bound, *(f"{column} = ?" for column in given)])
    if len(given) > 1:
        # Any other index narrows it down further.
        where = where.replace("repository =", "+repository =")
    if family := only.get("family"):
        # The plus keeps the index out of it, which would have every event of the family sorted.
        where, given = f"{where} AND +kind GLOB ?", given | {"family": f"{family}.*"}
    query = f"SELECT * FROM events WHERE {where} ORDER BY id {order} LIMIT ?"
    return [event_from(row) for row in database.using(SCHEMA).execute(query, (event_id, *given.values(), limit))]


def event_from(row: sqlite3.Row) -> Event:
    return Event._make((*row[:-1], json.loads(row["data"])))


def last_prompt(database: Database, actor: str) -> str:
    query = """SELECT * FROM events INDEXED BY prompts_by_actor WHERE kind = 'agent.prompted' AND actor = ?
               ORDER BY id DESC LIMIT 1"""
    row = database.using(SCHEMA).execute(query, (actor,)).fetchone()
    return str(event_from(row).data.get("text") or "") if row else ""


def kinds(database: Database) -> list[str]:
    """Those that have occurred. It steps through the index from one to the next, where DISTINCT would read it all."""
    query = """WITH RECURSIVE seen (kind) AS (SELECT min(kind) FROM events UNION ALL
               SELECT (SELECT min(kind) FROM events WHERE kind > seen.kind) FROM seen WHERE kind IS NOT NULL)
               SELECT kind FROM seen WHERE kind IS NOT NULL"""
    return [row[0] for row in database.using(SCHEMA).execute(query)]
