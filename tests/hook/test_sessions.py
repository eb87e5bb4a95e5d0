"""What the hook records, tells, asks and warns of."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from swarm_orchestrator.board import agents, asks, events, incidents, leases, tasks, usage
from swarm_orchestrator.hook import lifecycle, program
from swarm_orchestrator.store.database import database_file, open_database
from tests.evidence.samples import GITHUB_TOKEN
from tests.support.projects import finish, start_swarm

LOADED = """\
import os, sys
before = set(sys.modules)
os._exit = lambda code: sys.exit(" ".join(set(sys.modules) - before))
from swarm_orchestrator.cli.entry import main
main()
"""


def spend(database, dollars):
    call = usage.Call(str(dollars), time.time(), "claude", "x", "m", usage.Tokens(1, 1), dollars * 10**6, None, None)
    usage.add(database, [call])


def test_a_session_is_recorded_without_its_secrets(session, notes, database, monkeypatch):
    notes.git("worktree", "add", "../linked")
    monkeypatch.setenv("SWARM_TERMINAL", "left")
    agent = session(directory=notes.outside / "linked")
    steps = [
        ("SessionStart", {"model": "claude-x", "transcript_path": "/none.jsonl"}),
        ("UserPromptSubmit", {"prompt": f"Use {GITHUB_TOKEN}"}),
        ("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": f"git branch -D {GITHUB_TOKEN} \ud800"}}),
        ("Notification", {"notification_type": "permission_prompt"}),
        ("PostToolUseFailure", {"tool_name": "Bash"}),
        ("PreToolUse", {"tool_name": "Read", "tool_input": {"file_path": "list.txt"}}),
        ("SessionStart", {"source": "compact"}),
        ("Stop", {}),
        ("Notification", {"notification_type": "idle_prompt"}),
        ("SessionEnd", {}),
    ]
    activities = []
    for event, fields in steps:
        agent.send(event, **fields)
        activities.append(agents.named(database, agent.name).activity)

    assert " ".join(activities) == "idle working working waiting working working working idle idle ended"
    assert " ".join(each.kind for each in agent.events()) == (
        "agent.started agent.prompted ask.opened tool.asked rule.hit agent.waiting tool.done tool.asked "
        "agent.compacted agent.stopped agent.ended ask.withdrawn"
    )
    seen = agents.named(database, agent.name)
    assert (seen.repository, seen.model, seen.terminal) == (str(notes.root), "claude-x", "left")
    assert agent.events("tool.done")[0].data == {"tool": "Bash", "failed": True}
    assert agent.events("tool.asked")[1].data["paths"] == [f"{agent.directory}/list.txt"]
    assert GITHUB_TOKEN not in "".join(database.using(events.SCHEMA).iterdump())


def test_passwords_on_a_command_line_are_not_recorded(session, database):
    takers = ["mysql -uroot -p{} shop", "curl -su x -u 'bob:{}' x", "docker login -u a -p {}", "PGPASSWORD='{}' psql"]
    takers += ["x --api-key={}", 'x --password "{}"', "sshpass -p {} ssh a", "redis-cli -a {} flushall"]
    agent, kept = session("codex"), 'mysql -p shop; mkdir -p a; x --password-stdin --token "$T"; TOKEN=$(id)'
    for command in (*takers, f"kubectl delete pod {'a' * 155} {GITHUB_TOKEN}"):
        agent.shell(f"git branch -D a; {command.format('hunter2')}")
    agent.shell(kept)
    stored = "".join(database.using(events.SCHEMA).iterdump())
    assert ("hunter2" in stored, GITHUB_TOKEN[:20] in stored) == (False, False)
    assert agent.events("tool.asked")[-1].data["command"] == kept


def test_a_check_that_fails_or_takes_too_long_denies(session):
    call = json.dumps(session().fields("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}))
    for fault, cause in (("1 / 0", "ZeroDivisionError"), ("time.sleep(60)", "took over 1 second")):
        code = f"import time, {program.__name__} as p; p.DEADLINE_SECONDS = 1"
        code += f"; p.respond = lambda _: {fault}; p.main('codex')"
        said = subprocess.run([sys.executable, "-c", code], input=call, capture_output=True, text=True, check=True)
        assert ('"deny"' in said.stdout, cause in said.stdout) == (True, True)


def test_the_program_loads_little_knows_its_agent_and_loses_no_event_in_a_crowd(session, database):
    agent = session()
    call = json.dumps(agent.fields("PreToolUse", tool_name="Bash", tool_input={"command": "git status"})).encode()
    crowd = [start_swarm("hook", "claude") for _ in range(8)]
    for process in crowd:
        process.stdin.write(call)
        process.stdin.flush()
    assert [finish(process).json for process in crowd] == [{}] * 8

    shell = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", LOADED, "hook", "claude"]
    loaded = set(subprocess.run(shell, input=call, capture_output=True).stderr.decode().split())
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"swarm_orchestrator"}
    assert not loaded & {"dataclasses", "tomllib", "subprocess", "hashlib", "swarm_orchestrator.board.asks"}
    assert (len(agent.events("tool.asked")), agents.named(database, agent.name).pid) == (9, os.getpid())

    garbled = finish(start_swarm("hook", "codex"), b"[1")
    assert (garbled.code, "reads that agent's JSON" in garbled.err) == (1, True)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_it_is_briefed_and_hears_each_message_once(session, notes, database, name):
    agent, repository = session(name), str(notes.root)
    agent.send("SessionStart")
    task = tasks.add(database, repository, "Sort the list", "person")
    asks.open_ask(database, "handoff", "other", "Half is sorted.", repository=repository, task=task.id)
    tasks.claim(database, task.id, agent.name)
    database.using(leases.SCHEMA).execute("UPDATE leases SET expires = 1")
    asks.open_ask(database, "message", "other", "Mind the gap.", recipient=agent.name)

    assert "Mind the gap" not in agent.hears("PostToolUse", agent_id="a subagent")
    assert ["Mind the gap" in agent.hears("PostToolUse") for _ in range(2)] == [True, False]
    assert leases.holder_of(database, "task", task.id).expires > time.time()
    if name == "gemini":
        assert (agent.send("PreCompress", trigger="auto"), agent.send("UserPromptSubmit")) == ({}, {})
        agent.send("PreCompress", trigger="manual")
    briefing = agent.hears("UserPromptSubmit") if name == "gemini" else agent.hears("SessionStart", source="compact")
    assert all(each in briefing for each in (agent.name, "You hold task 1: Sort the list", "Half is sorted."))

    asks.open_ask(database, "message", "other", "One more thing.", recipient=agent.name)
    assert ("One more thing" in agent.send("Stop")["reason"], agent.send("Stop")) == (True, {})


@pytest.mark.parametrize(("name", "waiting"), [("claude", "ask"), ("codex", "deny"), ("gemini", "deny")])
def test_an_approval_lets_that_one_action_through_once(session, database, name, waiting):
    agent, other = session(name), session(name, "two")
    assert [agent.decision("git branch -D a") for _ in range(2)] == [waiting] * 2
    (ask,) = asks.waiting(database)
    asks.answer(database, ask.id, "person", "allow")

    assert (other.decision("git branch -D a"), agent.decision("git branch -D b")) == (waiting, waiting)
    assert [agent.decision("git branch -D a") for _ in range(2)] == ["allow", waiting]

    asks.answer(database, asks.waiting(database)[-1].id, "person", "deny", "It is Ana's.")
    assert (agent.decision("git branch -D a"), "It is Ana's." in str(agent.shell("git branch -D a"))) == ("deny", True)
    agent.shell("git branch -D b", "PostToolUse")
    assert [each.sender for each in asks.waiting(database)] == [other.name]


def test_the_inbox_answers_claude_codes_own_prompt(session, database, monkeypatch):
    def person_answers(seconds):
        assert agents.named(database, agent.name).activity == "waiting"
        asks.answer(database, asks.waiting(database)[0].id, "person", next(answers))

    agent, answers = session(), iter(["allow", "deny"])
    monkeypatch.setattr(lifecycle, "is_surely_interactive", lambda: True)
    monkeypatch.setattr(time, "sleep", person_answers)
    assert agent.shell("make", "PermissionRequest") == {}
    for behaviour in ("allow", "deny"):
        assert agent.decision("git branch -D a") == "ask"
        assert (
            agent.shell("git branch -D a", "PermissionRequest")["hookSpecificOutput"]["decision"]["behavior"]
            == behaviour
        )


def test_agents_keep_out_of_each_others_worktrees_and_are_warned_of_shared_files(session, notes, database):
    notes.git("worktree", "add", "../theirs")
    ours, theirs = session(), session("gemini", "two", notes.outside / "theirs")
    theirs.send("SessionStart")
    leases.acquire(database, "port", 4100, theirs.name)
    commands = ("touch ../theirs/a", "cat ../theirs/list.txt", "vite --port 4100", "vite --port 4101")
    assert [ours.decision(each) for each in commands] == ["deny", "allow", "deny", "allow"]
    assert theirs.decision("vite --port 4100") == "allow"
    roaming = session("codex", "three")
    roaming.send("SessionStart")
    assert [roaming.decision("rm a", cwd=str(each)) for each in (theirs.directory, "/srv", notes.root)] == [
        "deny",
        "deny",
        "allow",
    ]

    assert ours.shell("sed -i s/a/b/ list.txt") == {}
    assert theirs.send("PreToolUse", tool_name="replace", tool_input={"file_path": "list.txt"}) == {}
    assert f"{ours.name} is editing list.txt" in theirs.hears("PostToolUse")
    patch = {"tool_name": "apply_patch", "tool_input": {"command": "*** Begin Patch\n*** Update File: list.txt\n"}}
    assert [f"{theirs.name} is editing" in ours.hears("PreToolUse", **patch) for _ in range(2)] == [True, False]


def test_a_claimed_worktree_is_the_agents_own_wherever_it_lies(session, database):
    agent = session()
    assert agent.decision("rm -r /srv/task-1/build") == "ask"
    leases.acquire(database, "worktree", "/srv/task-1", agent.name)
    assert [agent.decision(f"rm -r /srv/task-1{each}") for each in ("/dist", "")] == ["allow", "deny"]


def test_codex_sessions_in_one_process_keep_out_of_each_others_worktrees(session, database):
    for id in ("one", "two"):
        agents.seen(database, "codex", id, "working", pid=os.getpid())
    leases.acquire(database, "worktree", "/srv/task-1", "codex-two")
    assert [session("codex", id).decision("touch /srv/task-1/a") for id in ("one", "two")] == ["deny", "allow"]


def test_budgets_warn_ask_and_stop(session, database, configure):
    configure("budget.daily = { warn = 1, ask = 3, stop = 7 }")
    agent = session("codex")
    spend(database, 1)
    assert ["daily budget" in str(agent.shell("ls")) for _ in range(2)] == [True, False]

    spend(database, 2)
    assert [agent.decision(each) for each in ("ls", "pwd")] == ["deny", "deny"]
    agent.send("PostToolUse", tool_name="mcp__swarm__handoff")
    (ask,) = asks.waiting(database)
    asks.answer(database, ask.id, "person", "allow")
    assert [agent.decision(each) for each in ("ls", "pwd")] == ["allow", "allow"]

    spend(database, 4)
    assert (agent.decision("ls"), agent.send("UserPromptSubmit")["decision"]) == ("deny", "block")
    assert agent.send("PreToolUse", tool_name="mcp__swarm__handoff") == {}
    assert incidents.listed(database) == []


def test_a_repositorys_rules_hold_in_its_submodules(session, notes):
    notes.append("swarm.toml", '[[rules.custom]]\ndecision = "deny"\npath = "db/old"\n').commit()
    notes.git("-c", "protocol.file.allow=always", "submodule", "add", str(notes.root), "vendor")
    (notes.root / "vendor/swarm.toml").unlink()
    agent = session(directory=notes.root / "vendor")
    assert [agent.decision(f"touch {each}") for each in ("../db/old/1", "db/old/1")] == ["deny", "allow"]


def test_a_model_off_the_list_gets_no_tools(session, configure):
    configure('models = ["gpt-5*"]', "rules.toml")
    assert [session("codex").decision("ls", model=each) for each in ("gpt-5.5", "o9")] == ["allow", "deny"]


@pytest.mark.parametrize("fault", ["damaged", "locked", "newer", "a directory"])
def test_a_failing_database_turns_no_deny_into_an_allow(session, notes, configure, monkeypatch, fault):
    monkeypatch.setattr(program, "WAIT_SECONDS", 0.02)
    configure('models = ["gpt-5*"]', "rules.toml")
    notes.git("worktree", "add", "../theirs")
    agent, barred = session("codex"), session("claude", "two")
    barred.send("SessionStart", model="o9")
    assert barred.decision("ls") == "deny"

    with closing(sqlite3.connect(database_file(), isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE" if fault == "locked" else "UPDATE versions SET version = 99")
        if fault in ("damaged", "a directory"):
            connection.close()
            database_file().unlink()
            database_file().write_text("rubbish" * 999) if fault == "damaged" else database_file().mkdir()
        commands = ("git reset --hard", "git branch -D a", "touch ../theirs/a", "vite --port 4100", "touch a")
        assert [agent.decision(each) for each in commands] == ["deny", "deny", "deny", "deny", "allow"]
        assert barred.decision("ls") == "deny"
        assert "recording nothing" in agent.send("SessionStart")["systemMessage"]
        assert agent.send("Stop") == {}
    if fault == "locked":
        with open_database() as database:
            assert agents.named(database, barred.name)


def test_gemini_is_briefed_again_when_its_context_shrinks(session, tmp_path):
    agent, transcript = session("gemini"), tmp_path / "chats/session-one.jsonl"
    transcript.parent.mkdir()
    records, briefed = [{"sessionId": agent.id, "projectHash": "shop"}], []
    for minute, tokens in enumerate((9000, 9500, 2000, 2100)):
        call = {"type": "gemini", "id": str(minute), "timestamp": f"2027-01-01T10:0{minute}:00Z"}
        records.append(call | {"model": "gemini-2.5-pro", "tokens": {"input": tokens, "output": 1}})
        transcript.write_text("".join(f"{json.dumps(each)}\n" for each in records))
        briefed.append(agent.name in agent.hears("PostToolUse", transcript_path=str(transcript)))
    assert (briefed, len(agent.events("agent.compacted"))) == ([False, False, True, False], 1)
