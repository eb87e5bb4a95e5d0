"""The real gates at the end of a turn."""

import os
import subprocess
import time

import pytest

from swarm_orchestrator.board import tasks
from swarm_orchestrator.operations.claims import claim_task
from swarm_orchestrator.operations.turns import _before_own_commits
from swarm_orchestrator.store.database import database_file
from swarm_orchestrator.system.repository import Repository


def run(command, directory, seconds_on=5):
    person = {f"GIT_{role}_{key}": "a@localhost" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    later = {"GIT_COMMITTER_DATE": f"{int(time.time()) + seconds_on} +0000"}
    subprocess.run(command, shell=True, cwd=directory, env=os.environ | person | later, check=True)


def does(agent, command, seconds_on=5):
    assert agent.decision(command) == "allow"
    run(command, agent.directory, seconds_on)


def test_a_false_done_is_refused_a_bounded_number_of_times_even_if_committed(session, notes, configure):
    configure("stop_refusals = 2", "rules.toml")
    agent = session()
    does(agent, "echo BROKEN > a.txt")
    assert agent.send("Stop") == {}

    notes.write({"a.txt": None}).append("swarm.toml", "[rules]\njudge_at_stop = true\n").commit()
    does(agent, "echo BROKEN > a.txt; git add .; git commit -qm Break")
    first, second, third = (agent.send("Stop", last_assistant_message="Done.") for _ in range(3))
    assert (first["decision"], "a.txt" in first["reason"], second) == ("block", True, first)
    assert ("decision" in third, "refused" in third["systemMessage"]) == (False, True)
    assert len({each.data["run"] for each in agent.events("stop.refused")}) == 1

    does(agent, "cat a.txt")
    assert agent.send("Stop") == {}


@pytest.mark.parametrize(
    ("then", "own"),
    [
        ("git checkout -qb fix", "a.txt"),
        ("echo > list.txt; git stash -q", "a.txt"),
        ("git rebase -q theirs", "a.txt"),
        ("git merge -q --no-edit theirs; echo > b.txt; git add .; git commit -qm B", "a.txt b.txt"),
        ("git branch fix; git checkout -q theirs; git merge -q --no-edit fix", "a.txt"),
        ("git checkout -q theirs", ""),
    ],
)
def test_a_turns_commits_are_its_own_whatever_git_does_next(notes, then, own):
    run("git checkout -qb theirs; echo > t.txt; git add .; git commit -qm T; git checkout -q main", notes.root, 0)
    run(f"echo > a.txt; git add .; git commit -qm A; {then}", notes.root, 100)
    base = _before_own_commits(Repository.discover(notes.root), time.time() + 50)
    assert notes.git("diff", "--name-only", base).split() == own.split()


def test_refused_work_is_not_forgotten_and_leaving_is_no_way_out(session, notes, configure):
    notes.append("swarm.toml", "[rules]\njudge_at_stop = true\n").commit()
    agent, elsewhere = session(), session(directory=notes.outside)
    time.sleep(1 - time.time() % 1)  # The reflog counts whole seconds.
    does(agent, "echo BROKEN > a.txt; git add .; git commit -qm Break", seconds_on=1)
    assert elsewhere.send("Stop", last_assistant_message="- Done: all\n- Blocked: none")["decision"] == "block"
    assert "refused" in agent.send("Stop", last_assistant_message="Blocked: no idea.")["systemMessage"]

    time.sleep(1 - time.time() % 1)
    does(agent, "echo fine > b.txt")
    assert agent.send("Stop")["decision"] == "block"

    configure("judge_at_stop = yes", "rules.toml")
    other = session(id="two", directory=notes.outside)
    other.shell("make")
    assert "gates did not run" in other.send("Stop")["systemMessage"]


def test_a_claimed_task_is_judged_in_its_worktree_and_blocked_is_a_way_out(session, notes, database):
    agent = session("codex")
    agent.send("SessionStart")
    task = tasks.add(database, str(notes.root), "Write a", "person")
    worktree = claim_task(database, agent.name, task.id, notes.root).task.worktree
    does(agent, "echo > in-the-wrong-checkout.txt")
    assert "Task 1 has no changes" in agent.send("Stop")["systemMessage"]
    does(agent, f"echo BROKEN > {worktree}/a.txt")

    assert agent.send("Stop")["decision"] == "block"
    assert "decision" not in agent.send("Stop", last_assistant_message="I tried.\n**Blocked:** no idea how.")
    assert (agent.events("agent.stopped")[-1].data["verdict"], tasks.get(database, 1).status) == ("refused", "claimed")


def test_without_a_database_a_false_done_is_still_refused_once(session, notes):
    notes.append("swarm.toml", "[rules]\njudge_at_stop = true\n").commit()
    agent = session()
    does(agent, "echo BROKEN > a.txt")
    database_file().write_text("rubbish" * 999)
    assert (agent.send("Stop")["decision"], agent.send("Stop", stop_hook_active=True)) == ("block", {})
