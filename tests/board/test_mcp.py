import os
import re
import sys
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from swarm_orchestrator.board import agents, asks, tasks
from swarm_orchestrator.board.expiry import expire


def talk(notes, conversation):
    """With the real program, over its pipes."""
    arguments = ["-P", "-m", "swarm_orchestrator", "mcp"]
    program = StdioServerParameters(command=sys.executable, args=arguments, cwd=notes.root, env=dict(os.environ))

    async def connect():
        async with Client(program) as client:

            async def call(tool, /, meta=None, **arguments):
                result = await client.call_tool(tool, arguments, meta=meta)
                return "ERROR " * result.is_error + result.content[0].text

            await conversation(call)

    anyio.run(connect)


def test_an_agent_that_no_hook_has_seen_works_a_task_and_never_passes_for_a_person(notes, database):
    permission = asks.open_ask(database, "permission", "another", "May I?")

    async def conversation(call):
        name = re.match(r"You are (mcp-\w+)", await call("status"))[1]
        assert re.match("ERROR .*for a person to answer", await call("answer", id=permission.id, text="allow"))
        assert "Added task 1" in await call("add_task", title="Write a note", body="About pears.")
        assert "About pears." in await call("claim")
        note = Path(tasks.get(database, 1).worktree, "note.txt")
        note.write_text("BROKEN\n")
        assert re.match("(?s)REFUSED.*is not done", await call("done", id=1))
        await call("handoff", id=1, note="The marker breaks it.")
        assert "marker" in await call("search", words="breaking") and "ready" in await call("tasks")
        assert "The marker breaks it." in await call("claim", id=1)
        note.write_text("Pears.\n")
        assert (await call("gates")).startswith("ACCEPTED") and tasks.get(database, 1).holder == name
        assert "Task 1 is done" in await call("done", id=1)
        assert "new-failure" in await call("search", words="note.txt", kind="result")
        assert "verdict: accepted" in await call("verify")

        assert "No answer yet" in await call("ask", text="Apples too?", choices=["yes", "no"])
        asks.answer(database, asks.waiting(database, sender=name)[0].id, "person", "no")
        assert [(await call("inbox")).endswith(": no") for _ in range(2)] == [True, False]
        assert "to person" in await call("send", to="person", text="Finished.")
        await call("add_task", title="Left behind")
        assert "It is yours" in await call("claim", here=True)

    talk(notes, conversation)
    assert [each.activity for each in agents.seen_since(database, 0)] == ["ended"]
    assert [each.task for each in expire(database).expired] == [2]


def test_an_agent_that_hooks_have_seen_keeps_its_name_and_sees_the_others(notes, database, acting_as):
    other = agents.seen(database, "codex", "two", "working", repository=str(notes.root)).name
    tasks.claim(database, tasks.add(database, str(notes.root), "Theirs", "person").id, other)

    async def conversation(call):
        status = await call("status")
        assert "You are claude-one" in status and f"{other} is working; holds task 1" in status
        assert f"held by {other}" in await call("claim", id=1)

    with acting_as("one"):
        talk(notes, conversation)


def test_each_call_of_a_shared_codex_process_acts_for_the_session_that_it_names(notes, database):
    for session in ("one", "two"):
        agents.seen(database, "codex", session, "working", pid=os.getpid())

    async def conversation(call):
        for session in ("one", "two"):
            await call("ask", {"x-codex-turn-metadata": {"session_id": session}}, text="Which?")

    talk(notes, conversation)
    assert [each.sender for each in asks.waiting(database)] == ["codex-one", "codex-two"]
