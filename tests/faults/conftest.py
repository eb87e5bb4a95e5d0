import contextlib
import shutil
import tempfile
from pathlib import Path

import psutil
import pytest


@pytest.fixture
def leftovers(home, monkeypatch):
    """A function that lists the temporary files, checkouts and processes that runs have left."""
    # Swarm would pass over a directory with a long name, for the sake of sockets.
    temporary = Path(tempfile.mkdtemp(dir="/tmp"))
    monkeypatch.setenv("TMPDIR", str(temporary))

    def processes():
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(home):
                    yield process.cmdline()

    yield lambda: [*temporary.iterdir(), *home.glob(".local/state/swarm/runs/*/work"), *processes()]
    shutil.rmtree(temporary)
