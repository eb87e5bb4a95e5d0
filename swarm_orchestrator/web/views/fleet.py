"""The fleet, and one agent."""

from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import agents, events, leases, runs, usage
from swarm_orchestrator.operations.run_progress import decision_beside
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.pages import page

EVENTS = 100


@page("/")
def fleet(frame: Frame, database: Database) -> dict[str, Any]:
    members = [each for each in frame.members.values() if frame.covers(each.repository)]
    judged = {each.name: runs.get(database, each.session) for each in members if each.verdict == "needs-review"}
    decided = {name: decision_beside(Path(run.bundle)) for name, run in judged.items() if run and run.bundle}
    return {"members": members, "decided": decided}


@page("/agents/{name:path}")
def agent(name: str, frame: Frame, database: Database) -> dict[str, Any]:
    found, history = agents.named(database, name), events.latest(database, EVENTS, actor=name)[::-1]
    if not found and not history:
        raise UsageError(f"There is no agent '{name}'.")
    return {
        "name": name,
        "agent": found,
        "member": frame.members.get(name),
        "spent": usage.of_session(database, found.program, found.session) if found else usage.Total(),
        "held": leases.held_by(database, name),
        "events": history,
    }
