"""Managed terminals, on a real tmux."""

import os
import select
import shlex
import sys

import psutil
import pytest

from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.board import agents
from swarm_orchestrator.operations import terminals
from swarm_orchestrator.store.database import open_database
from swarm_orchestrator.system.terminals import tmux
from tests.support.projects import swarm
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("holder")
SWARM = shlex.join([sys.executable, "-P", "-m", "swarm_orchestrator"])


def ended(name):
    return eventually(lambda: (found := terminals.named(name)).status != "running" and found)


def test_a_terminal_outlives_its_starter_gets_text_as_text_and_keeps_how_it_ended(tmp_path):
    place = tmp_path / "a #(dir);"
    place.mkdir()
    script = 'echo "$SWARM_TERMINAL $MINE [$TMUX] $1"; head -n 3 > typed; exit 7'
    started = swarm("agent", "start", "--json", "sh", "-c", script, "sh", "word;", cwd=place, env={"MINE": "mine"})
    assert [(each["name"], each["status"]) for each in started.json["terminals"]] == [("sh-1", "running")]
    assert "MINE" not in tmux.call("show-environment", "-g")

    terminals.send("sh-1", "C-c")
    with pytest.raises(UsageError, match="control character"):
        terminals.send("sh-1", "\x1b[201~y")
    terminals.send("sh-1", "-n $(touch no) #{pane_id} é;\nEnter")

    assert (ended("sh-1").status, ended("sh-1").exit_code) == ("exited", 7)
    assert (place / "typed").read_text() == "C-c\n-n $(touch no) #{pane_id} é;\nEnter\n"
    assert terminals.screen("sh-1").startswith("sh-1 mine [] word;")
    with pytest.raises(UsageError, match="not running"):
        terminals.send("sh-1", "more")


def test_a_viewer_types_resizes_and_leaves_and_stopping_ends_all_that_was_started(tmp_path):
    terminals.start("sh", tmp_path, "shell")
    seen = bytearray()

    def shows(text):
        if select.select([viewer.descriptor], [], [], 0.1)[0]:
            seen.extend(os.read(viewer.descriptor, 65536))
        return text in seen

    with terminals.attach("shell", 90, 20) as viewer:
        os.write(viewer.descriptor, b"nohup sleep 600 & echo $! > pid; while sleep 0.05; do stty size; done\r")
        eventually(lambda: shows(b"20 90"))
        viewer.resize(70, 30)
        eventually(lambda: shows(b"30 70"))
    assert terminals.named("shell").status == "running"

    sleeper = psutil.Process(int((tmp_path / "pid").read_text()))
    assert terminals.stop("shell").status == "stopped"
    assert not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE
    terminals.forget("shell")
    assert terminals.listed() == []


def test_an_agent_cannot_answer_a_prompt_as_the_person(tmp_path):
    script = f"env -u SWARM_TERMINAL {SWARM} agent send asking yes"
    terminals.start(["sh", "-c", script], tmp_path, "asking")
    assert ended("asking").exit_code == 2 and "Only a person" in terminals.screen("asking")

    terminals.start("cat", tmp_path, "other")
    with open_database() as database:
        agents.seen(database, "claude", "abcdef", "working", pid=os.getppid())
    for attempt in (lambda: terminals.send("other", "yes"), lambda: terminals.attach("other")):
        with pytest.raises(UsageError, match="Only a person"):
            attempt()


def test_a_group_starts_whole_or_not_at_all_and_only_the_user_defines_one(tmp_path, configure):
    configure('[groups.pair]\na.command = "cat"\nb = { command = "cat -u", directory = "sub" }\n')
    with pytest.raises(UsageError, match="sub is not a directory"):
        terminals.start_group("pair", tmp_path)
    assert terminals.listed() == []

    (tmp_path / "sub").mkdir()
    first = terminals.start_group("pair", tmp_path)
    assert [(each.name, each.status) for each in first] == [("pair-a", "running"), ("pair-b", "running")]
    assert terminals.start_group("pair", tmp_path) == first
    with pytest.raises(UsageError, match="Its groups are pair"):
        terminals.start_group("trio", tmp_path)
    with pytest.raises(UsageError, match="cannot set `groups`"):
        load_settings({}, b'groups.pair.a.command = "cat"')


def test_each_mistake_is_named(tmp_path, monkeypatch):
    terminals.start("cat", tmp_path, "taken")
    for command, name, problem in [
        ("no-such-program", None, "not a program"),
        ("cat", "../up", "cannot name"),
        ("cat", "taken", "running already"),
        ("cat 'x", None, "cannot be split"),
        ("", None, "Name a command"),
    ]:
        with pytest.raises(UsageError, match=problem):
            terminals.start(command, tmp_path, name)
    with pytest.raises(UsageError, match="no terminal 'take'"):
        terminals.send("take", "x")
    with monkeypatch.context() as bare, pytest.raises(SwarmError, match="need tmux"):
        bare.setenv("PATH", str(tmp_path))
        terminals.start("/bin/cat", tmp_path)
