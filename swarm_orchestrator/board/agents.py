"""The agents that hooks have seen or that have used the board: one row for each session, kept up to date."""

import time
from typing import Literal, NamedTuple

from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema(
    "agents",
    (
        (
            """CREATE TABLE agents (name TEXT PRIMARY KEY, program TEXT NOT NULL, session TEXT NOT NULL,
               repository TEXT, directory TEXT, pid INTEGER, model TEXT, transcript TEXT, terminal TEXT,
               activity TEXT NOT NULL, first_seen REAL NOT NULL, last_seen REAL NOT NULL, UNIQUE (program, session))""",
            "CREATE INDEX agents_by_last_seen ON agents (last_seen)",
        ),
    ),
)
NAME_DIGITS = 6
TERMINAL = "terminal"
"""The program of whatever runs in a managed terminal and is not known otherwise. Its session is the terminal."""
Activity = Literal["working", "waiting", "idle", "ended"]


class Agent(NamedTuple):
    name: str
    """What people type, and the `actor` of its events, such as `claude-3f2a1c`."""
    program: str
    session: str
    repository: str | None
    directory: str | None
    pid: int | None
    """Of the agent CLI itself, which is an ancestor of its hooks, its commands and its MCP servers."""
    model: str | None
    transcript: str | None
    terminal: str | None
    """The managed terminal that it runs in, if any."""
    activity: Activity
    """As its last event had it. Stuck and crashed follow from this, the time and the process."""
    first_seen: float
    last_seen: float


def seen(database: Database, program: str, session: str, activity: Activity, **known: str | int | None) -> Agent:
    """`known` holds other fields of `Agent`. None leaves a field as it was."""
    connection, now = database.using(SCHEMA), time.time()
    with database.transaction():
        row = connection.execute(
            "SELECT * FROM agents WHERE program = ? AND session = ?", (program, session)
        ).fetchone()
        name = row["name"] if row else _new_name(database, program, session)
        fields = dict(row or dict.fromkeys(Agent._fields) | {"first_seen": now})
        fields |= {key: value for key, value in known.items() if value is not None}
        fields |= {"name": name, "program": program, "session": session, "activity": activity, "last_seen": now}
        agent = Agent(**fields)
        connection.execute(f"INSERT OR REPLACE INTO agents VALUES ({', '.join('?' * len(agent))})", agent)
    return agent


def named(database: Database, name: str) -> Agent | None:
    row = database.using(SCHEMA).execute("SELECT * FROM agents WHERE name = ?", (name,)).fetchone()
    return Agent._make(row) if row else None


def of_session(database: Database, program: str, session: str) -> Agent | None:
    query = "SELECT * FROM agents WHERE program = ? AND session = ?"
    row = database.using(SCHEMA).execute(query, (program, session)).fetchone()
    return Agent._make(row) if row else None


def with_pid(database: Database, pid: int) -> Agent | None:
    """The latest session of that process."""
    query = "SELECT * FROM agents WHERE pid = ? ORDER BY last_seen DESC LIMIT 1"
    row = database.using(SCHEMA).execute(query, (pid,)).fetchone()
    return Agent._make(row) if row else None


def seen_since(database: Database, since: float) -> list[Agent]:
    """The most recent first."""
    rows = database.using(SCHEMA).execute("SELECT * FROM agents WHERE last_seen >= ? ORDER BY last_seen DESC", (since,))
    return [Agent._make(row) for row in rows]


def forget_before(database: Database, moment: float, spared: list[str]) -> int:
    query = f"DELETE FROM agents WHERE last_seen < ? AND name NOT IN ({', '.join('?' * len(set(spared)))})"
    return database.using(SCHEMA).execute(query, (moment, *set(spared))).rowcount


def _new_name(database: Database, program: str, session: str) -> str:
    # The end of a session's id, because ids that sort by time all start alike.
    digits = "".join(filter(str.isalnum, session))[-NAME_DIGITS:].lower()
    stem = name = f"{program}-{session if program == TERMINAL else digits}"
    copy = 1
    while named(database, name):
        copy += 1
        name = f"{stem}-{copy}"
    return name
