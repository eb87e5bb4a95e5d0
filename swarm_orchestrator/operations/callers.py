"""Who is calling, and from which repository. The board's operations take the answer as `caller`."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import agents, leases
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.expiry import SAME_START_SECONDS, is_running
from swarm_orchestrator.store.database import Database, storable

LATELY_SECONDS = 3600
# What agent CLIs set for their commands. CLAUDECODE is left out, as editors set it in a person's terminals too.
SESSION_VARIABLES = {"CODEX_SESSION_ID": "codex", "CODEX_THREAD_ID": "codex", "CLAUDE_CODE_SESSION_ID": "claude"}
FLAG_VARIABLES = {"GEMINI_CLI": "gemini", "AI_AGENT": "agent"}


class Session(NamedTuple):
    program: str
    id: str


def calling(database: Database, session: Session | None = None) -> str:
    """The agent that this process acts for, or else a person. It renews the agent's leases.

    `session` is what the caller says of itself, by default through the environment.
    """
    session = session or _session_in_environment()
    name = _nearest_known_ancestor(database, session) or (session and _named_without_hooks(database, session))
    if name:
        leases.renew(database, name)
    return name or PERSON


def _nearest_known_ancestor(database: Database, session: Session | None) -> str | None:
    import psutil

    # A dev server has left its starter's family, and still acts for it.
    servers = {each.data["pid"]: each for each in leases.current(database, "process") if each.holder != PERSON}
    for ancestor in (psutil.Process(), *psutil.Process().parents()):
        if ancestor.pid in servers and is_running(servers[ancestor.pid]):
            return servers[ancestor.pid].holder
        agent = agents.with_pid(database, ancestor.pid)
        # An agent that was last seen before this process began only had the same id.
        if agent and agent.last_seen > ancestor.create_time() - SAME_START_SECONDS:
            # Codex runs all its sessions in one process, so that process does not say which is calling.
            is_shared = session and session.program == agent.program == "codex"
            return None if is_shared else agent.name
    return None


def _session_in_environment() -> Session | None:
    for variable, program in SESSION_VARIABLES.items():
        if value := os.environ.get(variable):
            return Session(program, storable(value))
    for variable, program in FLAG_VARIABLES.items():
        if os.environ.get(variable):
            return Session(program, _process_that_set(variable))
    terminal = os.environ.get("SWARM_TERMINAL")
    return Session(agents.TERMINAL, storable(terminal)) if terminal else None


def _process_that_set(variable: str) -> str:
    """Stands in for the id of a session where its CLI gives none."""
    import psutil

    for ancestor in psutil.Process().parents():
        with suppress(psutil.Error):
            if variable not in ancestor.environ():
                return f"{ancestor.pid:06}"
    return "unknown"


def _named_without_hooks(database: Database, session: Session) -> str:
    known = agents.of_session(database, *session)
    if known and known.pid:
        return known.name
    activity = known.activity if known else "idle"
    return agents.seen(database, *session, activity, repository=main_worktree(".")).name


def require_person(caller: str, action: str) -> None:
    if caller != PERSON:
        raise UsageError(f'Only a person can {action}, and this is {caller}. Ask one: swarm send person --ask "..."')


def board_at(workspace: Path) -> str:
    """The name of the repository on the board, which is the same from all its worktrees."""
    if not workspace.is_dir():
        raise UsageError(f"{workspace} is not a directory.")
    if root := main_worktree(workspace):
        return root
    raise UsageError(
        f"{workspace.resolve()} is not in a git repository, and each task belongs to one. See --workspace."
    )


def agents_at_work(database: Database, repository: str | None) -> list[agents.Agent]:
    lately = agents.seen_since(database, time.time() - LATELY_SECONDS)
    return [each for each in lately if each.activity != "ended" and repository in (None, each.repository)]


def agent_named(database: Database, name: str) -> str:
    """`person`, or an agent by any part of its name that no other running one has."""
    if name == PERSON or agents.named(database, name):
        return name
    running = [each.name for each in agents.seen_since(database, 0) if each.activity != "ended"]
    found = [each for each in running if name and name in each]
    if len(found) != 1:
        known = ", ".join((found or running)[:10]) or "none; `swarm hooks install` lets Swarm see them"
        raise UsageError(f"'{name}' {'names several agents' if found else 'is not an agent'}. Running: {known}.")
    return found[0]
