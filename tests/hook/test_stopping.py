"""The real gates at the end of a turn."""

import os
import subprocess
import time

from swarm_orchestrator.board import tasks
from swarm_orchestrator.operations.claims import claim_task
from swarm_orchestrator.store.database import database_file


def does(agent, command):
    assert agent.decision(command) == "allow"
    later = {"GIT_COMMITTER_DATE": f"{int(time.time()) + 5} +0000"}
    subprocess.run(command, shell=True, cwd=agent.directory, env=os.environ | later, check=True)


def test_a_false_done_is_refused_a_bounded_number_of_times_even_if_committed(session, notes, configure):
    configure("rules.toml", "stop_refusals = 2")
    agent = session()
    does(agent, "echo BROKEN > a.txt")
    assert agent.send("Stop") == {}

    notes.write({"a.txt": None}).append("swarm.toml", "[rules]\njudge_at_stop = true\n").commit()
    does(agent, "echo BROKEN > a.txt; git add .; git -c user.name=A -c user.email=a@localhost commit -qm Break")
    first, second, third = (agent.send("Stop", last_assistant_message="Done.") for _ in range(3))
    assert (first["decision"], "a.txt" in first["reason"], second) == ("block", True, first)
    assert ("decision" in third, "refused" in third["systemMessage"]) == (False, True)
    assert len({each.data["run"] for each in agent.events("stop.refused")}) == 1

    does(agent, "cat a.txt")
    assert agent.send("Stop") == {}


def test_a_claimed_task_is_judged_in_its_worktree_and_blocked_is_a_way_out(session, notes, database):
    agent = session("codex")
    agent.send("SessionStart")
    task = tasks.add(database, str(notes.root), "Write a", "person")
    worktree = claim_task(database, agent.name, task.id, notes.root).task.worktree
    does(agent, f"echo BROKEN > {worktree}/a.txt")

    assert agent.send("Stop")["decision"] == "block"
    assert "decision" not in agent.send("Stop", last_assistant_message="I tried.\n**Blocked:** no idea how.")
    assert (agent.events("agent.stopped")[0].data["verdict"], tasks.get(database, 1).status) == ("refused", "claimed")


def test_without_a_database_a_false_done_is_still_refused_once(session, notes):
    notes.append("swarm.toml", "[rules]\njudge_at_stop = true\n").commit()
    agent = session()
    does(agent, "echo BROKEN > a.txt")
    database_file().write_text("rubbish" * 999)
    assert (agent.send("Stop")["decision"], agent.send("Stop", stop_hook_active=True)) == ("block", {})
