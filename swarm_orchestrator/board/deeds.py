"""What the watchers have done, so that nothing is done twice for one cause."""

from typing import NamedTuple

from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema(
    "deeds",
    (
        (
            """CREATE TABLE deeds (kind TEXT, subject TEXT, occasion TEXT, at REAL NOT NULL, result TEXT,
               PRIMARY KEY (kind, subject, occasion)) WITHOUT ROWID""",
            "CREATE INDEX deeds_by_time ON deeds (kind, at)",
        ),
    ),
)
DAY = 86_400
KEPT_SECONDS = {"notice": 8 * DAY, "nudge": 30 * DAY, "revive": 30 * DAY, "schedule": DAY, "consult": DAY}
_IS = "kind = ? AND subject = ? AND occasion = ?"


class Deed(NamedTuple):
    kind: str
    subject: str
    occasion: str
    at: float
    result: str | None = None


def claim(database: Database, cause: tuple[str, str, str], now: float) -> bool:
    """True for one caller only. It reads first, as a write waits for other writers."""
    connection = database.using(SCHEMA)
    if connection.execute(f"SELECT 1 FROM deeds WHERE {_IS}", cause).fetchone():
        return False
    connection.execute("DELETE FROM deeds WHERE kind = ? AND at < ?", (cause[0], now - KEPT_SECONDS[cause[0]]))
    return bool(connection.execute("INSERT OR IGNORE INTO deeds VALUES (?, ?, ?, ?, NULL)", (*cause, now)).rowcount)


def note_result(database: Database, cause: tuple[str, str, str], result: str) -> None:
    database.using(SCHEMA).execute(f"UPDATE deeds SET result = ? WHERE {_IS}", (result, *cause))


def recent(database: Database) -> list[Deed]:
    """Oldest first, without the notices."""
    query = "SELECT * FROM deeds WHERE kind IN ('nudge', 'revive', 'schedule', 'consult') ORDER BY at"
    return [Deed._make(row) for row in database.using(SCHEMA).execute(query)]
