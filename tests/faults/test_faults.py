"""Through the real command: a clear message, a true verdict, and nothing lost or left behind."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from swarm_orchestrator.base.directories import config_directory
from swarm_orchestrator.cli import app
from swarm_orchestrator.gates.suite import base_cache
from swarm_orchestrator.gates.suite.protocol import Case, SuiteRun
from swarm_orchestrator.store.database import database_file
from tests.support.model_server import ModelServer, cut, stall, status
from tests.support.projects import finish, judged, shop, start_swarm
from tests.support.turns import DONE, shell, turn
from tests.support.waiting import eventually

WRITE = ("Write a note", "--json", "--agent", "cmd:echo one > a.txt")
# Each ends by itself, and harms nothing, if its limit fails to hold.
MISBEHAVIOUR = {
    "it flooded its output": "for _ in range(300): print('x' * 1_000_000)",
    "it started too many processes": "for _ in range(1200): os.posix_spawnp('sleep', ['sleep', '30'], os.environ)",
    "it ran past the memory limit": "held = b'x' * 450_000_000",
    "the runner was ended by SIGSEGV": "os.kill(os.getpid(), 11)",
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only there does the sandbox see and end all that a suite does")
@pytest.mark.parametrize("cause", MISBEHAVIOUR)
def test_a_change_that_runs_wild_is_refused_with_the_cause(tmp_path, leftovers, cause):
    project = shop(tmp_path / "shop").write({config_directory() / "config.toml": "memory_mb = 400"})
    project.append("shop/prices.py", f"import os, time\n{MISBEHAVIOUR[cause]}\ntime.sleep(30)\n")

    outcome = judged(project)

    assert (outcome.code, outcome.kinds(), leftovers()) == (1, {"cut-short"}, [])
    assert cause in outcome.finding("cut-short")["message"]


def test_a_test_that_fails_for_lack_of_room_hides_no_failure_then_or_later(tmp_path, small_disk):
    inside, disk = small_disk
    needs_room = """
        def test_big():
            with __import__("tempfile").TemporaryFile(dir=".") as file:
                file.write(bytes(3_000_000))
            assert label(99950) == "$999.50"
        """
    project = shop(tmp_path / "shop").append("tests/test_prices.py", needs_room)
    project.commit()
    project.replace("shop/prices.py", "{cents // 100}", "{cents // 100 % 100}")

    def judged_with(ballast):
        subprocess.run([*inside, "sh", "-c", f"head -c {ballast} /dev/zero > {disk}/ballast"], check=True)
        swarm = [*inside, "-C", project.root, f"XDG_STATE_HOME={disk}", sys.executable, "-m", "swarm_orchestrator"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return finish(subprocess.Popen([*swarm, "gates", "--json", "--isolation", "none"], **pipes))

    tight, roomy = judged_with(5_500_000), judged_with(0)

    assert (tight.code, f"The disk that holds {disk}" in tight.json["error"]) == (4, True)
    assert (roomy.code, roomy.kinds("refuse")) == (1, {"new-failure"})


@pytest.mark.skipif(sys.platform != "linux", reason="It writes to /dev/full")
def test_a_full_log_costs_no_verdict_and_a_result_that_is_not_written_is_no_pass(notes):
    def into_a_full_disk(stream, *arguments):
        with Path("/dev/full").open("wb") as full:
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: full}
            return subprocess.run([sys.executable, "-m", "swarm_orchestrator", *arguments], cwd=notes.root, **streams)

    done = into_a_full_disk("stderr", *WRITE)
    checked = into_a_full_disk("stdout", "verify", json.loads(done.stdout)["bundle"])

    assert (done.returncode, checked.returncode) == (0, 4)
    assert checked.stderr == b"swarm: The output was not written: No space left on device.\n"


@pytest.mark.parametrize("was_ended", [False, True])
def test_a_base_whose_test_hung_or_was_killed_is_measured_again(was_ended):
    base_cache.store("key", SuiteRun({"t": Case("t", ("failed",), "t.py", ended_the_run=was_ended)}))

    assert (base_cache.load("key") is None) == was_ended


def test_a_server_that_breaks_off_errs_and_stalls_costs_no_edit(notes, leftovers):
    write = turn(("declare", {"files": ["a.txt"]}), shell("echo once >> a.txt"))
    half = cut(calls=[shell("echo never >> a.txt")], abrupt=True)
    script = [write, half, status(503, mid_stream=True), stall(mid_stream=True), turn(DONE)]
    with ModelServer(script) as server:
        model = ("--model", "local:m", "--local-endpoint", server.url)
        process = start_swarm("Write a note", "--json", *model, cwd=notes.root)
        eventually(lambda: len(server.requests) == 4)
        process.send_signal(signal.SIGINT)
        stopped, done = finish(process), notes.swarm("resume", "--json")

    assert (stopped.code, done.code, notes.file(done, "a.txt"), leftovers()) == (130, 0, "once", [])


@pytest.mark.parametrize("moment", ["cat-file", "fetch", "worktree", "commit-tree", "unpack-objects"])
def test_ctrl_c_at_any_step_leaves_nothing_or_a_run_that_resumes(notes, tmp_path, tool, leftovers, moment):
    """The wrapper presses it, three times, when the run first calls for that git command."""
    press = f"mkdir {tmp_path}/pressed 2>/dev/null && for _ in 1 2 3; do kill -INT -$PPID; done"
    wrapper = tmp_path / "bin" / "git"
    notes.write({wrapper: f'#!/bin/sh\ncase "$*" in *" {moment} "*) {press};; esac\nexec {tool("git")} "$@"\n'})
    wrapper.chmod(0o755)
    env = {"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}

    outcome = finish(start_swarm(*WRITE, cwd=notes.root, env=env, start_new_session=True))

    assert (tmp_path / "pressed").exists()
    assert outcome.code == 130 or moment == "unpack-objects"
    if outcome.code and "run" in outcome.json:
        outcome = notes.swarm("resume", "--json")
    assert outcome.json.get("error") == "Cancelled." or notes.verified(outcome)["verdict"] == "accepted"
    assert leftovers() == []


def test_eight_first_runs_at_once_get_a_branch_each_and_share_one_key(notes, leftovers):
    write = ("Write a note", "--json", "--agent")
    processes = [start_swarm(*write, f"cmd:echo {number} > a.txt", cwd=notes.root) for number in range(8)]
    outcomes = list(map(finish, processes))

    assert [(each.code, notes.file(each, "a.txt")) for each in outcomes] == [(0, str(number)) for number in range(8)]
    assert notes.swarm("verify", *(each.json["bundle"] for each in outcomes)).code == 0
    assert (notes.git("status", "--porcelain"), notes.git("worktree", "list").count("\n"), leftovers()) == ("", 0, [])


def test_runs_ci_and_verify_do_without_the_database(notes):
    def codes():
        done = notes.swarm(*WRITE)
        others = ("ci", "--head", done.json["branch"]), ("verify", done.json["bundle"])
        return [done.code, *(notes.swarm(*each).code for each in others)]

    database_file().parent.mkdir(parents=True)
    with closing(sqlite3.connect(database_file(), isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert codes() == [0, 0, 0]
    database_file().write_bytes(b"Not a database. " * 500)
    assert codes() == [0, 0, 0]
    needs_it = notes.swarm("status")
    assert (needs_it.code, "swarm state restore" in needs_it.err) == (4, True)


@pytest.mark.parametrize(("error", "sentence"), [(MemoryError, "out of memory"), (KeyError, "a fault in Swarm")])
def test_a_fault_of_swarms_own_is_never_a_refusal(monkeypatch, capsys, error, sentence):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(app.swarm, "main", fail)

    assert app.main(["gates", "--json"]) == 4
    assert sentence in capsys.readouterr().out
