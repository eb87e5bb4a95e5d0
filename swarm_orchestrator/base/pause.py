"""A request from another process that a run's workers wait. It lapses by itself, so nothing stays paused."""

import os
import threading
import time
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation

LAPSE_S, POLL_S = 60, 0.2


class Pause:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._waiting, self._since, self._waited = 0, 0.0, 0.0

    def ask(self) -> None:
        """Ask again within LAPSE_S to keep it up."""
        os.close(os.open(self._path, os.O_CREAT, 0o600))
        os.utime(self._path)

    def lift(self) -> None:
        self._path.unlink(missing_ok=True)

    @property
    def is_asked(self) -> bool:
        try:
            return abs(time.time() - self._path.stat().st_mtime) < LAPSE_S
        except FileNotFoundError:
            return False

    @property
    def seconds(self) -> float:
        """For how long any worker has waited."""
        with self._lock:
            return self._waited + (time.monotonic() - self._since if self._waiting else 0)

    def wait(self, cancellation: Cancellation) -> None:
        if not self.is_asked:
            return
        self._count(+1)
        try:
            while self.is_asked:
                cancellation.sleep(POLL_S)
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._lock:
            now = time.monotonic()
            self._waited += now - self._since if self._waiting else 0
            self._waiting, self._since = self._waiting + change, now
