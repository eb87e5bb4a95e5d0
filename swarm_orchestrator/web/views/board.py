"""The board, one task, and the inbox."""

from typing import Any

from swarm_orchestrator.board import asks, leases
from swarm_orchestrator.board.tasks import UNFINISHED, counts, listed
from swarm_orchestrator.operations.tasks import show_task
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import Id, Limit
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.pages import page

COLUMNS = ("blocked", "ready", "claimed", "review", "done")
CARDS, PAST_ASKS = 25, 12


@page("/board")
def board(frame: Frame, database: Database, limit: Limit = CARDS) -> dict[str, Any]:
    repository = frame.repository
    return {
        "columns": {status: listed(database, repository, [status], limit=limit) for status in COLUMNS},
        "counts": counts(database, repository),
        "limit": limit,
        "held": [each for each in leases.current(database, None, repository) if each.kind in ("worktree", "port")],
        "collisions": leases.collisions(database, repository),
    }


@page("/tasks/{id}")
def task(database: Database, id: Id) -> dict[str, Any]:
    detail = show_task(database, id)
    files = [each.name for each in leases.held_by(database, detail.task.holder or "") if each.kind == "file"]
    return detail._asdict() | {"editing": files, "is_open": detail.task.status in UNFINISHED}


@page("/inbox")
def inbox(frame: Frame, database: Database) -> dict[str, Any]:
    closed = (each for each in asks.latest(database, PAST_ASKS * 10)[::-1] if each.state != "open")
    return {"asks": frame.asks, "past": [each for each in closed if frame.covers(each.repository)][:PAST_ASKS]}
