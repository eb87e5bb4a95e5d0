"""Swarm's own tmux server. The user's server and settings are never touched."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError

# Relative, and tmux always runs in its directory: a socket's path may have only about 100 bytes.
SOCKET = "tmux.sock"
TIMEOUT_S = 15
TRIES, RETRY_S = 5, 0.05
SERVER_WAS_LEAVING = (b"server exited", b"lost server")
# The server outlives its starter, so it is given none of the starter's keys.
KEPT_VARIABLES = ("PATH", "HOME", "TERM", "TERMINFO", "TERMINFO_DIRS", "LANG", "LC_ALL", "LC_CTYPE")
SETTINGS = """\
set -s escape-time 10
set -s focus-events on
set -g default-terminal screen-256color
set -ga terminal-overrides ",xterm-256color:Tc"
set -g default-shell /bin/sh
set -g history-limit 10000
set -g status off
set -g mouse on
set -g prefix None
bind -n C-] detach-client
"""


def directory() -> Path:
    return state_directory() / "terminals"


def program() -> str:
    if found := shutil.which("tmux"):
        return str(Path(found).absolute())
    raise SwarmError("Managed terminals need tmux, which is not on the PATH. Install it with your package manager.")


def command(*arguments: str) -> list[str]:
    """To be run in `directory()`."""
    return [program(), "-u", "-S", SOCKET, "-f", "tmux.conf", *arguments]


def environment() -> dict[str, str]:
    return {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}


def version() -> str:
    return _run([program(), "-V"], Path("/"), b"")


def configure() -> None:
    (private_directory(directory()) / "tmux.conf").write_text(SETTINGS)


def call(*arguments: str, stdin: bytes = b"") -> str:
    """tmux splits and expands its arguments, so none of them may be anybody's free text."""
    return _run(command(*arguments), directory(), stdin)


def _run(argv: list[str], cwd: Path, stdin: bytes) -> str:
    for _ in range(TRIES):
        try:
            done = subprocess.run(argv, cwd=cwd, env=environment(), input=stdin, capture_output=True, timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise SwarmError(f"tmux did not answer in {TIMEOUT_S} seconds. Try again.") from None
        if not any(words in done.stderr for words in SERVER_WAS_LEAVING):
            break
        time.sleep(RETRY_S)
    if done.returncode:
        raise SwarmError(f"tmux failed: {done.stderr.decode(errors='replace').strip()}.")
    return done.stdout.decode(errors="replace").rstrip()
