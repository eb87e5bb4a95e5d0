"""Runs in processes of their own: started, steered, paused, stopped and resumed from this one."""

import json
import os
import threading
import time

import pytest

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.pause import LAPSE_S, Pause
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.operations import run_controls, runs
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.run_steps import steps
from tests.goal.notes import Notes
from tests.support.model_server import ModelServer, say, stall
from tests.support.turns import DONE, turn
from tests.support.waiting import eventually


def outcome_of(id):
    directory = RunDirectory.named(id)
    return eventually(lambda: directory.owner() is None and directory.outcome).document


def test_a_detached_run_is_stopped_resumed_paused_steered_twice_and_replayed(tmp_path):
    notes = Notes(tmp_path)
    paused = threading.Event()

    def steered_and_paused(_request):
        assert run_controls.steer(id, "Sign it.") == ["task"]
        RunDirectory.named(id).pause.ask()
        paused.set()
        return say("Writing.", [("declare", {"files": ["a.txt"]}), ("write", {"path": "a.txt", "content": "a\n"})])

    def steered_too_late_for_the_round(_request):
        run_controls.steer(id, "Date it too.")
        return turn(DONE)

    script = [stall(), steered_and_paused, steered_too_late_for_the_round]
    with ModelServer([*script, turn(("write", {"path": "a.txt", "content": "dated\n"}), DONE)]) as server:
        flags = {"model": "local:scripted", "local_endpoint": server.url, "attempts": 1}
        id = run_controls.start_task(notes.root, "--write note a", flags)
        eventually(lambda: server.requests)
        assert os.getsid(owner := RunDirectory.named(id).owner()) == owner
        with pytest.raises(UsageError, match="still going"):
            run_controls.resume(id)
        with pytest.raises(UsageError, match="No worker is at task 'other'"):
            run_controls.steer(id, "Hello.", "other")
        runs.stop(runs.chosen(id, notes.root))
        with pytest.raises(UsageError, match="swarm resume"):
            run_controls.steer(id, "Hello.")

        assert run_controls.resume(id, "-Be brief.") == id
        eventually(lambda: paused.is_set() and any(each.kind == "steering" for each in steps(id)["task"][3:]))
        time.sleep(0.3)
        assert len(server.requests) == 2
        RunDirectory.named(id).pause.lift()
        result = outcome_of(id)

    assert result["verdict"] == "accepted" and notes.git("show", f"{result['branch']}:a.txt") == "dated"
    heard = [json.dumps(each) for each in server.requests]
    assert "Be brief." in heard[1] and "Sign it." in heard[2] and "Date it too." in heard[3]
    replay = steps(id)["task"]
    assert [each.text for each in replay if each.kind == "steering"] == ["-Be brief.", "Sign it.", "Date it too."]
    calls = [(each.tool, bool(each.result), each.is_error) for each in replay if each.kind == "call"]
    assert calls == [(tool, True, False) for tool in ("declare", "write", "finish", "write", "finish")]
    assert notes.swarm("verify", result["bundle"]).code == 0

    runs.collect(runs.chosen(id, notes.root), with_bundle=False)
    assert [each.text for each in steps(id)["task"] if each.tool == "write"] == ["a.txt", "a.txt"]


def test_a_detached_workflow_runs_its_steps(tmp_path):
    flow = '[[step]]\nid = "write"\nkind = "agent"\n'
    notes = Notes(tmp_path).write({".swarm/workflows/note.toml": f'description = "Write a note"\n{flow}'})
    notes.commit()
    id = run_controls.start_workflow(notes.root, "note", "Write note a", {"agent": "cmd:echo a > a.txt"})
    assert outcome_of(id)["verdict"] == "accepted" and list(steps(id)) == ["write"]


def test_a_run_that_cannot_start_says_why(tmp_path):
    with pytest.raises(UsageError, match="git init"):
        run_controls.start_goal(tmp_path, "Write the notes", {"agent": "cmd:true"})
    with pytest.raises(UsageError, match="`isolation` cannot be set here"):
        run_controls.start_task(tmp_path, "Write a note", {"isolation": "none"})
    assert RunDirectory.all() == []


def test_a_pause_stops_the_clock_and_lapses_if_nobody_keeps_it_up(tmp_path):
    budget = Budget(max_wall_seconds=100)
    budget.pause = pause = Pause(tmp_path / "pause")
    pause.ask()
    os.utime(tmp_path / "pause", (0, time.time() - LAPSE_S + 0.3))
    started = time.monotonic()
    budget.wait_while_paused(Cancellation())
    assert not budget.is_paused and pause.seconds > 0
    assert budget.seconds_left() > 100 - (time.monotonic() - started)
