"""Deleting directories, also those that shutil cannot."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.system.process import Command, run

DELETING_THREADS = 8


def remove_tree(directory: Path) -> None:
    """Delete a tree in which tests may have left read-only directories."""
    # Deleting mostly waits for the disk, and a run leaves several checkouts.
    with suppress(OSError), ThreadPoolExecutor(DELETING_THREADS) as pool:
        for each in () if directory.is_symlink() else directory.iterdir():
            pool.submit(shutil.rmtree, each, ignore_errors=True)
    with suppress(RecursionError):
        shutil.rmtree(directory, ignore_errors=True)
    if directory.is_dir() and not directory.is_symlink():
        remove_by_force(directory.absolute())


def remove_by_force(path: Path) -> None:
    """For read-only or very deep directories. Neither program follows the links in them."""
    for argv in (["chmod", "-R", "u+rwX", str(path)], ["rm", "-rf", str(path)]):
        run(Command(argv, path.parent, {"PATH": os.environ.get("PATH", os.defpath)}), Cancellation())
