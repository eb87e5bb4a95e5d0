"""Starting a process that outlives its starter."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from swarm_orchestrator.system.process_tree import MARKER_VARIABLE


def start_module(
    module: str, arguments: Sequence[str], cwd: Path, log: Path, env: Mapping[str, str], stdin: BinaryIO | None = None
) -> subprocess.Popen[bytes]:
    """`env` adds to the starter's own. Its errors go to `log`, and its output nowhere."""
    with log.open("wb") as errors:
        return start_program([sys.executable, "-P", "-m", module, *arguments], cwd, env, stdin, None, errors)


def start_program(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: BinaryIO | None,
    stdout: BinaryIO | None,
    stderr: BinaryIO,
) -> subprocess.Popen[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name != MARKER_VARIABLE}
    process = subprocess.Popen(
        argv,
        cwd=cwd,
        env={**inherited, **env},
        stdin=stdin or subprocess.DEVNULL,
        stdout=stdout or subprocess.DEVNULL,
        stderr=stderr,
        start_new_session=True,
    )
    # A server that lives on would otherwise gather zombies.
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    return process
