"""The agent CLI that called the hook."""

import os
import sys
from pathlib import Path

from swarm_orchestrator.rules.shell.wrappers import SHELLS

HEADLESS = {b"-p", b"--prompt", b"--print"}


def agents_pid(may_be_slow: bool = True) -> int | None:
    """The nearest ancestor that is no shell."""
    if sys.platform != "linux":
        if not may_be_slow:
            return None
        import psutil

        return next((each.pid for each in psutil.Process().parents() if each.name() not in SHELLS), None)
    pid = os.getppid()
    try:
        while True:
            name, _, rest = Path(f"/proc/{pid}/stat").read_bytes().partition(b"(")[2].rpartition(b")")
            if os.fsdecode(name) not in SHELLS:
                return pid if pid > 1 else None
            pid = int(rest.split()[1])
    except OSError:
        return None


def is_surely_interactive() -> bool:
    """A person is at its terminal. Without one, Gemini waits for ever for the answer to a hook's question."""
    pid = agents_pid(may_be_slow=False)
    if pid is None or "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS")):
        return False
    try:
        streams = [str(Path(f"/proc/{pid}/fd/{number}").readlink()) for number in (0, 1)]
        arguments = {each.partition(b"=")[0] for each in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")}
    except OSError:
        return False
    return all(each.startswith(("/dev/pts/", "/dev/tty")) for each in streams) and not arguments & HEADLESS
