"""File locks, which the kernel gives up when their holder ends, however that happens."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    try:
        with path.open() as lock:
            return not try_lock(lock.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Without `wait`, gives False if another holds it."""
    with path.open("a") as lock:
        if wait:
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield wait or try_lock(lock.fileno(), fcntl.LOCK_EX)
