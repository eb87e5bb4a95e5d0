"""Full-text search. The index is made from the events, and catches up with them when it is asked."""

import re
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import events, tasks
from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema(
    "search",
    (
        (
            """CREATE VIRTUAL TABLE search USING fts5 (text, kind UNINDEXED, at UNINDEXED, actor UNINDEXED,
               repository UNINDEXED, task UNINDEXED, run UNINDEXED, tokenize = 'porter unicode61')""",
            "CREATE TABLE searched (kind TEXT PRIMARY KEY, event INTEGER NOT NULL)",
        ),
    ),
)
SOURCES = {
    "ask.opened": "handoff",
    "rule.hit": "incident",
    "run.ended": "result",
    "task.done": "result",
    "task.review": "result",
    "task.added": "task",
    "task.edited": "task",
}
KINDS = tuple(dict.fromkeys(SOURCES.values()))
# Small enough that a hook does not wait long for the write lock.
BATCH = 500
MAX_WORDS, EXCERPT_WORDS = 32, 24


class Hit(NamedTuple):
    kind: str
    excerpt: str
    at: float
    actor: str | None
    repository: str | None
    task: int | None
    run: str | None
    event: int | None


def search(
    database: Database, words: str, repository: str | None = None, kind: str | None = None, limit: int = 20
) -> list[Hit]:
    """What holds all the words, best first. Quotes keep a phrase together, and the last word may be a beginning."""
    parts = [" ".join(re.findall(r"[^\W_]+", part)) for part in re.findall(r'"[^"]*"|\S+', words)]
    if not (phrases := [f'"{part}"' for part in parts if part][:MAX_WORDS]):
        raise UsageError("Give at least one word to search for.")
    if kind not in (None, *KINDS):
        raise UsageError(f"The kind is one of {', '.join(KINDS)}, not '{kind}'.")
    _catch_up(database)
    query = f"""SELECT kind, snippet(search, 0, '', '', '...', {EXCERPT_WORDS}), at, actor, repository, task, run,
                nullif(max(rowid, 0), 0) FROM search WHERE search MATCH ? AND kind = coalesce(?, kind)
                AND repository IS coalesce(?, repository) ORDER BY rank LIMIT ?"""
    whole = " ".join(phrases)
    rows = database.using(SCHEMA).execute(query, (f"({whole}) OR ({whole} *)", kind, repository, limit))
    return [Hit._make(row) for row in rows]


def forget_before(database: Database, moment: float) -> None:
    database.using(SCHEMA).execute("DELETE FROM search WHERE rowid > 0 AND at < ?", (moment,))


def _catch_up(database: Database) -> None:
    connection = database.using(SCHEMA)
    for source in SOURCES:
        while events.after(database, _indexed(connection, source), 1, kind=source):
            with database.transaction():
                for event in events.after(database, _indexed(connection, source), BATCH, kind=source):
                    _index(database, event)
                    connection.execute("INSERT OR REPLACE INTO searched VALUES (?, ?)", (source, event.id))


def _indexed(connection: sqlite3.Connection, source: str) -> int:
    return int(
        connection.execute("SELECT coalesce(max(event), 0) FROM searched WHERE kind = ?", (source,)).fetchone()[0]
    )


def _index(database: Database, event: events.Event) -> None:
    kind, row = SOURCES[event.kind], event.id
    if kind == "task":
        # One row for each task, under a number that no event has.
        task = tasks.get(database, event.task or 0)
        row, text = -task.id, f"{task.title}\n{task.body}"
    elif kind == "handoff":
        text = event.data["text"] if event.data["kind"] == "handoff" else ""
    else:
        text = "\n".join(_words_in(event.data))
    if text:
        database.using(SCHEMA).execute(
            "REPLACE INTO search (rowid, text, kind, at, actor, repository, task, run) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (row, text, kind, event.at, event.actor, event.repository, event.task, event.data.get("run")),
        )


def _words_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _words_in(each)
