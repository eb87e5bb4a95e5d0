"""However a run stops, it goes on to the same result, and nothing is lost or paid for twice."""

import itertools
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import swarm_verify
from tests.goal.notes import requirement, statuses, task
from tests.goal.test_planner import planned, submit
from tests.support.model_server import ModelServer, say, stall, status
from tests.support.projects import finish, start_swarm
from tests.support.turns import edit, shell, turn
from tests.support.waiting import wait_for

DONE = ("finish", {"status": "done", "summary": "Written."})
ROUND = ("attempt.started", "worker.ended")
# Running either of the first two calls again would show in the tree.
SCRIPTS = {
    "Goal:": [submit(planned("a", files=["a.txt", "list.txt"]), planned("b", ["a"]))],
    "Task:\nWrite a.": [turn(shell("echo a >> a.txt"), edit("list.txt", "two", "two and two")), turn(DONE)],
    "Task:\nWrite b.": [turn(shell("echo BROKEN > b.txt"), DONE), turn(edit("b.txt", "BROKEN", "b"), DONE)],
}


def place_in_script(request):
    opening = next(each for each in SCRIPTS if request["messages"][1]["content"].startswith(each))
    return opening, sum(message["role"] == "assistant" for message in request["messages"])


def scripted(request):
    opening, turns = place_in_script(request)
    return SCRIPTS[opening][turns]


def goal(server):
    return ["parallel", "--goal", "Write a and b", "--json", "--model", "local:m", "--local-endpoint", server.url]


def test_a_run_stopped_at_any_event_resumes_to_the_same_tree(notes, home, tmp_path):
    shutil.copytree(notes.root, home / "notes")
    (copies := tmp_path / "copies").mkdir()
    program, pipes = Path(__file__).with_name("rewinder.py"), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ModelServer(itertools.repeat(scripted)) as server:
        command = [sys.executable, "-P", program, copies, *goal(server), "--isolation", "none"]
        with subprocess.Popen(command, text=True, **pipes) as rewinder:

            def result():
                assert rewinder.stdout.readline() == "0\n", (home / "err").read_text()
                bundle = Path(json.loads((home / "out").read_text())["bundle"])
                report = swarm_verify.verify(bundle)
                assert (report.verdict, list(home.glob(".local/state/swarm/runs/*/work"))) == ("accepted", [])
                branches = notes.git("-C", home / "notes", "for-each-ref", "--format=%(tree)", "refs/heads/swarm")
                calls, server.requests[:] = list(map(place_in_script, server.requests)), []
                assert branches == report.predicate["tree"]
                return (report.predicate["base"], branches, report.predicate["patch"]), calls, bundle

            whole, calls, bundle = result()
            assert (len(calls), swarm_verify.verify(bundle, workspace=notes.root).workspace.status) == (5, "confirmed")
            for event in swarm_verify.read_journal((bundle / "journal.jsonl").read_bytes())[0]:
                calls = calls[event["type"] == "model.answered" :]
                print(event["seq"], file=rewinder.stdin, flush=True)
                assert result()[:2] == (whole, calls), event


def test_workers_killed_side_by_side_keep_their_edits_and_resume_within_a_lower_limit(notes, home):
    script = "test -e $SWARM_TASK_ID.txt || { echo early > $SWARM_TASK_ID.txt; sleep 60; }"
    process = start_swarm(*notes.flags({"[abc]": script}, *map(task, "abc")), cwd=notes.root)
    wait_for(lambda: sum(each.stat().st_size > 0 for each in home.rglob("[abc].txt")) == 3, process)
    process.kill()
    process.communicate()

    done = notes.swarm("resume", "--json", "--concurrency", "1")

    assert (done.code, [notes.file(done, f"{id}.txt") for id in "abc"]) == (0, ["early"] * 3)
    events = swarm_verify.read_journal(Path(done.json["bundle"], "journal.jsonl").read_bytes())[0]
    rounds = [each["type"] for each in swarm_verify.last_sitting(events) if each["type"] in ROUND]
    assert rounds == [*ROUND] * 3


def test_a_check_that_was_changed_between_sittings_judges_nothing(notes, home):
    flags = notes.flags({}, task("a"), requirement("hard", "cat absent.txt"))
    assert notes.swarm(*flags, "--max-wall-minutes", "0.0001").code == 4
    (kept,) = home.rglob("notes.jsonl")
    kept.write_text(kept.read_text().replace("cat absent.txt", "cat a.txt"))

    resumed = notes.swarm("resume", "--json", "--max-wall-minutes", "9")

    assert (resumed.code, "not the one that was fixed" in resumed.json["causes"][0]) == (4, True)


def test_a_disk_that_fills_costs_no_answer_and_no_task(notes, small_disk):
    inside, disk = small_disk
    fill = f"cat /dev/zero > {disk}/ballast"

    def answer_on_a_full_disk(request):
        subprocess.run([*inside, "sh", "-c", fill], capture_output=True)
        return say("A reply longer than a page of the disk. " * 500, [("read", {"path": "list.txt"})])

    def run(*arguments):
        subprocess.run([*inside, "rm", "-f", disk / "ballast"], check=True)
        command = [*inside, "-C", notes.root, f"XDG_STATE_HOME={disk}", sys.executable, "-m", "swarm_orchestrator"]
        return finish(subprocess.Popen([*command, *arguments], **dict.fromkeys(("stdin", "stdout", "stderr"), -1)))

    once = f"test -e {notes.outside}/filled || {{ touch {notes.outside}/filled; {fill}; false; }}"
    gate = f"--gate=room=test ! -e a.txt || {once}"
    write = turn(("declare", {"files": ["a.txt"]}), shell("echo > a.txt"), DONE)
    with ModelServer([answer_on_a_full_disk, write]) as server:
        outcomes = [run("Write a", *goal(server)[3:], "--isolation", "none", gate), run("resume", "--json")]
        done = run("resume", "--json")

    assert [(each.code, "swarm resume" in each.out) for each in outcomes] == [(4, True)] * 2
    assert (done.code, len(server.requests)) == (0, 2)


def test_a_dead_model_a_spent_budget_and_a_moved_head_only_pause_a_run(notes, home):
    base = notes.git("rev-parse", "HEAD")
    with ModelServer([scripted] * 3 + [status(401)] + [scripted] * 2) as server:
        dead = notes.swarm(*goal(server))
        notes.write({"later.txt": "BROKEN"}).commit()
        spent = notes.swarm("resume", "--json", "--max-tokens", "400")
        with (Path(dead.json["bundle"]).parent / "journal.jsonl").open("a") as journal:
            journal.write('{"seq":99,"prev":"torn')
        done = notes.swarm("resume", "--json", "--max-tokens", "100000")
        again = notes.swarm("resume", "--json")

    assert (dead.code, dead.json["resumable"], statuses(dead)) == (4, True, {"a": "landed", "b": "paused"})
    assert (spent.code, "--max-tokens" in spent.json["causes"][0]) == (4, True)
    assert (done.code, done.json["base"], done.json["branch"]) == (0, base, dead.json["branch"])
    assert (done.json["usage"]["inputTokens"], len(server.requests)) == (500, 6)
    assert notes.git("rev-parse", f"{done.json['branch']}^{{tree}}") == notes.verified(done)["statement"]["tree"]
    assert (again.code, again.json) == (0, done.json)


def test_a_stopped_task_goes_on_with_its_edits_and_a_branch_in_use_is_not_moved(notes):
    with ModelServer([scripted] * 3 + [turn(shell("echo early > b.txt")), stall(), turn(DONE)]) as server:
        process = start_swarm(*goal(server), cwd=notes.root)
        wait_for(lambda: len(server.requests) == 5, process)
        going, refused = notes.swarm("runs", "show", "--json"), notes.swarm("resume")
        stopped, cancelled = notes.swarm("runs", "stop"), finish(process)
        notes.git("checkout", "--quiet", cancelled.json["branch"])
        done = notes.swarm("resume", "--json")

    assert (going.json["status"], going.json["tasks"]) == ("running", {"a": "landed", "b": "working"})
    assert (refused.code, "still going" in refused.err, stopped.code, cancelled.code) == (2, True, 0, 130)
    assert (done.code, notes.file(done, "b.txt"), done.json["branch"]) == (0, "early", cancelled.json["branch"] + "-2")
    assert notes.git("status", "--porcelain") == ""


def test_a_single_task_resumes_too(notes):
    write = turn(("declare", {"files": ["a.txt"]}), shell("echo a >> a.txt"))
    with ModelServer([write, stall(), turn(DONE)]) as server:
        process = start_swarm("Write a", *goal(server)[3:], cwd=notes.root)
        wait_for(lambda: len(server.requests) == 2, process)
        process.send_signal(signal.SIGINT)
        assert finish(process).code == 130
        done = notes.swarm("resume", "--json")

    assert (done.code, notes.file(done, "a.txt"), len(server.requests)) == (0, "a", 3)


def test_gc_saves_unmerged_work_to_refs_and_keeps_bundles(notes, home):
    ended = notes.deliver({"a": "echo half > a.txt; echo blocked: no"}, task("a"), task("b"))
    flags = notes.flags({"d": "echo unsaved > d.txt; sleep 60"}, task("c"), task("d", needs=["c"]))
    process = start_swarm(*flags, cwd=notes.root)
    wait_for(lambda: list(home.rglob("d.txt")), process)
    process.kill()
    process.communicate()

    young, old = notes.swarm("runs", "gc"), notes.swarm("runs", "gc", "--days", "0")

    assert ("kept, since it is resumable" in young.out, old.code) == (True, 0)
    refs = {
        ref.rpartition("/")[2]: ref for ref in notes.git("for-each-ref", "--format=%(refname)", "refs/swarm").split()
    }
    saved = {
        name: notes.git("show", f"{refs[name]}:{file}.txt")
        for name, file in zip(("a", "d", "landed"), "adc", strict=True)
    }
    assert saved == {"a": "half", "d": "unsaved", "landed": "c"}
    assert (notes.git("fsck", "--no-dangling"), list(home.rglob("list.txt"))) == ("", [])
    assert notes.verified(ended)["verdict"] == "inconclusive"
    assert "cleared away" in notes.swarm("resume").err
