"""Programs as a workflow's commands and in its roles, and such a run revised."""

import signal
from pathlib import Path

from tests.goal.notes import statuses, task
from tests.review.records import call
from tests.support.projects import finish, start_swarm
from tests.support.turns import shell, turn
from tests.support.waiting import wait_for
from tests.workflows.cast import APPROVES, Cast, done, writes

FLOW = """
step = [
  { id = "doc", kind = "agent", role = "architect", reviewers = ["architect"] },
  { id = "change", kind = "agent", needs = "doc", reviewers = ["reviewer", "challenger"] },
  { id = "copy", kind = "command", run = "cp a.txt copy.txt", files = "copy.txt", needs = "change" },
  { id = "pretty", kind = "gate", run = "! grep UGLY copy.txt", retries = 0, needs = "copy" },
  { id = "sign-off", kind = "human", prompt = "Well?", needs = "pretty" },
]
"""
COMMANDS = """
[[step]]
id = "waits"
kind = "command"
run = 'until test -e "$SWARM_REQUEST/met"; do sleep 0.02; done'
timeout_minutes = 0.5

[[step]]
id = "meets"
kind = "command"
run = 'touch "$SWARM_REQUEST/met"'

[[step]]
id = "append"
kind = "command"
run = 'echo x >> x.txt; cd "$SWARM_REQUEST"; test -e begun || { touch begun; sleep 60; }'
files = ["x.txt"]
needs = ["waits"]
"""
SCRIPTS = {
    "doc.architect": 'case $prompt in *"FIRST DRAFT"*"too short"*) echo SECOND DRAFT;; *) echo FIRST DRAFT;; esac',
    "doc.*": "echo 'blocked: too short'",
    "change": "echo a >> a.txt",
    "change.reviewer*": "echo 'Not logged in'; exit 1",
    "change.challenger*": "echo 'MY MUSINGS'",
    "task": 'case $prompt in *"still to do"*) ;; *"SECOND DRAFT"*) echo UGLY >> a.txt;; esac',
    "task.*": "echo done",
}


def test_commands_that_write_nothing_run_side_by_side_and_an_interrupted_one_starts_afresh(notes):
    (notes.outside / "flow.toml").write_text(COMMANDS)
    flags = "--isolation", "none", "--json"
    process = start_swarm("run", "--workflow", "../flow.toml", str(notes.outside), *flags, cwd=notes.root)
    wait_for((notes.outside / "begun").exists, process)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130

    outcome = notes.swarm("resume", "--json")

    assert (outcome.verdict, notes.file(outcome, "x.txt")) == ("accepted", "x")


def test_breaking_the_code_does_not_reproduce_a_bug(notes):
    notes.write({"app.py": "x = 1\n"}).commit()
    then = "echo x = 2 > app.py; mkdir tests; touch tests/a.sh"
    script = f"if grep -q BROKEN list.txt; then {then}; else echo BROKEN >> list.txt; fi"
    flags = *notes.flags({"reproduce": script})[-2:], "--isolation", "none", "--attempts", "2", "--json"

    outcome = notes.swarm("run", "--workflow", "bug", "It breaks", *flags)

    assert (outcome.verdict, outcome.json["branch"], outcome.err.count("is not a test alone")) == (
        "inconclusive",
        None,
        2,
    )


def test_a_tester_cannot_slip_a_change_to_the_code_past_the_reviewer(notes):
    notes.write({"app.py": "x = 1\n"}).commit()
    (notes.outside / "tasks.toml").write_text('goal = "G"\n' + task("a"))
    first, then = "echo x = 2 > app.py", "echo x = 1 > app.py; echo true > a_test.sh"
    edits = [turn(("declare", {"files": ["app.py", "a_test.sh"]}), shell(each), done()) for each in (first, then)]
    with Cast(engineer=[writes("a.txt", "a")], reviewer=[APPROVES], qa=edits) as cast:
        outcome = notes.swarm(
            "run", "--workflow", "spec", "--plan", "../tasks.toml", "--isolation", "none", *cast.flags
        )

    assert (outcome.verdict, notes.file(outcome, "app.py")) == ("accepted", "x = 1")


def test_only_a_last_line_answers_and_a_revision_meets_the_workflows_steps_again(notes):
    (notes.outside / "flow.toml").write_text(FLOW)
    agent = *notes.flags(SCRIPTS)[-2:], "--isolation", "none", "--json"
    notes.swarm("run", "--workflow", "../flow.toml", "Write a", "--yes", *agent)
    assert call("answer", "1", "reject").code == 0
    first = notes.swarm("resume", "--json")

    assert (first.kinds("review"), notes.file(first, "a.txt")) == ({"unreviewed"}, "a")
    assert "MY MUSINGS" not in Path(first.json["bundle"], "journal.jsonl").read_text()

    revised = notes.swarm("revise", first.json["run"], "Add to it", "--json")

    assert (revised.verdict, revised.finding("new-diagnostic")["gate"]) == ("refused", "pretty")
    landed = {"task": "landed", "copy": "landed"}
    assert statuses(revised) == {**landed, "doc": "done", "pretty": "refused", "sign-off": "not-started"}
    assert (Path(revised.json["notes"]).parent / "outputs/task.challenger-1.md").read_text() == "done: done\n"
