"""Every recorded event, for export."""

from collections.abc import Iterator

from swarm_orchestrator.board import events
from swarm_orchestrator.reports.tables import Column, Row, Scope, Table
from swarm_orchestrator.store.database import Database

COLUMNS = (
    *(Column("id", "Id", "count"), Column("at", "Time", "time"), Column("kind", "Kind"), Column("actor", "Actor")),
    *(Column("repository", "Project", "path"), Column("task", "Task", "count"), Column("data", "Data")),
)
MOST_ROWS = 200


def every_row(database: Database, scope: Scope) -> Iterator[Row]:
    """In the order in which they were recorded, without holding them all."""
    return _rows(database, scope, "ASC", -1)


def latest(database: Database, scope: Scope) -> Table:
    rows = list(_rows(database, scope, "DESC", MOST_ROWS))[::-1]
    note = f"These are the last {MOST_ROWS}. `swarm report audit --format csv` or `--format jsonl` exports them all."
    empty = f"Nothing was recorded {scope.period}. Runs are, and so are agents after `swarm hooks install`."
    return Table(f"Events {scope.period}", COLUMNS, rows, empty, notes=(note,) * (len(rows) == MOST_ROWS))


def _rows(database: Database, scope: Scope, order: str, limit: int) -> Iterator[Row]:
    query = f"SELECT * FROM events WHERE at >= ? AND repository IS coalesce(?, repository) ORDER BY id {order} LIMIT ?"
    return map(tuple, database.using(events.SCHEMA).execute(query, (scope.since, scope.repository, limit)))
