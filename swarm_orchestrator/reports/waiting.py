"""How long agents and runs have waited for a person."""

import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from swarm_orchestrator.board import asks, events, usage
from swarm_orchestrator.reports.tables import Column, Row, Scope, Table, grouping_column
from swarm_orchestrator.store.database import Database

GROUPINGS = ("day", "project", "agent", "kind")
# The agent's own doing. Events such as `ask.opened` may follow `agent.waiting` while it still waits.
_GOES_ON = "(later.kind GLOB 'agent.*' OR later.kind GLOB 'tool.*') AND later.kind != 'agent.waiting'"


class Wait(NamedTuple):
    agent: str
    start: float
    end: float
    kind: str
    project: str | None

    @property
    def day(self) -> str:
        return usage.day_of(self.start)


def waiting(database: Database, scope: Scope, by: str, still_waiting: set[str]) -> Table:
    """A wait that never ended counts until now only for those in `still_waiting`: the others have gone."""
    groups: defaultdict[str, list[float]] = defaultdict(list)
    for wait in _joined(sorted(_waits(database, scope, still_waiting), key=lambda each: each[:3])):
        groups[getattr(wait, by) or "(none)"].append(wait.end - wait.start)
    order = sorted(groups) if by == "day" else sorted(groups, key=lambda key: -sum(groups[key]))
    return Table(
        f"Time waiting on a person, by {by}, {scope.period}",
        (
            grouping_column(by),
            *(Column("waits", "Waits", "count"), Column("medianSeconds", "Median", "seconds")),
            *(Column("longestSeconds", "Longest", "seconds"), Column("totalSeconds", "Total", "seconds")),
        ),
        [_row(key, groups[key]) for key in order],
        f"No agent waited on a person {scope.period}. With `swarm hooks install`, their prompts are timed too.",
        _row("Total", [each for group in groups.values() for each in group]) if groups else None,
        chart="totalSeconds",
    )


def _waits(database: Database, scope: Scope, still_waiting: set[str]) -> Iterator[Wait]:
    given = {"since": scope.since, "repository": scope.repository, "person": events.PERSON}
    within = "repository IS coalesce(:repository, repository)"
    asked = database.using(asks.SCHEMA).execute(
        f"""SELECT sender, opened, closed, kind, repository FROM asks
            WHERE recipient = :person AND opened >= :since AND {within}""",
        given,
    )
    prompted = database.using(events.SCHEMA).execute(
        f"""SELECT actor, at, (SELECT at FROM events AS later INDEXED BY events_by_actor WHERE later.actor = wait.actor
                               AND later.id > wait.id AND {_GOES_ON} ORDER BY later.id LIMIT 1), 'prompt', repository
            FROM events AS wait WHERE kind = 'agent.waiting' AND actor IS NOT NULL AND at >= :since AND {within}""",
        given,
    )
    for agent, start, end, kind, project in (*asked, *prompted):
        if kind not in asks.NOTICES and (end or agent in still_waiting):
            yield Wait(agent, start, max(start, end or time.time()), kind, project)


def _joined(waits: list[Wait]) -> list[Wait]:
    """An agent that waits for two things at once waits once."""
    joined: list[Wait] = []
    for wait in waits:
        if joined and joined[-1].agent == wait.agent and wait.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(wait.end, joined[-1].end))
        else:
            joined.append(wait)
    return joined


def _row(label: str, seconds: list[float]) -> Row:
    return label, len(seconds), round(median(seconds), 3), round(max(seconds), 3), round(sum(seconds), 3)
