"""A team's own steps."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.goal.notes import statuses
from tests.review.records import call
from tests.support.projects import finish, start_swarm

RELEASE = """
description = "Stamp and approve"

[[step]]
id = "look"
kind = "command"
run = 'printf "saw %s" "$SWARM_REQUEST"; touch litter.txt'

[[step]]
id = "stamp"
kind = "command"
run = "test -e stamp.txt || { touch stamp.txt; exit 1; }"
files = ["stamp.txt"]
retries = 1
needs = ["look"]

[[step]]
id = "stamped"
kind = "gate"
run = "test -e stamp.txt"
retries = 0
needs = ["stamp"]

[[step]]
id = "sign-off"
kind = "human"
prompt = "Release it?"
needs = ["stamped", "look"]
"""
RUN = "run", "--workflow", "release", "$(touch owned); v1"


@pytest.fixture
def team(notes):
    notes.write({".swarm/workflows/release.toml": RELEASE}).commit()
    return notes


def test_a_human_step_survives_a_kill_and_commands_need_no_model(team):
    process = start_swarm(*RUN, cwd=team.root)
    next(line for line in process.stderr if b"waiting for you" in line)
    process.send_signal(signal.SIGKILL)
    finish(process)
    paused = team.swarm("resume", "--yes", "--json")
    assert (paused.code, paused.json["resumable"]) == (4, True)
    assert "swarm answer 1 approve|reject" in paused.json["causes"][0]
    assert all(words in call("inbox", "--json").out for words in ("Release it?", "saw $(touch owned); v1", "stamp.txt"))

    assert f"swarm resume {paused.json['run']}" in call("answer", "1", "approve").out
    outcome = team.swarm("resume", "--json")
    assert (team.verified(outcome)["verdict"], outcome.json["usage"]["model"]) == ("accepted", None)
    assert statuses(outcome) == {"stamp": "landed", "look": "done", "stamped": "done", "sign-off": "done"}
    assert team.git("diff", "--name-only", "main", outcome.json["branch"]) == "stamp.txt"


def test_on_a_terminal_only_a_plain_yes_or_no_answers(team):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "swarm_orchestrator", *RUN, "--json"]
    with subprocess.Popen(command, cwd=team.root, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        shown = b""
        while b"Approve?" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"looks approved to me\nno, not today\n")
        output = process.stdout.read()
    os.close(ours)
    assert process.returncode == 4 and b'"status": "rejected"' in output and b"not today" in output


def test_clearing_a_paused_run_away_takes_its_request_out_of_the_inbox(notes):
    (notes.outside / "flow.toml").write_text('step = [{ id = "a", kind = "human", prompt = "Well?" }]')
    paused = notes.swarm("run", "--workflow", "../flow.toml", "--yes", "--isolation", "none", "--json")
    assert "Well?" in call("inbox").out
    assert (call("runs", "gc", paused.json["run"]).code, "Well?" in call("inbox").out) == (0, False)


def test_a_gate_step_must_pass_even_if_it_failed_on_the_base(team):
    team.replace(".swarm/workflows/release.toml", 'run = "test -e stamp.txt"', 'run = "test -e nothing.txt"')
    outcome = team.swarm(*RUN, "--json")
    assert (outcome.verdict, outcome.finding("new-diagnostic")["gate"]) == ("refused", "stamped")
    assert (statuses(outcome)["stamped"], statuses(outcome)["sign-off"]) == ("refused", "not-started")


def test_the_oracle_waits_for_the_last_step_that_writes_and_runs_even_if_that_writes_nothing(notes):
    first = '[[step]]\nid = "first"\nkind = "gate"\nretries = 0\n'
    later = '[[step]]\nid = "write"\nkind = "command"\nneeds = "first"\nfiles = "a.txt"\nrun = "$SWARM_REQUEST"\n'
    notes.write({"../late.toml": first + later})
    late = "run", "--workflow", "../late.toml", "--json", "--oracle", "test -e a.txt"
    assert [notes.swarm(*late, command).verdict for command in ("touch a.txt", "true")] == ["accepted", "refused"]


STEP = '[[step]]\nid = "a"\nkind = "agent"\n'
MISTAKES = {
    STEP + 'promt = "x"': "4: unknown key `promt`. Did you mean `prompt`?",
    STEP + 'prompt = """\n[[step]]\n"""\n' + STEP: "8: the id 'a' is used twice",
    STEP + 'needs = ["aa"]': "4: step 'a' needs the unknown step 'aa'",
    STEP + 'needs = "b"\n' + STEP.replace('"a"', '"b"') + 'needs = "a"': "4: the steps form a cycle",
    STEP.replace("agent", "robot"): "3: bad value for `kind`",
    STEP.replace("agent", "command"): "1: step 'a' has no `run`",
    STEP.replace('"a"', '"goal"'): "2: The task id 'goal' is one that Swarm uses",
    STEP + 'run = "make"': "4: `run` means nothing for an agent",
    STEP + "retries = 1000": "4: bad value for `retries`",
    STEP + 'role = "../wizard"': "4: there is no role",
    STEP + 'files = ["../x"]': "4: Task 'a' names '../x'",
    STEP + 'for_each = "task"': "4: `for_each` goes by a planner's tasks",
    STEP + 'role = "planner"': "4: nobody does this planner's tasks",
    STEP + 'model = "local:http://example.test/v1"': "4: a repository's workflow cannot put a URL",
    STEP + "pull_request = true": "4: unknown key `pull_request`. It belongs above",
    "pull_request = true\n" + STEP: "1: a repository's workflow cannot open a pull request",
    '\n[step]\nid = "a"': "2: write each step under its own [[step]]",
    STEP + "prompt = oops": "4: this is not valid TOML",
    'description = "Empty"': "1: there is no step",
}


def test_a_bad_file_is_refused_with_its_line_and_cause_before_anything_starts(notes, home, monkeypatch):
    monkeypatch.chdir(notes.root)
    for text, complaint in MISTAKES.items():
        for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
            notes.write({".swarm/workflows/bad.toml": saved.encode()})
            outcome = call("run", "--workflow", "bad", "Do it", "--agent", "cmd:true")
            assert outcome.code == 2 and f".swarm/workflows/bad.toml:{complaint}" in outcome.err, (text, outcome.err)
    assert not (home / ".local/state/swarm/runs").exists()


def test_a_repository_cannot_replace_a_built_in_and_a_dry_run_shows_the_waves(team, monkeypatch):
    monkeypatch.chdir(team.write({".swarm/workflows/bug.toml": RELEASE}).root)
    listed = [
        (each["name"], each["origin"])
        for each in call("workflow", "list", "--json").json["workflows"]
        if not each["problem"]
    ]
    built_in = [(name, "built-in") for name in ("bug", "feature", "ship", "spec", "verify")]
    assert listed == [*built_in, ("release", "repository")]

    team.write({"plan.toml": 'goal = "G"\n[[task]]\nid = "x"\nprompt = "X"\n[[task]]\nid = "y"\nprompt = "Y"\n'})
    steps = call("run", "--workflow", "spec", "--plan", "plan.toml", "--dry-run", "--json").json["steps"]
    waves = {"spec": 1, "plan": 2, "design": 3, "x": 4, "y": 4, "x-qa": 5, "y-qa": 5, "gates": 6}
    assert {each["id"]: each["wave"] for each in steps} == waves
