"""Ends the leases that their holders have abandoned. A watcher calls it, and so does whatever reads the board."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from swarm_orchestrator.board import leases
from swarm_orchestrator.board.events import WATCHER
from swarm_orchestrator.board.leases import Lease
from swarm_orchestrator.store.database import Database, DatabaseUnusable, open_database

# The clock that start times are read from can be set, which moves them all a little.
SAME_START_SECONDS = 2.0


class Expiry(NamedTuple):
    expired: list[Lease]
    orphaned: list[Lease]
    """Newly flagged. They stay held."""


def expire(database: Database, now: float | None = None) -> Expiry:
    """Removes no file and ends no process. A lease with a `pid` in its data lasts as long as that process."""
    now, done = time.time() if now is None else now, Expiry([], [])
    due = [each for each in leases.current(database) if not each.is_orphan and _is_abandoned(each, now)]
    if not due:
        return done
    unsaved = [each for each in due if each.kind == "worktree" and _has_unsaved_work(Path(each.name))]
    kept_tasks = {each.task for each in unsaved}
    with database.transaction():
        # A holder that came back while git was being asked has renewed its leases.
        unchanged = {each.id: each.expires for each in leases.current(database)}
        for lease in due:
            if unchanged.get(lease.id, 0) != lease.expires:
                continue
            if lease in unsaved or (lease.kind == "task" and lease.task in kept_tasks):
                leases.flag_orphan(database, lease, WATCHER)
                done.orphaned.append(lease._replace(is_orphan=True))
            else:
                leases.release(database, lease, WATCHER, "lease.expired")
                done.expired.append(lease)
    return done


@contextmanager
def kept_alive(holder: str) -> Iterator[None]:
    """For a holder that is known to be there but shows no activity, as while it waits for the gates."""
    has_ended = threading.Event()

    def renew() -> None:
        while not has_ended.wait(leases.RENEW_EVERY_SECONDS):
            with suppress(DatabaseUnusable), open_database() as database:
                leases.renew(database, holder)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def process_facts(pid: int) -> dict[str, Any]:
    """The data that ties a lease to a process."""
    import psutil

    try:
        return {"pid": pid, "started": psutil.Process(pid).create_time()}
    except psutil.NoSuchProcess:
        return {"pid": pid, "started": 0}


def is_running(lease: Lease) -> bool:
    import psutil

    try:
        process = psutil.Process(lease.data["pid"])
        is_same = abs(process.create_time() - lease.data["started"]) < SAME_START_SECONDS
        return bool(is_same and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _is_abandoned(lease: Lease, now: float) -> bool:
    if "pid" in lease.data:
        return not is_running(lease)
    return lease.expires is not None and lease.expires < now


def _has_unsaved_work(worktree: Path) -> bool:
    from swarm_orchestrator.base.errors import SwarmError
    from swarm_orchestrator.system.repository import Repository

    try:
        return worktree.exists() and bool(Repository.discover(worktree).dirty_paths())
    except SwarmError:
        return True
