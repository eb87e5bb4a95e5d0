"""Who holds a task, a worktree, a file, a port or a process.

A lease fails closed: one that has run out stays its holder's until `board.expiry` has looked at what it covers.
"""

import json
import sqlite3
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import events
from swarm_orchestrator.board.scrubbing import scrubbed
from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema(
    "leases",
    (
        (
            """CREATE TABLE leases (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, name TEXT NOT NULL,
               holder TEXT NOT NULL, repository TEXT, task INTEGER, since REAL NOT NULL, seconds REAL, expires REAL,
               is_orphan INTEGER NOT NULL, data TEXT NOT NULL)""",
            "CREATE UNIQUE INDEX one_holder ON leases (kind, name) WHERE kind != 'file'",
            "CREATE INDEX leases_by_name ON leases (kind, name)",
            "CREATE INDEX leases_by_holder ON leases (holder)",
        ),
    ),
)
CLAIM_SECONDS = 30 * 60.0
PORTS = range(4100, 5000)
FILE_SECONDS = 15 * 60.0
RENEW_EVERY_SECONDS = 30.0
Kind = Literal["task", "worktree", "file", "port", "process"]


class Lease(NamedTuple):
    id: int
    kind: Kind
    name: str
    """A task's id, a worktree's real path, a path from the repository's root, a port's number or a process's id."""
    holder: str
    repository: str | None
    task: int | None
    since: float
    seconds: float | None
    """How long it lasts after its holder's last activity. None lasts until it is released."""
    expires: float | None
    is_orphan: bool
    """It ran out over unsaved work. It stays until its holder comes back or a person releases it."""
    data: dict[str, Any]


class Held(UsageError):
    def __init__(self, lease: Lease) -> None:
        super().__init__(f"{lease.kind.capitalize()} {lease.name} is held by {lease.holder}.")
        self.lease = lease


def acquire(
    database: Database,
    kind: Kind,
    name: str | int,
    holder: str,
    *,
    repository: str | None = None,
    task: int | None = None,
    seconds: float | None = CLAIM_SECONDS,
    data: Mapping[str, Any] | None = None,
) -> Lease:
    """Raises `Held` if it is another's. Acquiring one's own again renews it. For files, see `claim_file`."""
    with database.transaction():
        held = holder_of(database, kind, name)
        if held and held.holder != holder:
            raise Held(held)
        if held:
            renew(database, holder)
            return held._replace(is_orphan=False)
        return _insert(database, kind, str(name), holder, repository, task, seconds, data)


def claim_file(database: Database, holder: str, repository: str, path: str, task: int | None = None) -> list[Lease]:
    """Notes that `holder` is editing `path`, given from its worktree's root. Returns the others who are."""
    connection, now = database.using(SCHEMA), time.time()
    with database.transaction():
        claims = _select(database, "kind = 'file' AND name = ? AND repository = ?", path, repository)
        others = [each for each in claims if each.holder != holder and (each.expires or now) >= now]
        own = next((each for each in claims if each.holder == holder), None)
        if own:
            connection.execute("UPDATE leases SET expires = ? + seconds WHERE id = ?", (now, own.id))
        else:
            _insert(database, "file", path, holder, repository, task, FILE_SECONDS, None)
            if others:
                facts = {"path": path, "with": [each.holder for each in others]}
                events.record(database, "file.collided", facts, actor=holder, repository=repository, task=task)
    return others


def renew(database: Database, holder: str) -> None:
    """Call it on any activity of the holder's: it seldom writes. A file is renewed only by editing it."""
    now, connection = time.time(), database.using(SCHEMA)
    stale = "holder = ? AND kind != 'file' AND (is_orphan OR expires < ? + seconds)"
    values = (holder, now - RENEW_EVERY_SECONDS)
    if connection.execute(f"SELECT 1 FROM leases WHERE {stale}", values).fetchone():
        connection.execute(f"UPDATE leases SET expires = ? + seconds, is_orphan = 0 WHERE {stale}", (now, *values))


def run_out(database: Database, holder: str) -> None:
    """For a holder that cannot come back, so that the next expiry looks at its leases."""
    database.using(SCHEMA).execute("UPDATE leases SET expires = 0 WHERE holder = ? AND expires IS NOT NULL", (holder,))


def release(database: Database, lease: Lease, by: str, event: str = "lease.released") -> None:
    with database.transaction():
        if database.using(SCHEMA).execute("DELETE FROM leases WHERE id = ?", (lease.id,)).rowcount:
            _record(database, event, lease, by)


def describe(database: Database, lease: Lease, data: Mapping[str, Any]) -> None:
    database.using(SCHEMA).execute(
        "UPDATE leases SET data = ? WHERE id = ?", (json.dumps(scrubbed({**data})), lease.id)
    )


def flag_orphan(database: Database, lease: Lease, by: str) -> None:
    with database.transaction():
        query = "UPDATE leases SET is_orphan = 1 WHERE id = ? AND NOT is_orphan"
        if database.using(SCHEMA).execute(query, (lease.id,)).rowcount:
            _record(database, "lease.orphaned", lease, by)


def holder_of(database: Database, kind: Kind, name: str | int) -> Lease | None:
    return next(iter(_select(database, "kind = ? AND name = ?", kind, str(name))), None)


def worktree_at(database: Database, path: str) -> Lease | None:
    """The leased worktree that holds `path`, which is absolute and free of links."""
    return next((each for each in current(database, "worktree") if f"{path}/".startswith(f"{each.name}/")), None)


def held_by(database: Database, holder: str) -> list[Lease]:
    return _select(database, "holder = ?", holder)


def current(database: Database, kind: Kind | None = None, repository: str | None = None) -> list[Lease]:
    return _select(database, "kind = coalesce(?, kind) AND repository IS coalesce(?, repository)", kind, repository)


def collisions(database: Database, repository: str | None = None) -> list[list[Lease]]:
    """The claims on each file that several are editing."""
    now = time.time()
    by_file: dict[tuple[str | None, str], list[Lease]] = {}
    for lease in current(database, "file", repository):
        if (lease.expires or now) >= now:
            by_file.setdefault((lease.repository, lease.name), []).append(lease)
    return [claims for claims in by_file.values() if len(claims) > 1]


def _insert(
    database: Database,
    kind: Kind,
    name: str,
    holder: str,
    repository: str | None,
    task: int | None,
    seconds: float | None,
    data: Mapping[str, Any] | None,
) -> Lease:
    now, facts = time.time(), scrubbed(dict(data)) if data else {}
    row = (kind, name, holder, repository, task, now, seconds, None if seconds is None else now + seconds, False)
    query = "INSERT INTO leases VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    lease = Lease(database.using(SCHEMA).execute(query, (*row, json.dumps(facts))).lastrowid or 0, *row, facts)
    _record(database, "lease.acquired", lease, holder)
    return lease


def _record(database: Database, event: str, lease: Lease, by: str) -> None:
    facts = {"kind": lease.kind, "name": lease.name, "holder": lease.holder}
    events.record(database, event, facts, actor=by, repository=lease.repository, task=lease.task)


def _select(database: Database, where: str, *values: object) -> list[Lease]:
    rows = database.using(SCHEMA).execute(f"SELECT * FROM leases WHERE {where} ORDER BY id", values)
    return [_lease_from(row) for row in rows]


def _lease_from(row: sqlite3.Row) -> Lease:
    return Lease._make((*row[:-2], bool(row["is_orphan"]), json.loads(row["data"])))
