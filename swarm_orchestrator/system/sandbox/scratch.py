"""A private directory that is removed whatever a command left in it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from swarm_orchestrator.system.removal import remove_by_force

# A Unix socket's path holds about 100 bytes, and test runners nest several directories under TMPDIR.
MAX_PARENT_LENGTH = 24


@contextmanager
def scratch_directory() -> Iterator[Path]:
    parent = os.path.realpath(tempfile.gettempdir())
    path = Path(tempfile.mkdtemp(prefix="swarm-", dir=parent if len(parent) <= MAX_PARENT_LENGTH else "/tmp")).resolve()
    try:
        yield path
    finally:
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):
            remove_by_force(path)
