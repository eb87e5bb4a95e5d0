"""Looking after the database: putting a backup back, and clearing out what is old."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from swarm_orchestrator.base.directories import state_directory
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.board import agents, asks, events, leases, search, tasks
from swarm_orchestrator.board.expiry import expire
from swarm_orchestrator.operations.callers import calling, require_person
from swarm_orchestrator.store import backups
from swarm_orchestrator.store.database import Database, DatabaseUnusable, open_database

SECONDS_A_DAY = 86_400


class Pruned(NamedTuple):
    events: int
    asks: int
    agents: int
    worktrees: list[str]
    kept_worktrees: list[str]
    """Of finished tasks, but with work that no branch holds."""


def restore(source: Path | None) -> tuple[Path, Path]:
    """The backup, by default the newest, and where the replaced database is kept."""
    # A damaged database cannot say who is calling, and is when this is needed most.
    with suppress(DatabaseUnusable), open_database() as database:
        require_person(calling(database), "restore the database")
    source = source or backups.newest_backup()
    return source, backups.restore(source)


def prune(database: Database, caller: str, days: float) -> Pruned:
    """Tasks, their history, spend and whatever is still open all stay."""
    require_person(caller, "prune the database")
    expire(database)
    moment = time.time() - days * SECONDS_A_DAY
    unfinished = [each.id for each in tasks.listed(database)]
    counts = events.forget_before(database, moment), asks.forget_before(database, moment, unfinished)
    holders = [each.holder for each in leases.current(database)]
    pruned = Pruned(*counts, agents.forget_before(database, moment, holders), *_remove_worktrees(database))
    search.forget_before(database, moment)
    running = {each.name for each in leases.current(database, "process")}
    for log in (state_directory() / "servers").glob("*.log"):
        if log.stem not in running and log.stat().st_mtime < moment:
            log.unlink(missing_ok=True)
    facts = {"days": days, "events": pruned.events, "asks": pruned.asks, "agents": pruned.agents}
    events.record(database, "state.pruned", facts, actor=caller)
    database.shrink()
    return pruned


def _remove_worktrees(database: Database) -> tuple[list[str], list[str]]:
    from swarm_orchestrator.system.task_worktrees import main_checkout, remove_if_saved

    removed: list[str] = []
    kept: list[str] = []
    in_use = {each.task for each in leases.current(database)}
    for task in tasks.listed(database, statuses=("done", "dropped")):
        if task.worktree and task.id not in in_use and Path(task.worktree).exists():
            is_removed = False
            with suppress(SwarmError):
                is_removed = remove_if_saved(main_checkout(Path(task.repository)), Path(task.worktree))
            (removed if is_removed else kept).append(task.worktree)
    return removed, kept
