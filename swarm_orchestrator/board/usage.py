"""What each model call used and cost. Triggers keep a sum for each day and session, so no total reads the calls."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from swarm_orchestrator.store.database import Database, Schema

RUN = "swarm"
"""The `program` of Swarm's own runs, whose `session` is the run's id."""
GROUPS = ("day", "program", "session", "repository", "task", "model")

SCHEMA = Schema(
    "usage",
    (
        (
            """CREATE TABLE usage (id TEXT PRIMARY KEY, at REAL NOT NULL, day TEXT NOT NULL, program TEXT NOT NULL,
               session TEXT NOT NULL, repository TEXT NOT NULL, task INTEGER NOT NULL, model TEXT NOT NULL,
               input INTEGER NOT NULL, output INTEGER NOT NULL, cache_read INTEGER NOT NULL,
               cache_write INTEGER NOT NULL, cost INTEGER) WITHOUT ROWID""",
            """CREATE TABLE usage_days (day TEXT, program TEXT, session TEXT, repository TEXT, task INTEGER, model TEXT,
               calls INTEGER, input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER, cost INTEGER,
               unpriced INTEGER, PRIMARY KEY (day, program, session, repository, task, model)) WITHOUT ROWID""",
            "CREATE INDEX usage_days_by_session ON usage_days (session, program)",
            """CREATE TRIGGER usage_added AFTER INSERT ON usage BEGIN
               INSERT INTO usage_days VALUES (new.day, new.program, new.session, new.repository, new.task, new.model, 1,
                 new.input, new.output, new.cache_read, new.cache_write, coalesce(new.cost, 0), new.cost IS NULL)
               ON CONFLICT (day, program, session, repository, task, model) DO UPDATE SET calls = calls + 1,
                 input = input + excluded.input, output = output + excluded.output,
                 cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write,
                 cost = cost + excluded.cost, unpriced = unpriced + excluded.unpriced; END""",
            """CREATE TRIGGER usage_raised AFTER UPDATE ON usage BEGIN
               UPDATE usage_days SET input = input + new.input - old.input, output = output + new.output - old.output,
                 cache_read = cache_read + new.cache_read - old.cache_read,
                 cache_write = cache_write + new.cache_write - old.cache_write,
                 cost = cost + coalesce(new.cost, 0) - coalesce(old.cost, 0),
                 unpriced = unpriced + (new.cost IS NULL) - (old.cost IS NULL)
               WHERE (day, program, session, repository, task, model)
                 = (old.day, old.program, old.session, old.repository, old.task, old.model); END""",
            """CREATE TABLE contexts (program TEXT, session TEXT, at REAL NOT NULL, model TEXT, tokens INTEGER NOT NULL,
               window_tokens INTEGER, PRIMARY KEY (program, session)) WITHOUT ROWID""",
        ),
    ),
)
_SUMS = """coalesce(sum(calls), 0), coalesce(sum(input), 0), coalesce(sum(output), 0), coalesce(sum(cache_read), 0),
           coalesce(sum(cache_write), 0), coalesce(sum(cost), 0), coalesce(sum(unpriced), 0)"""


class Tokens(NamedTuple):
    input: int = 0
    """All of it, with what was read from the cache and written to it."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Call(NamedTuple):
    id: str
    """The same wherever the call is written down, so that it counts once."""
    at: float
    program: str
    session: str
    model: str
    tokens: Tokens
    cost_micros: int | None
    """None when the price is unknown."""
    repository: str | None = None
    task: int | None = None


class Total(NamedTuple):
    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    known_micros: int = 0
    unpriced_calls: int = 0

    @property
    def cost_micros(self) -> int | None:
        """None when no call has a price. With some `unpriced_calls`, it is the least that was spent."""
        return None if self.calls and self.calls == self.unpriced_calls else self.known_micros


class Context(NamedTuple):
    """How full a session's context was after its last call."""

    at: float
    model: str | None
    tokens: int
    window: int | None


def day_of(at: float) -> str:
    """In the user's time zone."""
    return time.strftime("%Y-%m-%d", time.localtime(at))


def add(database: Database, calls: Iterable[Call]) -> None:
    """A call that is known already changes only if it now has higher counts, or a price at last."""
    rows = [
        (
            *(call.id, call.at, day_of(call.at), call.program, call.session),
            *(call.repository or "", call.task or 0, call.model, *call.tokens, call.cost_micros),
        )
        for call in calls
    ]
    with database.transaction():
        database.using(SCHEMA).executemany(
            """INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
               input = excluded.input, output = excluded.output, cache_read = excluded.cache_read,
               cache_write = excluded.cache_write, cost = excluded.cost
               WHERE (excluded.input + excluded.output, excluded.cost IS NOT NULL)
                 > (input + output, cost IS NOT NULL)""",
            rows,
        )


def since(database: Database, day: str) -> Total:
    return Total._make(
        database.using(SCHEMA).execute(f"SELECT {_SUMS} FROM usage_days WHERE day >= ?", (day,)).fetchone()
    )


def of_session(database: Database, program: str, session: str) -> Total:
    query = f"SELECT {_SUMS} FROM usage_days WHERE session = ? AND program = ?"
    return Total._make(database.using(SCHEMA).execute(query, (session, program)).fetchone())


def grouped(
    database: Database, by: tuple[str, ...], first_day: str = "", repository: str | None = None
) -> list[tuple[tuple[str | int | None, ...], Total]]:
    """A total for each value of `by`, which names some of `GROUPS`. No repository or no task is None."""
    columns = ", ".join(GROUPS[GROUPS.index(name)] for name in by)
    query = f"""SELECT {columns}, {_SUMS} FROM usage_days WHERE day >= :day AND coalesce(repository = :repository, 1)
                GROUP BY {columns}"""
    rows = database.using(SCHEMA).execute(query, {"day": first_day, "repository": repository})
    return [(tuple(value or None for value in row[: len(by)]), Total._make(row[len(by) :])) for row in rows]


def note_context(database: Database, program: str, session: str, context: Context) -> None:
    database.using(SCHEMA).execute(
        """INSERT INTO contexts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (program, session) DO UPDATE SET at = excluded.at,
           model = coalesce(excluded.model, model), tokens = excluded.tokens,
           window_tokens = iif(excluded.model IS NULL, window_tokens, excluded.window_tokens)
           WHERE excluded.at >= at""",
        (program, session, *context),
    )


def context_of(database: Database, program: str, session: str) -> Context | None:
    query = "SELECT at, model, tokens, window_tokens FROM contexts WHERE program = ? AND session = ?"
    row = database.using(SCHEMA).execute(query, (program, session)).fetchone()
    return Context._make(row) if row else None
