"""The first program in a terminal. It takes the command from a private file, since arguments are public.

It runs as a script, with only the standard library, and becomes a small shell that stays to record how the command
ended. That shell holds the terminal's lock for as long as it lives.
"""

import fcntl
import json
import os
import signal
import sys
from pathlib import Path

LOCK_DESCRIPTOR = 9
# The command arrives as arguments, which the shell does not parse.
KEEPER = """\
trap : HUP INT QUIT TERM
files=$1 tmux=$2 socket=$3
shift 3
(exec "$@" 9>&-)
echo $? > "$files/status"
cd "$files/.." && "$tmux" -S "$socket" capture-pane -p -J -S -200 -t "=$SWARM_TERMINAL:" > "$files/screen" 9>&-
"""


def main(files: Path) -> None:
    launch = json.loads((files / "launch.json").read_bytes())
    os.dup2(os.open(files / "lock", os.O_CREAT | os.O_WRONLY, 0o600), LOCK_DESCRIPTOR)
    fcntl.flock(LOCK_DESCRIPTOR, fcntl.LOCK_EX)
    (files / "pid").write_text(str(os.getpid()))
    os.chdir(launch["directory"])
    (files / "launch.json").unlink()
    # Python ignores these, and that would be inherited.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    keeper = ["sh", "-c", KEEPER, "swarm-terminal", str(files), launch["tmux"], launch["socket"]]
    os.execve("/bin/sh", [*keeper, *launch["argv"]], launch["env"] | {"TERM": os.environ["TERM"]})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
