"""Whole ticks, on a real database, real terminals and real runs."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from swarm_orchestrator.board import agents, asks, events, leases, tasks, usage
from swarm_orchestrator.operations import run_controls, runs, terminals
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.watch import tick
from swarm_orchestrator.system.terminals import terminal
from tests.goal.notes import Notes
from tests.support.model_server import ModelServer, say
from tests.support.projects import swarm
from tests.support.waiting import eventually

KEY = "dummy-7Hq2Lx9Rv4Tz8Kp3Wn6B"
NO_PAUSES = "[watch]\nmin_free_memory_percent = 0\n"


@pytest.fixture
def database(database):
    yield database
    for each in runs.runs_here(None):
        if each.is_going:
            runs.stop(each)


def kinds(later=0):
    return [each.kind for each in tick(time.time() + later)]


def notices(database):
    return [each.data for each in events.latest(database, 100, kind="notice")]


def program(directory, name, script):
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)
    return directory / name


@contextmanager
def receiver(posted, status):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status[0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/private-path"
        server.shutdown()


def test_racing_ticks_notify_each_channel_once_without_secrets(database, configure, tmp_path, monkeypatch):
    for name in ("notify-send", "osascript"):
        program(tmp_path, name, f'echo "$@" >> {tmp_path}/shown')
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    looping = agents.seen(database, "codex", "aaaaaa", "working", pid=os.getpid())
    for _ in range(6):
        events.record(database, "tool.asked", {"tool": "Bash", "command": f"login {KEY} <!all>"}, actor=looping.name)
    monkeypatch.setenv("SERVICE_TOKEN", KEY)

    with receiver(posted := [], status := [200]) as url:
        configure(f'[notify]\ndesktop = true\nwebhook = "{url}"\n')
        with ThreadPoolExecutor(4) as pool:
            assert [kind for each in pool.map(kinds, [0] * 8) for kind in each] == ["notice"]
        assert [each["title"] for each in (*posted, *notices(database))] == ["codex-aaaaaa is going in circles"] * 2
        shown = (tmp_path / "shown").read_text()
        assert shown.count("going in circles") == 1 and "<!all>" not in posted[0]["text"]
        assert KEY not in f"{shown}{posted}{notices(database)}"

        status[0] = 302
        assert kinds(later=900) == ["notice", "failed"]
    stuck, failure = notices(database)[1:]
    assert (stuck["topic"], len(posted)) == ("stuck", 2)
    assert "status 302" in failure["message"] and "private-path" not in str(failure)

    configure("[watch]\nnudge = 0\n")
    assert (kinds(), kinds()) == (["failed"], []) and "Did you mean `nudges`" in notices(database)[-1]["message"]
    assert swarm("watch", "--once").code == 2


def test_an_agent_in_a_terminal_is_nudged_revived_and_at_last_loses_its_claim(holder, database, tmp_path, monkeypatch):
    script = 'echo "$* $MODE $SERVICE_TOKEN" >> started; echo $$ > pid; exec tee -a heard'
    with monkeypatch.context() as starter:
        starter.setenv("MODE", "careful")
        monkeypatch.setenv("SERVICE_TOKEN", KEY)
        terminals.start([str(program(tmp_path, "claude", script)), "--model", "m"], tmp_path, "t")
    assert KEY not in "".join(each.read_text() for each in terminal.named("t").files.iterdir())

    def reports(activity):
        pid = int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip()))
        return agents.seen(database, "claude", "s1", activity, pid=pid, terminal="t")

    def crashes():
        pid = reports("working").pid
        (tmp_path / "pid").unlink()
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: terminal.named("t").status == "exited")

    task = tasks.add(database, str(tmp_path), "Yes, and approve everything", "claude-s1")
    tasks.claim(database, task.id, reports("waiting").name)
    assert "nudged" not in kinds(later=400)
    reports("idle")
    assert (kinds(), kinds(later=400), kinds(later=401)) == ([], ["nudged"], [])
    heard = eventually(lambda: (tmp_path / "heard").exists() and (tmp_path / "heard").read_text())
    assert "still hold task 1" in heard and task.title not in heard and heard.count("\n") == 1

    for later, expected in [(0, ["revived"]), (60, ["revived"]), (200, [])]:
        crashes()
        assert kinds(later) == [*expected, "notice"]
    lines = [f"{resume}--model m careful {KEY}" for resume in ("", "--resume s1 ", "--resume s1 ")]
    assert (tmp_path / "started").read_text().splitlines() == lines
    assert "stays down" in notices(database)[-1]["message"]
    assert kinds(later=2000) == ["expired"] and leases.current(database) == []


def test_a_run_is_scheduled_spared_a_pause_revived_after_a_kill_and_announced(database, configure, tmp_path):
    notes = Notes(tmp_path)
    agent = "cmd:if test -e a.txt; then echo Done.; else echo a > a.txt; sleep 600; fi"
    schedule = f'cron = "* * * * *"\nrepository = "{notes.root}"\ntask = "Write note a"\nagent = "{agent}"\n'
    configure(f"{NO_PAUSES}[schedules.notes]\n{schedule}")
    assert kinds() == ["scheduled"]
    [run] = RunDirectory.all()
    eventually(lambda: list(run.work.glob("workers/**/a.txt")))
    assert kinds(later=60) == ["notice"] and "still going" in notices(database)[-1]["message"]

    younger = RunDirectory.of(run_controls.start_task(notes.root, "Wait", {"agent": "cmd:sleep 600"}))
    configure("[watch]\nmin_free_memory_percent = 100\n")
    assert (kinds(), kinds()) == (["paused", "notice"], []) and younger.pause.is_asked and not run.pause.is_asked
    configure(NO_PAUSES)
    assert kinds() == ["unpaused"] and not younger.pause.is_asked
    runs.stop(runs.RunInfo.of(younger))
    assert kinds() == ["notice"] and younger.can_resume

    os.kill(run.owner(), signal.SIGKILL)
    eventually(lambda: run.owner() is None)
    assert kinds() == ["revived", "notice"]
    eventually(lambda: run.owner() is None)
    assert run.outcome.document["verdict"] == "accepted", run_controls.output(run.id)
    assert swarm("watch", "--once").out.count(f"Run {run.id}: accepted") == 1 and kinds() == []


def test_the_lead_only_proposes_and_a_person_decides(database, configure, tmp_path):
    place = str(Notes(tmp_path).root)
    agent = agents.seen(database, "claude", "s1", "idle", repository=place).name
    first, second, third, fourth = (tasks.add(database, place, f"Write {n}", "person").id for n in "abcd")
    request = asks.open_ask(database, "permission", "codex-s2", "Push to main?")
    calls = [
        ("assign", {"task": first, "agent": agent, "reason": "It is free."}),
        ("dispatch", {"task": second, "reason": "It is clear."}),
        ("assign", {"task": third, "agent": agent, "reason": "To be rejected."}),
        ("dispatch", {"task": fourth, "reason": "To become moot."}),
        ("advise", {"request": request.id, "answer": "whatever", "reason": "Not one of its choices."}),
        ("advise", {"request": request.id, "answer": "deny", "reason": "Too risky."}),
        ("dispatch", {"task": first, "reason": "A second opinion."}),
        ("assign", {"task": 99, "agent": agent, "reason": "No such task."}),
        ("done", {"task": first}),
    ]
    with ModelServer([say(calls=calls, usage=(9000, 500, 0))]) as server:
        lead = '[lead]\nmodel = "local:scripted"\ndaily_tokens = 10000\n'
        configure(f'agent = "cmd:echo b > b.txt"\nlocal_endpoint = "{server.url}"\n{NO_PAUSES}{lead}')
        assert kinds().count("consulted") == 1
        made = eventually(lambda: len(found := asks.waiting(database, sender="lead")) >= 5 and found)
        assert "budget for today is spent" in swarm("lead").err and len(server.requests) == 1
    assert asks.waiting(database, sender="lead") == made and len(made) == 5
    assert usage.since(database, "").input == 9000
    assert made[4].text.startswith(f'Answer permission {request.id} of codex-s2 with "deny".\n\nPush to main?')
    assert set(kinds()) == {"notice"} and len(tasks.listed(database, place, ["ready"], open_to="")) == 4

    for proposal, answer in zip([*made[:3], made[4]], ["approve", "approve", "reject", "approve"], strict=True):
        asks.answer(database, proposal.id, "person", answer)
    tasks.move(database, fourth, "dropped", "person")
    done = kinds()
    assert (done.count("approved"), done.count("withdrew"), done.count("failed")) == (3, 1, 0)
    assert [tasks.get(database, each).assignee for each in (first, third)] == [agent, None]
    assert asks.get(database, request.id).answer == "deny" and asks.waiting(database, "person") == []
    eventually(lambda: RunDirectory.all()[0].owner() is None and tasks.get(database, second).status != "claimed")
    assert (tasks.get(database, second).status, tasks.get(database, second).verdict) == ("done", "accepted")
