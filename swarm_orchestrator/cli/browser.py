"""Opening a page for the user."""

import os
import subprocess
import sys
from collections.abc import Mapping


def open_in_browser(address: str, env: Mapping[str, str] = os.environ, waits: bool = True) -> None:
    """A browser that $BROWSER names keeps its starter until it is closed, which a server cannot wait for."""
    # With no display, Python would start a text browser in this terminal.
    if sys.platform == "darwin" or any(map(env.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        opener = [sys.executable, "-I", "-c", "import sys, webbrowser; webbrowser.open(sys.argv[1])", address]
        process = subprocess.Popen(opener, env=env, start_new_session=not waits)
        if waits:
            process.wait()
