"""Incidents and rules."""

from pathlib import Path
from typing import Any

from swarm_orchestrator.operations.rules import check, list_incidents, list_rules
from swarm_orchestrator.rules.terms import Action
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.pages import page

INCIDENTS = 50


@page("/incidents")
def incidents(frame: Frame, database: Database, all: bool = False) -> dict[str, Any]:
    found = list_incidents(database, not all, frame.repository, INCIDENTS + 1)
    return {"incidents": found[:INCIDENTS], "has_more": len(found) > INCIDENTS, "tab": "all" if all else "open"}


@page("/rules")
def rules(frame: Frame, command: str = "") -> dict[str, Any]:
    tried = check(Action("Bash", command), Path(frame.usual_repository)) if command else None
    listed = list_rules(Path(frame.repository) if frame.repository else None)
    own_first = sorted(listed, key=lambda each: each.source == "default")
    return {"rules": own_first, "command": command, "tried": tried, "tab": "rules"}
