"""A notification on the user's desktop."""

import html
import subprocess
import sys

from swarm_orchestrator.base.errors import SwarmError

TIMEOUT_S = 5
SCRIPT = ("on run words", "display notification (item 2 of words) with title (item 1 of words)", "end run")


def notify(title: str, message: str) -> None:
    """Both stay text: they are arguments, never script or markup."""
    if sys.platform == "darwin":
        argv = ["osascript", *(word for line in SCRIPT for word in ("-e", line)), "--", title, message]
    else:
        argv = ["notify-send", "--app-name=Swarm", "--", title, html.escape(message, quote=False)]
    try:
        subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_S, check=True)
    except FileNotFoundError:
        raise SwarmError(f"Desktop notices need {argv[0]}, which is not on the PATH. Install it.") from None
    except subprocess.SubprocessError:
        raise SwarmError(f"{argv[0]} could not show a notice. Watch from within a desktop session.") from None
