"""Finds, weighs and ends everything that one command started."""

import os
import secrets
import signal
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil

MARKER_VARIABLE = "SWARM_COMMAND_ID"
KILL_PATIENCE_S = 5.0
EXEC_PATIENCE_S = 0.1
RECHECK_S = 0.0003
BUSY = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class ProcessTree:
    """A process belongs to the command by its session, its parent, or a marker in its environment.

    Create this before the command starts: only processes that appear later are examined, so the cost does not grow
    with what else runs on the machine.
    """

    def __init__(self) -> None:
        self.marker = secrets.token_hex(8)
        self._strangers = set(psutil.pids())
        self._members: dict[int, psutil.Process] = {}
        self._leader: int | None = None
        self._undecided = False

    @classmethod
    def started_earlier(cls, marker: str, leader: int | None) -> "ProcessTree":
        """Of a command that another process started."""
        tree = cls()
        tree.marker, tree._leader, tree._strangers = marker, leader, {os.getpid()}
        return tree

    def lead_by(self, pid: int) -> None:
        self._leader = pid

    def refresh(self) -> None:
        present = set(psutil.pids())
        # Forget the ids that are gone, as they may be given out again.
        self._strangers &= present
        self._members = {pid: process for pid, process in self._members.items() if pid in present}
        self._undecided = False
        for pid in sorted(present - self._strangers - self._members.keys()):
            try:
                self._classify(psutil.Process(pid))
            except (psutil.NoSuchProcess, ProcessLookupError):
                # It may have forked on its way out.
                self._undecided = True
                self._strangers.add(pid)
            except (psutil.Error, OSError):
                self._strangers.add(pid)

    def __len__(self) -> int:
        return len(self._members)

    def uses_more_than(self, memory_bytes: int) -> bool:
        # Resident size is cheap to read, but counts a page once for every fork that shares it.
        return all(
            sum(_memory(process, proportional) for process in self._members.values()) > memory_bytes
            for proportional in (False, True)
        )

    def has_captured_more_than(self, written_bytes: int) -> bool:
        """pytest turns output aside into a nameless file, where a flood would fill the disk unseen. Linux only."""
        for pid, descriptor in product(self._members, (1, 2)):
            with suppress(OSError):
                file = Path(f"/proc/{pid}/fd/{descriptor}").stat()
                if not file.st_nlink and file.st_size > written_bytes:
                    return True
        return False

    def kill(self) -> None:
        """Returns once every member is dead."""
        started = time.monotonic()
        # Look before killing: a dead parent no longer identifies its children.
        self.refresh()
        if self._leader is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader, signal.SIGKILL)
        while True:
            killed = [process for process in self._members.values() if _kill_if_alive(process)]
            waited = time.monotonic() - started
            if waited > (KILL_PATIENCE_S if killed else EXEC_PATIENCE_S if self._undecided else 0):
                return
            time.sleep(RECHECK_S)
            self.refresh()

    def _classify(self, process: psutil.Process) -> None:
        if os.getsid(process.pid) == self._leader or process.ppid() in self._members:
            self._members[process.pid] = process
            return
        was_busy = process.status() in BUSY
        environment = process.environ()
        if environment.get(MARKER_VARIABLE) == self.marker:
            self._members[process.pid] = process
        elif environment:
            self._strangers.add(process.pid)
        elif was_busy or process.status() in BUSY:
            # In the middle of an exec, the environment reads as empty.
            self._undecided = True


def _memory(process: psutil.Process, proportional: bool) -> int:
    resident = 0
    with suppress(psutil.Error):
        resident = process.memory_info().rss
        if proportional:
            return int(getattr(process.memory_full_info(), "pss", resident))
    return resident


def _kill_if_alive(process: psutil.Process) -> bool:
    try:
        # A zombie with threads has lost only its main thread.
        if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
            return False
        process.kill()
    except psutil.Error:
        return False
    return True
