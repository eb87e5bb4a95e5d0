import os

import pytest

from swarm_orchestrator.board import agents, asks
from swarm_orchestrator.operations.callers import calling


@pytest.mark.parametrize(
    ("variable", "value", "name"),
    [
        ("CLAUDE_CODE_SESSION_ID", "eb10c459-0558dadc8301", "claude-dc8301"),
        ("CODEX_THREAD_ID", "01a2e182-43404922f660", "codex-22f660"),
        ("GEMINI_CLI", "1", "gemini-"),
        ("SWARM_TERMINAL", "aider-1", "terminal-aider-1"),
        ("CLAUDECODE", "1", "person"),
    ],
)
def test_an_agent_without_hooks_keeps_one_name(database, monkeypatch, variable, value, name):
    monkeypatch.setenv(variable, value)
    assert calling(database).startswith(name) and calling(database) == calling(database)


def test_an_agent_without_hooks_cannot_grant_a_permission(notes, database):
    ask = asks.open_ask(database, "permission", "another", "May I?")
    assert "for a person to answer" in notes.swarm("answer", ask.id, "allow", env={"GEMINI_CLI": "1"}).err


def test_codex_sessions_that_share_a_process_are_told_apart(database, monkeypatch):
    for session in ("one", "two"):
        agents.seen(database, "codex", session, "working", pid=os.getpid())
    monkeypatch.setenv("CODEX_SESSION_ID", "one")
    assert calling(database) == "codex-one" and agents.named(database, "codex-one").activity == "working"
