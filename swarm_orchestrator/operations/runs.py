"""Looking at runs, stopping them, and clearing them away."""

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.transitions import apply
from swarm_orchestrator.controller.unmerged import unmerged_commits
from swarm_orchestrator.controller.worktrees import Worktrees
from swarm_orchestrator.evidence.fold import Fold
from swarm_orchestrator.operations.run_directory import RESUMABLE_MODES, Order, Outcome, RunDirectory
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.repository import Repository
from swarm_verify import Event

STOP_SECONDS, POLL_S = 60, 0.05
FOLLOWED_RUNS = 16
SECONDS_A_DAY = 86_400
KEPT_BY_GC = ("bundle", "order.json", "outcome.json", "journal.jsonl", "lock", "outputs", "summary.md")


@dataclass(frozen=True)
class RunInfo:
    directory: RunDirectory
    order: Order
    outcome: Outcome | None
    is_going: bool

    @classmethod
    def of(cls, directory: RunDirectory) -> "RunInfo":
        is_going, order = directory.owner() is not None, directory.order
        if order is None:
            raise UsageError(f"Run {directory.id} has just been removed.")
        return cls(directory, order, directory.outcome, is_going)

    @property
    def status(self) -> str:
        if self.is_going:
            return "running"
        if self.directory.can_resume:
            return "resumable"
        return str(self.outcome.document["verdict"]) if self.outcome else "abandoned"

    def state(self) -> State:
        return _states(self.directory.path, self.order.base).now()


@lru_cache(FOLLOWED_RUNS)
def _states(directory: Path, base: str) -> Fold[State]:
    def step(state: State, event: Event) -> State:
        return replace(state, base=event["base"]) if event["type"] == "run.started" else apply(state, event)

    return Fold(directory, lambda: State(base), step)


def runs_here(workspace: Path | None) -> Iterator[RunInfo]:
    """Newest first: those of the repository at `workspace`, or all of them if there is none."""
    root = None
    with suppress(UsageError):
        root = str(Repository.discover(workspace).root) if workspace else None
    for directory in RunDirectory.all():
        with suppress(UsageError):
            order = (info := RunInfo.of(directory)).order
            # Tasks are judged in their worktrees, and looked at from the main one.
            if root in (None, order.repository) or (order.mode == "gates" and root == main_worktree(order.repository)):
                yield info


def chosen(name: str | None, workspace: Path, modes: Sequence[str] | None = None) -> RunInfo:
    """The run with this name, or else the latest one here."""
    if name is not None:
        return RunInfo.of(RunDirectory.named(name))
    latest = next((each for each in runs_here(workspace) if modes is None or each.order.mode in modes), None)
    if latest is None:
        raise UsageError("There is no such run in this repository yet. `swarm runs list --all` shows the others.")
    return latest


def to_resume(name: str | None, workspace: Path) -> RunInfo:
    info = chosen(name, workspace, RESUMABLE_MODES)
    if info.order.mode not in RESUMABLE_MODES:
        raise UsageError(f"Run {info.directory.id} had no worker, so there is nothing to resume. Run it again.")
    if not info.is_going and not info.directory.can_resume and not (info.outcome and not info.outcome.is_unfinished):
        raise UsageError(f"Run {info.directory.id} was cleared away by `swarm runs gc`, and cannot go on.")
    return info


def stop(info: RunInfo) -> None:
    """As Ctrl-C would, and wait until the run has saved its work."""
    if (pid := info.directory.owner()) is None:
        raise UsageError(f"Run {info.directory.id} is not going.")
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    while info.directory.owner() == pid:
        if time.monotonic() > deadline:
            raise SwarmError(f"Run {info.directory.id} has not stopped. `kill -9 {pid}` loses none of its work.")
        time.sleep(POLL_S)


def is_older_than(info: RunInfo, days: float) -> bool:
    touched = max(path.stat().st_mtime for path in info.directory.path.glob("*.json*"))
    return time.time() - touched >= days * SECONDS_A_DAY


def collect(info: RunInfo, with_bundle: bool) -> list[str] | None:
    """Remove a run's files, once its unmerged work is in the refs that this returns. None if it was bare already."""
    directory = info.directory
    if with_bundle:
        from swarm_orchestrator.operations.run_index import index_now

        index_now(directory)
    with directory.owned():
        doomed = [path for path in directory.path.iterdir() if with_bundle or path.name not in KEPT_BY_GC]
        refs = _save_unmerged(info)
        if directory.can_resume:
            _withdraw_questions(directory.id)
        for path in [directory.path] if with_bundle else doomed:
            (remove_tree if path.is_dir() else Path.unlink)(path)
    return refs if doomed else None


def _withdraw_questions(run: str) -> None:
    """Nothing is left that an answer could set going."""
    from swarm_orchestrator.board import asks, runs
    from swarm_orchestrator.store.database import open_database

    with open_database() as database:
        for ask in asks.waiting(database, sender=runs.actor(run)):
            asks.withdraw(database, ask.id, ask.sender)


def _save_unmerged(info: RunInfo) -> list[str]:
    directory, root = info.directory, Path(info.order.repository)
    has_clone = directory.can_resume
    if not has_clone and not directory.pack.exists():
        return []
    if not root.is_dir():
        raise SwarmError(f"It may hold unmerged work, and {root} is gone. Delete {directory.path} yourself.")
    repository = Repository.discover(root)
    if has_clone:
        clone = PrivateClone(directory.work, repository, info.order.base, 1)
        worktrees = Worktrees(clone, directory.private)
        worktrees.close_all()
        commits = unmerged_commits(clone, info.state(), worktrees)
        pack = clone.pack(*commits.values()) if commits else b""
    elif info.outcome:
        commits, pack = info.outcome.unmerged, directory.pack.read_bytes()
    else:
        raise SwarmError(f"Its result is damaged, and {directory.pack} may hold unmerged work. Delete it yourself.")
    # Git forbids some dots in a ref, and no task's id has a comma.
    refs = {f"refs/swarm/saved/{directory.id}/{name.replace('.', ',')}": commit for name, commit in commits.items()}
    if refs:
        repository.save_refs(refs, pack, info.order.base)
    return list(refs)
