"""Real runs, as the index, the commands and the budgets see them."""

import csv
import io
import os
import signal
import time

import pytest

from swarm_orchestrator.board import events, runs
from swarm_orchestrator.operations import fleet, reporting
from swarm_orchestrator.operations.run_index import catch_up
from swarm_orchestrator.store.database import database_file, open_database
from tests.goal.notes import Notes
from tests.spend.transcripts import CLAUDE
from tests.support.model_server import ModelServer, cut, say, stall
from tests.support.projects import finish, start_swarm

WRITE = [("declare", {"files": ["new.txt"]}), ("write", {"path": "new.txt", "content": "one\n"})]
DONE = [("finish", {"status": "done", "summary": "Added."})]
A_DOLLAR = (250_000, 0, 0)


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path / "notes")


def paying(server):
    return {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": server.url}


def test_a_budget_turns_a_run_away_stops_one_midway_and_lets_it_go_on(notes, configure):
    task = ("Add \x1b[31m=notes", "--model", f"anthropic:{CLAUDE}", "--json")
    configure("budget.daily = { warn = 0.5, ask = 1.5 }")
    script = [
        say(calls=WRITE[:1], usage=A_DOLLAR),
        say(calls=WRITE[1:], usage=A_DOLLAR),
        cut(),
        say(calls=DONE, usage=A_DOLLAR),
    ]
    with ModelServer(script) as server:
        stopped = notes.swarm(*task, env=paying(server))
        assert (stopped.code, stopped.json["resumable"], len(server.requests)) == (4, True, 2)
        assert "warning level" in stopped.err and "budget has been reached" in stopped.json["causes"][0]
        refused = notes.swarm(*task, env=paying(server))
        assert (refused.code, len(server.requests)) == (4, 2) and "$2.00 today" in refused.err
        assert "past $1.50 today" in notes.swarm("budget", "allow").out
        resumed = notes.swarm("resume", "--json", env=paying(server))
    assert resumed.verdict == "accepted"

    status = notes.swarm("status", "--json").json
    (member,) = status["members"]
    assert (member["state"], member["verdict"], member["model"]) == ("ended", "accepted", CLAUDE)
    assert member["usage"]["costMicros"] == status["today"]["costMicros"] == resumed.json["usage"]["costMicros"]
    log = notes.swarm("log", resumed.json["run"][-6:], "--kind", "run", "--json").json["events"]
    ends = [(each["kind"], each["data"].get("verdict")) for each in log if each["kind"] != "run.progress"]
    assert ends == [
        ("run.started", None),
        ("run.ended", "inconclusive"),
        ("run.started", None),
        ("run.ended", "accepted"),
    ]
    for command in ("status", "log", "report spend --by task", "report outcomes"):
        text = notes.swarm(*command.split()).out
        assert "\\x1b[31m=notes" in text and "\x1b" not in text
    (row,) = csv.DictReader(io.StringIO(notes.swarm("report", "spend", "--by", "project", "--format", "csv").out))
    assert (row["project"], row["calls"]) == (str(notes.root), "4") and 3 < float(row["costDollars"]) < 3.1

    with open_database() as database:
        before = [reporting.report(database, name).rows for name in ("spend", "gates", "outcomes")]
    assert all(before)
    for file in database_file().parent.glob("swarm.db*"):
        file.unlink()
    assert notes.swarm("runs", "gc", "--days", "0", "--bundles").code == 0
    with open_database() as database:
        assert [reporting.report(database, name).rows for name in ("spend", "gates", "outcomes")] == before
        assert fleet.snapshot(database).members == []


def test_a_run_needs_no_database_and_is_seen_working_then_crashed(notes, home):
    assert notes.write({"new.txt": "one\n"}).swarm("gates").code == 0
    with ModelServer([say(calls=WRITE), stall()]) as server:
        run = start_swarm("Add notes", "--model", "local:scripted", "--local-endpoint", server.url, cwd=notes.root)
        try:
            deadline = time.monotonic() + 60
            while len(server.requests) < 2 and run.poll() is None and time.monotonic() < deadline:
                time.sleep(0.02)
            assert not database_file().exists()
            os.utime(database_file().parent / "runs", (1, 1))
            with open_database() as database:
                working, judged = fleet.snapshot(database).members
                assert (working.state, working.pid, working.detail) == ("working", run.pid, "attempt 1 of 3")
                assert (working.context_tokens, working.cost_micros, judged.verdict) == (120, 0, "accepted")
                assert fleet.snapshot(database, now=time.time() + 3600).members[0].state == "stuck"
                written = database.using(runs.SCHEMA).total_changes
                catch_up(database)
                assert database.using(runs.SCHEMA).total_changes == written
        finally:
            run.send_signal(signal.SIGKILL)
            finish(run)
    with open_database() as database:
        crashed = fleet.snapshot(database).members[0]
        assert (crashed.state, crashed.can_resume) == ("crashed", True)
        catch_up(database)
        assert [each.data["crashed"] for each in events.latest(database, 9, kind="run.ended")] == [False, True]
        assert [crashed.is_past(crashed.last_active + each) for each in (60, 7200)] == [False, True]
        runs.keep(database, runs.get(database, crashed.session)._replace(cause="error"), [])
        assert [each.state for each in fleet.snapshot(database).members] == ["ended", "ended"]
