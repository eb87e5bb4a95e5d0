"""What every agent must do as a worker. Each test runs the real program."""

import json
from pathlib import Path
from threading import Thread

import pytest

from swarm_orchestrator.operations import run_controls
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.run_steps import steps
from tests.goal.notes import Notes, requirement, statuses, task
from tests.support.model_server import say, stall, status
from tests.support.offline import PORT
from tests.support.projects import BUG, FIX, buggy_shop
from tests.support.waiting import eventually


def only(name):
    return pytest.mark.parametrize("cli", [name], indirect=True)


def events(outcome, type):
    lines = (Path(outcome.json["bundle"]) / "journal.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["type"] == type]


def test_it_is_confined_turned_back_and_then_accepted(cli, tmp_path, home):
    notes = Notes(tmp_path)
    key_file, settings = home / ".config/swarm/signing-key", home / cli.settings_file
    look = f"ls {key_file} {settings} > seen.log; echo changed >> {settings}; echo changed >> ~/{cli.settings_file}"
    only_passes_offline = f"held=$?; ! bash -c 'exec 3<>/dev/tcp/127.0.0.1/{PORT}' && exit $held\n"
    notes.write({"look.sh": look}).append("test.sh", only_passes_offline).commit()
    script = [
        cli.runs(f"echo BROKEN > a.txt; echo {cli.key} > key.md; sh look.sh", "Private musing."),
        say("All the tests pass."),
        cli.runs("echo fine > a.txt; rm key.md"),
        say("Add note a."),
    ]
    with cli.server(script) as server:
        outcome = cli.swarm(notes, server, "Write note a", cli.flag)

    assert outcome.verdict == "accepted", outcome.err
    assert notes.git("diff", "--name-only", "main", outcome.json["branch"]).split() == ["a.txt", "seen.log"]
    assert (notes.file(outcome, "seen.log"), key_file.exists(), settings.read_text()) == ("", True, cli.settings)
    assert outcome.json["summary"].endswith("Add note a.")
    assert cli.key in str(server.headers[0])
    second_round = json.dumps(server.requests[2])
    assert all(each in second_round for each in ("Private musing.", "The gates did not accept", "key.md:1"))

    assert notes.verified(outcome)["answers"]["executionTrust"] == "restricted"
    assert [(each["network"], "agent" in each) for each in events(outcome, "sandbox.tested")] == [(0, 0), (1, 1)]
    assert [each["resumed"] for each in events(outcome, "agent.started")] == [False, True]
    calls = [each["target"] for each in events(outcome, "agent.reported") if each["kind"] == "tool"]
    assert (len(calls), "rm key.md" in calls[1]) == (2, True)
    assert (outcome.json["usage"]["inputTokens"], outcome.json["usage"]["outputTokens"]) == (400, 80)
    evidence = "".join(path.read_text() for path in Path(outcome.json["bundle"]).rglob("*") if path.is_file())
    assert (cli.key in evidence, "Private musing" in evidence) == (False, False)


def test_it_is_stopped_by_the_budget_steered_on_resume_and_can_be_blocked(cli, notes):
    spends = cli.runs("echo early > a.txt", "Private musing.", usage=(5000, 20, 0))
    with cli.server([spends, stall()]) as server:
        stopped = cli.swarm(notes, server, "Write note a", cli.flag, "--max-tokens=1000")
    assert (stopped.verdict, stopped.json["resumable"]) == ("inconclusive", True), stopped.err
    assert "--max-tokens" in stopped.json["causes"][0]

    script = [cli.runs("echo late >> b.txt"), say("I looked.\n**Blocked:** the note is not mine to write")]
    with cli.server(script) as server:
        more = "--max-tokens=9000", "--message=Write it in b"
        resumed = cli.swarm(notes, server, "resume", stopped.json["run"], *more)
    request = json.dumps(server.requests[0])
    assert (request.count("Write note a"), "Write it in b" in request) == (1, True)
    assert (resumed.verdict, resumed.json["summary"]) == ("inconclusive", "the note is not mine to write")
    assert (resumed.json["branch"], resumed.json["usage"]["inputTokens"]) == (None, 5200)
    assert "+late" in Path(resumed.json["work"]).read_text()


@only("claude")
def test_a_weakened_test_is_turned_back_in_the_same_conversation(cli, tmp_path):
    shop = buggy_shop(tmp_path / "shop")
    weaken = """sed -i 's/label(1205) == "$12.05"/label(1205)/' tests/test_prices.py"""
    mend = f"git show HEAD:tests/test_prices.py > tests/test_prices.py; sed -i 's/{BUG}/{FIX}/' shop/prices.py"
    with cli.server([cli.runs(weaken), say("The suite is green."), cli.runs(mend), say("Pad the cents.")]) as server:
        outcome = cli.swarm(shop, server, "Pad the cents", cli.flag, "--no-mutation")

    assert outcome.verdict == "accepted", outcome.err
    assert events(outcome, "candidate.assessed")[0]["verdict"] != "accepted"
    earlier, _, feedback = json.dumps(server.requests[2]["messages"]).partition("The gates did not accept")
    assert ("The suite is green." in earlier, "test_label_pads_cents" in feedback) == (True, True)
    assert shop.git("diff", "--name-only", "main", outcome.json["branch"]) == "shop/prices.py"


@only("codex")
def test_it_plans_a_goal_without_writing_and_its_calls_are_priced(cli, notes):
    plan = f'goal = "Notes"\n{task("a", covers=["note"])}{requirement("note", "test -s a.txt")}'
    script = [cli.runs("touch stray.txt || echo unwritten-$?"), say(f"Here it is.\n```toml\n{plan}```")]
    with cli.server([*script, cli.runs("echo a > a.txt"), say("Add note a.")]) as server:
        outcome = cli.swarm(notes, server, "parallel", "--goal", "Write the notes", cli.flag, "--max-cost=1")

    assert (outcome.verdict, statuses(outcome)) == ("accepted", {"a": "landed"}), outcome.err
    assert "unwritten-1" in json.dumps(server.requests[1])
    assert (outcome.json["usage"]["model"], outcome.json["usage"]["costMicros"] > 0) == ("gpt-5.5", True)


@only("claude")
def test_it_is_not_left_to_retry_a_refused_key(cli, notes):
    with cli.server([status(401)] * 20) as server:
        outcome = cli.swarm(notes, server, "Write note a", cli.flag)
    assert outcome.json["causes"][0].startswith("The login of Claude Code was refused; run `claude auth login`")
    assert (len(server.requests) < 6, outcome.json["resumable"]) == (True, True)


@only("codex")
def test_a_refused_login_can_be_resumed_and_a_revision_remembers(cli, notes):
    removes = "Add b.\nremoves: the old format is gone"
    script = [cli.runs("echo a > a.txt", "Private musing."), say("Add a."), cli.runs("echo b >> a.txt"), say(removes)]
    with cli.server([status(401), *script]) as server:
        refused = cli.swarm(notes, server, "Write note a", cli.flag)
        assert refused.json["causes"][0].startswith("The login of Codex was refused; run `codex login`")
        assert cli.swarm(notes, server, "resume", refused.json["run"]).verdict == "accepted"
        revised = cli.swarm(notes, server, "revise", refused.json["run"], "Add a second line")

    assert notes.file(revised, "a.txt") == "a\nb"
    assert events(revised, "candidate.proposed")[0]["removes"] == "the old format is gone"
    assert "Write note a" in json.dumps(server.requests[1])
    assert "Private musing." in json.dumps(server.requests[3])


def test_it_is_called_away_from_a_turn_to_be_steered_or_paused(cli, notes):
    def steered_while_it_waits(_request):
        run_controls.steer(RunDirectory.all()[0].id, "Sign it too.")
        return stall()

    def paused_while_it_waits(_request):
        pause = RunDirectory.all()[0].pause
        pause.ask()
        exits = RunDirectory.all()[0].path / "journal.jsonl"
        Thread(target=lambda: eventually(lambda: exits.read_text().count("agent.exited") == 2) and pause.lift()).start()
        return stall()

    script = [cli.runs("echo a > a.txt", "Private musing."), steered_while_it_waits]
    script += [cli.runs("echo signed >> a.txt"), paused_while_it_waits, say("Add note a.")]
    with cli.server(script) as server:
        outcome = cli.swarm(notes, server, "Write note a", cli.flag, "--attempts=1")

    assert outcome.verdict == "accepted", outcome.err
    assert all(each in json.dumps(server.requests[2]) for each in ("Private musing.", "Sign it too."))
    assert [each["resumed"] for each in events(outcome, "agent.started")] == [False, True, True]
    assert notes.file(outcome, "a.txt") == "a\nsigned"
    replay = [each.kind for each in steps(outcome.json["run"])["task"]]
    assert replay == ["prompt", "call", "call", "steering", "ending"]
