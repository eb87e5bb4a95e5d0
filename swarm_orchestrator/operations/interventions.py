"""What the watchers do to agents and runs."""

import os
from pathlib import Path

from swarm_orchestrator.base.directories import state_directory
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.settings import Schedule
from swarm_orchestrator.board import agents, asks
from swarm_orchestrator.board.agents import Agent
from swarm_orchestrator.board.events import WATCHER
from swarm_orchestrator.operations import run_controls
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.system.detached import start_module
from swarm_orchestrator.system.terminals import terminal
from swarm_orchestrator.system.terminals.terminal import Terminal
from swarm_orchestrator.watchers.actions import Nudge, Revive
from swarm_orchestrator.watchers.snapshot import MINUTE, Snapshot

RESUME = {"claude": "--resume", "codex": "resume", "gemini": "--resume"}
# With one of these, the user has chosen the session or a mode that a second choice would clash with.
CHOOSES_A_SESSION = {"--resume", "-r", "--continue", "--session-id", "resume", "fork", "exec"}
# As a shell reports them: a clean exit, a hang-up, Ctrl-C and `kill`.
MEANT_ENDINGS = (0, 129, 130, 143)


def is_attended(database: Database, nudge: Nudge, snapshot: Snapshot, now: float) -> bool:
    """A person may have typed half a line there, or opened a menu in which Enter would choose."""
    found = _listening_terminal(agents.named(database, nudge.agent))
    try:
        return found is not None and now - found.last_touched() < snapshot.settings.watch.idle_minutes * MINUTE
    except SwarmError:
        return True


def nudge(database: Database, action: Nudge) -> None:
    if found := _listening_terminal(agents.named(database, action.agent)):
        found.send(action.text)
    else:
        asks.open_ask(database, "message", WATCHER, action.text, recipient=action.agent, task=action.task)


def _listening_terminal(agent: Agent | None) -> Terminal | None:
    """Never one in which the agent shows a prompt."""
    if agent is None or agent.activity != "idle" or not agent.terminal or not agent.pid:
        return None
    found = terminal.find(agent.terminal)
    return found if found and found.is_read_by(agent.pid) else None


def revival_of(agent: Agent) -> tuple[Terminal, list[str]] | None:
    """Its terminal, and the command that takes up its session there with the user's own flags."""
    found = terminal.find(agent.terminal or "")
    if not found or found.status != "exited" or found.exit_code in MEANT_ENDINGS or agent.last_seen < found.started:
        return None
    program, *flags = found.argv
    if Path(program).name != agent.program or agent.program not in RESUME or agent.session.startswith("-"):
        return None
    if any(flag.partition("=")[0] in CHOOSES_A_SESSION for flag in flags):
        return None
    return found, [program, RESUME[agent.program], agent.session, *flags]


def revive(database: Database, action: Revive) -> None:
    if action.run:
        run_controls.resume(action.run)
    elif (agent := agents.named(database, action.member)) and (revival := revival_of(agent)):
        terminal.restart(*revival, os.environ)


def start_scheduled(schedule: Schedule) -> str:
    place, flags = Path(schedule.repository), schedule.model_dump(include={"model", "agent", "max_cost"})
    if schedule.workflow:
        return run_controls.start_workflow(place, schedule.workflow, schedule.task, flags)
    return run_controls.start_task(place, schedule.task, flags)


def consult_the_lead() -> None:
    """In a process of its own, as a model's SDK is slow to load and heavy to keep."""
    start_module("swarm_orchestrator", ["lead"], state_directory(), state_directory() / "lead.log", {})
