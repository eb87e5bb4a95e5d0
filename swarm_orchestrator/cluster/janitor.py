"""A process that outlives a worker, however that ends, to clear up after it."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from swarm_orchestrator.system.process_tree import KILL_PATIENCE_S, MARKER_VARIABLE


@contextmanager
def cleared_afterwards(*directories: Path) -> Iterator[None]:
    argv = [sys.executable, "-P", "-m", __name__, *map(str, directories)]
    # The kernel closes our end of its pipe even if we are killed, and no command of a job inherits that.
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, cwd="/", start_new_session=True):
        yield


def _orphans(directories: Sequence[Path]) -> Iterator[psutil.Process]:
    """Only bubblewrap ends a command with its parent. Every command of a job has its HOME in the worker's files."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            env = process.environ()
            if MARKER_VARIABLE in env and any(map(Path(env.get("HOME", os.sep)).is_relative_to, directories)):
                yield process


def _clear(directories: Sequence[Path]) -> None:
    from swarm_orchestrator.system.removal import remove_tree

    while orphans := list(_orphans(directories)):
        for process in orphans:
            with suppress(psutil.Error):
                process.kill()
        if psutil.wait_procs(orphans, KILL_PATIENCE_S)[1]:
            break
    for directory in directories:
        remove_tree(directory)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _clear(list(map(Path, sys.argv[1:])))
