"""Where a run keeps its files, what it was asked to do, and whether a process is at it."""

import fcntl
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.directories import private_directory, runs_directory
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.ids import new_run_id
from swarm_orchestrator.base.ledger import SPARE
from swarm_orchestrator.base.pause import Pause
from swarm_orchestrator.system.locks import try_lock

FORMAT = 1
RESUMABLE_MODES = ("task", "goal")
# Whoever asks whether a run is going holds its lock for a moment.
LOCK_TRIES, LOCK_PAUSE_S = 20, 0.02
HOLDS_WORK = ("git", "workers")
ID_VARIABLE = "SWARM_NEW_RUN"
"""How whoever starts a detached run knows its id."""


@dataclass(frozen=True)
class Order:
    mode: str
    repository: str
    base: str
    """The user's commit, without any uncommitted work."""
    title: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    """All that a resumable run needs in order to start again."""
    format: int = FORMAT


@dataclass(frozen=True)
class Outcome:
    """How the last sitting ended."""

    document: dict[str, Any]
    lines: list[tuple[str, str]]
    exit_code: int
    is_unfinished: bool = False
    unmerged: dict[str, str] = field(default_factory=dict)
    """Commits in the run's pack that no branch holds, by task."""


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @classmethod
    def new(cls) -> "RunDirectory":
        runs, given = private_directory(runs_directory()), os.environ.pop(ID_VARIABLE, "")
        return cls(runs / (given if re.fullmatch(r"[\w-]+", given) and not (runs / given).exists() else new_run_id()))

    @classmethod
    def of(cls, id: str) -> "RunDirectory":
        return cls(runs_directory() / id)

    @classmethod
    def all(cls) -> list["RunDirectory"]:
        """Newest first."""
        orders = runs_directory().glob("*/order.json")
        return [cls(each.parent) for each in sorted(orders, key=lambda each: each.stat().st_mtime_ns, reverse=True)]

    @classmethod
    def named(cls, name: str) -> "RunDirectory":
        """By its id, or any part of it that no other has."""
        found = [each for each in cls.all() if name and name in each.id]
        if len(found) != 1:
            problem = f"matches {len(found)} runs" if found else "is not a run"
            raise UsageError(f"'{name}' {problem}. `swarm runs list` shows their ids.")
        return found[0]

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def work(self) -> Path:
        return self.path / "work"

    @property
    def private(self) -> Path:
        return self.path / "private"

    @property
    def pack(self) -> Path:
        return self.path / "unmerged.pack"

    @property
    def pause(self) -> Pause:
        return Pause(self.path / "pause")

    @property
    def order(self) -> Order | None:
        stored = self._read("order.json")
        if stored and stored["format"] != FORMAT:
            raise UsageError(f"Run {self.id} was made by a later release of Swarm. Upgrade to open it.")
        return Order(**stored) if stored else None

    @property
    def outcome(self) -> Outcome | None:
        stored = self._read("outcome.json")
        return Outcome(**stored) if stored else None

    @property
    def can_resume(self) -> bool:
        order, outcome = self.order, self.outcome
        is_open = outcome is None or outcome.is_unfinished
        return order is not None and order.mode in RESUMABLE_MODES and is_open and (self.work / "git").exists()

    def keep(self, record: Order | Outcome) -> None:
        path = self.path / f"{type(record).__name__.lower()}.json"
        path.with_suffix(".partial").write_text(json.dumps(asdict(record)))
        path.with_suffix(".partial").replace(path)

    def forget_outcome(self) -> None:
        (self.path / "outcome.json").unlink(missing_ok=True)

    def _read(self, name: str) -> Any:
        """A power cut can leave one empty. A run without its outcome still has its journal."""
        try:
            return json.loads((self.path / name).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    @contextmanager
    def owned(self) -> Iterator[None]:
        """The kernel gives the lock up when its process ends, however that happens."""
        self.path.mkdir(exist_ok=True)
        with (self.path / "lock").open("a+") as lock:
            for _ in range(LOCK_TRIES):
                if try_lock(lock.fileno(), fcntl.LOCK_EX):
                    break
                time.sleep(LOCK_PAUSE_S)
            else:
                raise UsageError(f"Run {self.id} is still going. Wait for it, or `swarm runs stop {self.id}`.")
            # In place, which takes no new room on a full disk.
            with (self.path / "lock").open("r+") as note:
                note.write(f"{os.getpid():<10}")
            # The index of runs watches this time alone.
            os.utime(self.path.parent)
            yield

    def owner(self) -> int | None:
        """The process that is at it now."""
        try:
            with (self.path / "lock").open() as lock:
                return None if try_lock(lock.fileno(), fcntl.LOCK_SH) else int(lock.read().strip() or 0) or None
        except FileNotFoundError:
            return None

    def tidy(self) -> None:
        """Remove the checkouts, and the clone too unless the run may go on."""
        # It loads git, which those who only look at runs can do without.
        from swarm_orchestrator.system.removal import remove_tree

        if not self.can_resume:
            remove_tree(self.work)
            (self.private / SPARE).unlink(missing_ok=True)
        for each in self.work.glob("*"):
            if each.name not in HOLDS_WORK:
                remove_tree(each)
