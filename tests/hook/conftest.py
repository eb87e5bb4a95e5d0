import json

import pytest

from swarm_orchestrator.board import events
from swarm_orchestrator.hook import visit
from swarm_orchestrator.hook.dialects import Signal
from swarm_orchestrator.hook.program import respond
from swarm_orchestrator.store.database import open_database

GEMINIS = {"PreToolUse": "BeforeTool", "PostToolUse": "AfterTool", "UserPromptSubmit": "BeforeAgent"}


class Session:
    """Sends the hook what an agent CLI would."""

    def __init__(self, program, id, directory):
        self.program, self.id, self.directory, self.name = program, id, directory, f"{program}-{id}"

    def fields(self, event, **more):
        event = GEMINIS.get(event, event) if self.program == "gemini" else event
        return {"session_id": self.id, "cwd": str(self.directory), "hook_event_name": event, **more}

    def send(self, event, **more):
        return respond(Signal(self.program, self.fields(event, **more)))

    def hears(self, event, **more):
        return json.dumps(self.send(event, **more))

    def shell(self, command, event="PreToolUse", **more):
        return self.send(event, tool_name="Bash", tool_input={"command": command}, **more)

    def decision(self, command, **more):
        answer = self.shell(command, **more)
        return answer.get("hookSpecificOutput", {}).get("permissionDecision") or answer.get("decision", "allow")

    def events(self, kind=None):
        with open_database() as database:
            return events.after(database, 0, actor=self.name, kind=kind)


@pytest.fixture
def session(notes, monkeypatch):
    # These sessions share the test's process, and real ones each have their own.
    monkeypatch.setattr(visit, "agents_pid", lambda may_be_slow: None)
    return lambda program="claude", id="one", directory=notes.root: Session(program, id, directory)
