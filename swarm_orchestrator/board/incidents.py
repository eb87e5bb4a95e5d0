"""Each time that a rule stopped, questioned or changed an action."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import events
from swarm_orchestrator.board.scrubbing import for_the_record, scrubbed
from swarm_orchestrator.rules.terms import Hit
from swarm_orchestrator.store.database import MAX_ID, Database, Schema

SCHEMA = Schema(
    "incidents",
    (
        (
            """CREATE TABLE incidents (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, rule TEXT NOT NULL,
               decision TEXT NOT NULL, reason TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
               action TEXT NOT NULL, actor TEXT NOT NULL, repository TEXT, task INTEGER,
               acknowledged REAL, note TEXT)""",
            "CREATE INDEX incidents_open ON incidents (id) WHERE acknowledged IS NULL",
        ),
    ),
)
MAX_OF_AN_ACTION = 10


class Incident(NamedTuple):
    id: int
    at: float
    rule: str
    decision: str
    reason: str
    kind: str
    """As in `Hit`."""
    subject: str
    """The command, path, tool or model that the rule matched."""
    action: str
    """The whole command, or the tool's name."""
    actor: str
    repository: str | None
    task: int | None
    acknowledged: float | None
    note: str | None


def report(
    database: Database, hits: Sequence[Hit], action: str, actor: str, repository: str | None, task: int | None = None
) -> None:
    for hit in hits[:MAX_OF_AN_ACTION]:
        facts = for_the_record(dict(zip(Incident._fields[2:8], (*hit, action), strict=True)))
        with database.transaction():
            query = "INSERT INTO incidents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)"
            row = database.using(SCHEMA).execute(query, (time.time(), *facts.values(), actor, repository, task))
            data = {"incident": row.lastrowid, **facts}
            events.record(database, "rule.hit", data, actor=actor, repository=repository, task=task)


def acknowledge(database: Database, incident_id: int, by: str, note: str | None = None) -> Incident:
    with database.transaction():
        incident = get(database, incident_id)
        if incident.acknowledged is None or note:
            note = scrubbed(note) if note else None
            query = "UPDATE incidents SET acknowledged = coalesce(acknowledged, ?), note = ? WHERE id = ?"
            database.using(SCHEMA).execute(query, (time.time(), note, incident_id))
            facts = {"incident": incident_id, "rule": incident.rule, "note": note}
            events.record(database, "incident.acknowledged", facts, actor=by, repository=incident.repository)
        return get(database, incident_id)


def get(database: Database, incident_id: int) -> Incident:
    query = "SELECT * FROM incidents WHERE id = ?"
    row = database.using(SCHEMA).execute(query, (incident_id,)).fetchone() if abs(incident_id) <= MAX_ID else None
    if row is None:
        raise UsageError(f"There is no incident {incident_id}. `swarm rules incidents` lists them.")
    return Incident._make(row)


def listed(
    database: Database, only_open: bool = True, repository: str | None = None, limit: int = -1
) -> list[Incident]:
    """The newest first."""
    where = "repository IS coalesce(?, repository)" + " AND acknowledged IS NULL" * only_open
    query = f"SELECT * FROM incidents WHERE {where} ORDER BY id DESC LIMIT ?"
    return [Incident._make(row) for row in database.using(SCHEMA).execute(query, (repository, limit))]


def count_open(database: Database) -> int:
    return int(
        database.using(SCHEMA).execute("SELECT count(*) FROM incidents WHERE acknowledged IS NULL").fetchone()[0]
    )
