"""The timeline, and search."""

from typing import Any

from swarm_orchestrator.board import events
from swarm_orchestrator.board import search as index
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import Id
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.pages import page
from swarm_orchestrator.web.words import actor_word

EVENTS, HITS = 100, 40


@page("/timeline")
def timeline(
    frame: Frame, database: Database, actor: str | None = None, kind: str | None = None, before: Id | None = None
) -> dict[str, Any]:
    found = events.latest(database, EVENTS, before, kind=kind, actor=actor, repository=frame.repository)
    actors = dict.fromkeys(filter(None, [events.PERSON, events.WATCHER, *sorted(frame.members), actor]))
    return {
        "events": found[::-1],
        "actor": actor,
        "kind": kind,
        "before": before,
        "older": found[0].id if len(found) == EVENTS else None,
        "actors": [(each, actor_word(each)) for each in actors],
        "kinds": [(each, each.replace(".", " ")) for each in events.kinds(database)],
    }


@page("/search")
def search(frame: Frame, database: Database, q: str = "", kind: str | None = None) -> dict[str, Any]:
    hits = index.search(database, q, frame.repository, kind, HITS) if any(map(str.isalnum, q)) else []
    return {"q": q, "kind": kind, "hits": hits, "kinds": [(each, f"{each.capitalize()}s") for each in index.KINDS]}
