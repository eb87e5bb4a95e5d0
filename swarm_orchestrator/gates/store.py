"""Directories in the user's cache that are filled once, whole or not at all, however many runs ask at once."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.directories import cache_directory, private_directory
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.system.locks import try_lock
from swarm_orchestrator.system.removal import remove_tree

POLL_S = 0.1
MAX_IDLE_S = 30 * 24 * 3600


def digest(*parts: object) -> str:
    return sha256(repr(parts).encode(errors="replace")).hexdigest()[:20]


def shelf(kind: str) -> Path:
    try:
        return private_directory(cache_directory() / kind).resolve()
    except OSError as error:
        raise SwarmError(f"Cannot write to {cache_directory()}: {error.strerror}. Set XDG_CACHE_HOME.") from None


def stored(kind: str, key: str, fill: Callable[[Path], None], cancellation: Cancellation) -> Path:
    """A virtual environment cannot be moved, so it is filled in place, and a mark beside it says that it is whole."""
    directory = shelf(kind) / key
    if not is_whole(directory):
        with _locked(directory, cancellation):
            if not is_whole(directory):
                discard(directory)
                directory.mkdir()
                try:
                    fill(directory)
                except BaseException:
                    remove_tree(directory)
                    raise
                directory.with_suffix(".whole").touch()
        _discard_idle(directory.parent)
    return directory


def is_whole(directory: Path) -> bool:
    """Also records that it is still in use."""
    mark = directory.with_suffix(".whole")
    if not (mark.exists() and directory.exists()):
        return False
    mark.touch()
    return True


def discard(directory: Path) -> None:
    directory.with_suffix(".whole").unlink(missing_ok=True)
    remove_tree(directory)


@contextmanager
def _locked(directory: Path, cancellation: Cancellation) -> Iterator[None]:
    with directory.with_suffix(".lock").open("w") as file:
        while not try_lock(file.fileno(), fcntl.LOCK_EX):
            cancellation.sleep(POLL_S)
        yield


def _discard_idle(parent: Path) -> None:
    for mark in parent.glob("*.whole"):
        with suppress(OSError):
            if time.time() - mark.stat().st_mtime > MAX_IDLE_S:
                discard(mark.with_suffix(""))
