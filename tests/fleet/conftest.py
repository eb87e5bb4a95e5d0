import subprocess

import pytest

from swarm_orchestrator.system.terminals import terminal, tmux


@pytest.fixture
def holder(home, tool, monkeypatch):
    """A tmux server for this test alone, in a state directory whose path is too long for a socket."""
    tool("tmux")
    monkeypatch.setenv("XDG_STATE_HOME", str(home / ("state #{pane_id} " + "x" * 120)))
    yield
    for each in terminal.all_terminals():
        if each.status == "running":
            each.stop()
    if tmux.directory().exists():
        subprocess.run(tmux.command("kill-server"), cwd=tmux.directory(), capture_output=True)
