import sys
import urllib.request

import psutil
import pytest

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.board import asks, events, leases, tasks
from swarm_orchestrator.board.search import search
from swarm_orchestrator.cli import app
from swarm_orchestrator.operations import processes, state
from swarm_orchestrator.store.backups import back_up
from swarm_orchestrator.store.database import database_file, open_database
from tests.rules.labelled import decided
from tests.support.projects import swarm


@pytest.fixture
def say(capsys, notes, monkeypatch):
    """A command's exit code and all that it printed."""
    monkeypatch.chdir(notes.root)
    return lambda *words: (app.main(list(words)), "".join(capsys.readouterr()))


@pytest.mark.parametrize(
    "slip", ["tasks list", "task lst", "tsk add x", "inbx", "task fix the bug", "procs", "send it"]
)
def test_a_slip_starts_no_run(slip, say, home, monkeypatch):
    monkeypatch.setenv("SWARM_AGENT", "cmd:true")
    assert say(*slip.split())[0] == 2 and not list(home.glob(".local/state/swarm/runs/*"))


@pytest.mark.parametrize("slip", ["task list", "task done 3", "state prune", "answer 3 allow"])
def test_a_command_in_quotes_starts_no_run(slip, say, monkeypatch):
    monkeypatch.setenv("SWARM_AGENT", "cmd:true")
    code, said = say(slip)
    assert code == 2 and "without the quotes" in said


def test_a_question_goes_to_a_person_and_its_answer_comes_back_once(notes, acting_as, say):
    with acting_as("one") as name:
        notes.swarm("send", "person", "Which zone?\x1b[2J", "--choice", "UTC")
        assert "its own" in notes.swarm("answer", 1, "UTC").err
    shown = say("inbox")[1]
    assert f"question from {name}" in shown and "\x1b" not in shown
    assert say("answer", "1,2", "utc")[0] == 2 and say("answer", "1", "utc")[0] == 0
    assert "not an agent" in say("send", "nobody", "Hello")[1] and say("send", "one", "Hello")[0] == 0
    with acting_as("one"):
        first, second = (notes.swarm("inbox", "--json").json["news"] for _ in range(2))
    assert [each["answer"] or each["text"] for each in first] == ["UTC", "Hello"] and second == []


def test_search_finds_each_kind_and_takes_any_text_as_words(database):
    task = tasks.add(database, "/r", "Migrate the ledger", "person")
    asks.open_ask(database, "handoff", "a", "The ledger migrations deadlock", repository="/r", task=task.id)
    asks.open_ask(database, "message", "a", "A private word on the ledger", repository="/r")
    assert [each.kind for each in search(database, "deadlocking")] == ["handoff"]
    events.record(database, "rule.hit", {"command": "rm -rf ledger/"}, repository="/r")
    events.record(database, "run.ended", {"run": "7", "findings": [{"message": "ledger.py"}]}, repository="/other")
    tasks.edit(database, task.id, "person", body="Use batches")
    assert sorted(each.kind for each in search(database, "ledger")) == ["handoff", "incident", "result", "task"]
    assert [each.run for each in search(database, "ledg", "/other")] == ["7"]
    assert [each.task for each in search(database, "batches")] == [task.id]
    assert [each.kind for each in search(database, '-rf "ledger/* (')] == ["incident"]


def test_a_server_has_its_own_port_and_stops_with_all_that_it_started(notes, database):
    serve = f"setsid sleep 60 & exec {sys.executable} -m http.server --bind 127.0.0.1 {{port}}"
    started = notes.swarm("proc", "start", "--json", "sh", "-c", serve).json
    server = processes.servers(database, str(notes.root))[0]
    family = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
    try:
        assert started["listening"] and len(family) == 2
        with urllib.request.urlopen(f"http://127.0.0.1:{server.port}/list.txt") as page:
            assert page.read().startswith(b"one")
        with pytest.raises(leases.Held):
            processes.start_server(database, "a", ["true"], notes.root, server.port)
        with pytest.raises(UsageError, match="Only a person"):
            processes.stop_server(database, "a", server.id)
        failing = processes.start_server(database, "a", ["sh", "-c", "echo No luck on $PORT"], notes.root)
        with pytest.raises(SwarmError, match=f"No luck on {failing.port}"):
            processes.wait_until_listening(database, failing, 30)
    finally:
        processes.stop_server(database, "person", server.id)
    assert failing.port != server.port and leases.current(database) == []
    assert not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family)


def test_the_rules_see_the_command_that_a_server_would_run():
    assert decided("swarm proc start --port 4200 -- rm -rf /").outcome == "deny"
    assert decided("swarm proc start npm run dev").outcome == "allow"


def test_what_an_agent_starts_as_a_server_does_not_pass_for_a_person(notes, database):
    ask = asks.open_ask(database, "permission", "a", "May I?")
    argv = [sys.executable, "-m", "swarm_orchestrator", "answer", str(ask.id), "allow"]
    with pytest.raises(SwarmError, match="cannot answer its own"):
        processes.wait_until_listening(database, processes.start_server(database, "a", argv, notes.root), 60)


def test_a_backup_replaces_a_live_or_a_damaged_database_and_a_bad_one_replaces_nothing(tmp_path):
    with open_database() as database:
        tasks.add(database, "/r", "Kept", "person")
        backup = back_up()
        tasks.add(database, "/r", "Later", "person")
        (tmp_path / "cut.db").write_bytes(backup.read_bytes()[:10_000])
        with pytest.raises(UsageError, match="nothing was changed"):
            state.restore(tmp_path / "cut.db")
        _, replaced = state.restore(None)
        assert [each.title for each in tasks.listed(database)] == ["Kept"]
    database_file().write_bytes(b"damaged" * 1000)
    assert "swarm state restore" in swarm("task", "list", "--all").err
    assert swarm("state", "restore", replaced).code == 0
    with open_database() as database:
        assert [each.title for each in tasks.listed(database)] == ["Kept", "Later"]
    assert backup.stat().st_mode & 0o077 == database_file().stat().st_mode & 0o077 == 0


def test_pruning_keeps_history_and_whatever_is_open(database):
    task = tasks.add(database, "/r", "Open", "person")
    handoff = asks.open_ask(database, "handoff", "a", "Needed still", task=task.id)
    question = asks.open_ask(database, "question", "a", "Open still")
    asks.withdraw(database, asks.open_ask(database, "question", "a", "Closed").id, "a")
    events.record(database, "rule.hit", {"command": "ancient"}, at=1)
    assert search(database, "ancient") and state.prune(database, "person", 1).events == 1
    assert search(database, "ancient") == [] and state.prune(database, "person", 0).asks == 1
    assert asks.latest(database, 9) == [handoff, question] and tasks.history(database, task.id, 9)
