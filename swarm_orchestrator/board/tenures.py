"""Which task an agent or a run held at a given time."""

import math
from typing import NamedTuple

from swarm_orchestrator.board import events
from swarm_orchestrator.store.database import Database


class Tenure(NamedTuple):
    task: int
    start: float
    end: float


def tenures_of(database: Database, holder: str) -> list[Tenure]:
    """Newest first. Claims are few, and one agent's events are many."""
    rows = database.using(events.SCHEMA).execute(
        """SELECT task, at, (SELECT at FROM events AS later INDEXED BY events_by_task
                             WHERE later.task = claim.task AND later.id > claim.id AND later.kind GLOB 'lease.*'
                             AND later.kind != 'lease.orphaned' AND json_extract(later.data, '$.kind') = 'task'
                             ORDER BY later.id LIMIT 1)
           FROM events AS claim INDEXED BY events_by_kind WHERE kind = 'task.claimed' AND actor = ? ORDER BY id DESC""",
        (holder,),
    )
    return [Tenure(task, start, math.inf if end is None else end) for task, start, end in rows]


def task_at(tenures: list[Tenure], at: float) -> int | None:
    return next((each.task for each in tenures if each.start <= at <= each.end), None)
