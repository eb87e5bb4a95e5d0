"""Who is calling, and from which repository. The board's operations take the answer as `caller`."""

import time
from pathlib import Path

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import agents, leases
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.expiry import SAME_START_SECONDS, is_running
from swarm_orchestrator.store.database import Database

LATELY_SECONDS = 3600


def calling(database: Database) -> str:
    """The nearest ancestor of this process that is a known agent, or else a person. It renews the agent's leases."""
    import psutil

    # A dev server has left its starter's family, and still acts for it.
    servers = {each.data["pid"]: each for each in leases.current(database, "process") if each.holder != PERSON}
    for ancestor in (psutil.Process(), *psutil.Process().parents()):
        if ancestor.pid in servers and is_running(servers[ancestor.pid]):
            return servers[ancestor.pid].holder
        agent = agents.with_pid(database, ancestor.pid)
        # An agent that was last seen before this process began only had the same id.
        if agent and agent.last_seen > ancestor.create_time() - SAME_START_SECONDS:
            leases.renew(database, agent.name)
            return agent.name
    return PERSON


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
