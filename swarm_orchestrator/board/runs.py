"""The index of Swarm's own runs. It holds nothing that their journals do not, and outlives them."""

from collections.abc import Iterable
from typing import NamedTuple

from swarm_orchestrator.base.directories import runs_directory
from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema(
    "runs",
    (
        (
            """CREATE TABLE runs (id TEXT PRIMARY KEY, mode TEXT NOT NULL, title TEXT NOT NULL,
               repository TEXT NOT NULL, base TEXT NOT NULL, started REAL NOT NULL, last_active REAL NOT NULL,
               is_going INTEGER NOT NULL, can_resume INTEGER NOT NULL, is_gone INTEGER NOT NULL, verdict TEXT,
               cause TEXT, step TEXT, is_judging INTEGER NOT NULL, model TEXT, branch TEXT, tip TEXT, bundle TEXT,
               read_to INTEGER NOT NULL, ended_at_byte INTEGER, memory TEXT NOT NULL)""",
            "CREATE INDEX runs_by_last_active ON runs (last_active)",
            "CREATE INDEX runs_going ON runs (id) WHERE is_going",
            """CREATE TABLE gate_outcomes (run TEXT, seq INTEGER, at REAL NOT NULL, repository TEXT NOT NULL,
               gate TEXT NOT NULL, subject TEXT, outcome TEXT NOT NULL, seconds REAL, flaky_tests TEXT,
               PRIMARY KEY (run, seq)) WITHOUT ROWID""",
            "CREATE TABLE run_listing (stamp INTEGER NOT NULL)",
        ),
    ),
)


class Run(NamedTuple):
    id: str
    mode: str
    title: str
    repository: str
    base: str
    started: float
    last_active: float
    is_going: bool = True
    can_resume: bool = False
    is_gone: bool = False
    """Its directory has been removed."""
    verdict: str | None = None
    """None while it is going, and if it died or failed before it had one."""
    cause: str | None = None
    """Why its last sitting halted, if it did."""
    step: str | None = None
    is_judging: bool = False
    model: str | None = None
    branch: str | None = None
    tip: str | None = None
    bundle: str | None = None
    read_to: int = 0
    ended_at_byte: int | None = None
    """How much of the journal had been read when its last `run.ended` was recorded."""
    memory: str = "{}"
    """What the journal's reader carries from one reading to the next."""


class GateOutcome(NamedTuple):
    run: str
    seq: int
    at: float
    repository: str
    gate: str
    subject: str | None
    """The same whenever the gate had the same files and policy before it. None if more than that sways it."""
    outcome: str
    """passed, failed or could-not-run."""
    seconds: float | None
    flaky_tests: str | None
    """A JSON list of those that both passed and failed on the same files."""


def actor(run_id: str) -> str:
    return f"run:{run_id}"


def step_for(task: int) -> str:
    """What a task of the board is called in the plan of the run that it is dispatched to."""
    return f"task-{task}"


def get(database: Database, run_id: str) -> Run | None:
    return next(iter(_select(database, "id = ?", run_id)), None)


def going(database: Database) -> list[Run]:
    return _select(database, "is_going")


def active_since(database: Database, since: float, limit: int = -1) -> list[Run]:
    """The most recent first."""
    return _select(database, "last_active >= ? ORDER BY last_active DESC LIMIT ?", since, limit)


def present(database: Database) -> dict[str, bool]:
    """Each run whose directory is there, and whether it can still change."""
    return dict(
        database.using(SCHEMA).execute("SELECT id, is_going OR can_resume FROM runs WHERE NOT is_gone").fetchall()
    )


def keep(database: Database, run: Run, outcomes: Iterable[GateOutcome] = ()) -> None:
    connection = database.using(SCHEMA)
    connection.execute(f"INSERT OR REPLACE INTO runs VALUES ({', '.join('?' * len(run))})", run)
    connection.executemany("INSERT OR REPLACE INTO gate_outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", outcomes)


def gate_outcomes(database: Database, since: float, repository: str | None = None) -> list[GateOutcome]:
    query = "SELECT * FROM gate_outcomes WHERE at >= ? AND repository = coalesce(?, repository)"
    return [GateOutcome._make(row) for row in database.using(SCHEMA).execute(query, (since, repository))]


def listing_stamp() -> int:
    """When a run was last added, taken up again or removed."""
    root = runs_directory()
    return root.stat().st_mtime_ns if root.is_dir() else 0


def is_listed(database: Database, stamp: int) -> bool:
    """Whether the directory of runs had this modification time when it was last read."""
    return bool(database.using(SCHEMA).execute("SELECT 1 FROM run_listing WHERE stamp = ?", (stamp,)).fetchone())


def note_listed(database: Database, stamp: int) -> None:
    database.using(SCHEMA).execute("INSERT OR REPLACE INTO run_listing (rowid, stamp) VALUES (1, ?)", (stamp,))


def _select(database: Database, where: str, *values: object) -> list[Run]:
    flags = ("is_going", "can_resume", "is_gone", "is_judging")
    rows = database.using(SCHEMA).execute(f"SELECT * FROM runs WHERE {where}", values)
    return [Run._make(bool(row[name]) if name in flags else row[name] for name in Run._fields) for row in rows]
