"""Looking into a terminal, and typing there. Any number of viewers can, and it runs on when they leave."""

import os
import signal
import subprocess
import termios
from typing import Self

from swarm_orchestrator.system.terminals import tmux
from swarm_orchestrator.system.terminals.terminal import Terminal

MOST_CELLS = 1000
LEAVE_S = 2


def _command(terminal: Terminal) -> list[str]:
    terminal.check_running()
    return tmux.command("attach-session", "-E", "-t", terminal.target)


def attach_here(terminal: Terminal) -> int:
    """In the caller's own terminal, until the person detaches."""
    return subprocess.call(_command(terminal), cwd=tmux.directory(), env=tmux.environment())


class Attachment:
    """A pseudo-terminal that speaks as xterm-256color.

    Read the screen's bytes from `descriptor`, and write keys to it. Once the terminal has ended, a read gives no bytes
    or fails with EIO.
    """

    def __init__(self, terminal: Terminal, columns: int, rows: int) -> None:
        argv, env = _command(terminal), tmux.environment() | {"TERM": "xterm-256color"}
        self.descriptor, theirs = os.openpty()
        try:
            self._set_size(columns, rows)
            self._client = subprocess.Popen(
                argv, cwd=tmux.directory(), env=env, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
            )
        except BaseException:
            os.close(self.descriptor)
            raise
        finally:
            os.close(theirs)

    def resize(self, columns: int, rows: int) -> None:
        self._set_size(columns, rows)
        # It is not the client's controlling terminal, so the kernel sends nothing.
        self._client.send_signal(signal.SIGWINCH)

    def _set_size(self, columns: int, rows: int) -> None:
        termios.tcsetwinsize(self.descriptor, (min(max(rows, 2), MOST_CELLS), min(max(columns, 2), MOST_CELLS)))

    def close(self) -> None:
        if self.descriptor < 0:
            return
        self._client.terminate()
        os.close(self.descriptor)
        self.descriptor = -1
        try:
            self._client.wait(LEAVE_S)
        except subprocess.TimeoutExpired:
            self._client.kill()
            self._client.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
