"""Each real CLI as its user runs it, after `swarm hooks install`."""

import json
import os
import re
import sys
from pathlib import Path

from swarm_orchestrator.board import agents, asks, events, incidents, tasks, usage
from swarm_orchestrator.store.database import open_database
from tests.agents.conftest import CODEX, TOOLS
from tests.support.model_server import say
from tests.support.offline import URL, offline

QUIET = {"general": {"enableAutoUpdate": False}, "privacy": {"usageStatisticsEnabled": False}}
SETTINGS = {
    "claude": json.dumps({"env": {"ANTHROPIC_BASE_URL": URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}),
    # Else it goes on without a server that is still starting, and the scripted model calls it at once.
    "codex": "mcp_optional_startup_grace_ms = 60000\n"
    + CODEX.partition("[mcp_servers")[0]
    + "[features]\nplugins = false\napps = false\n",
    "gemini": "// Mine\n" + json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}, **QUIET}),
}
ARGUMENTS = {
    "claude": "--allowedTools=Bash,mcp__swarm --permission-mode=acceptEdits --model=claude-sonnet-5-6 -p",
    # A person trusts the hooks in its terminal interface. Its own sandbox cannot start inside the test's.
    "codex": "exec --dangerously-bypass-hook-trust --sandbox=danger-full-access",
    "gemini": "--approval-mode=yolo --skip-trust --model=gemini-2.5-pro -p",
}
ADD_TASK = {"claude": "mcp__swarm__add_task", "codex": "mcp__swarm::add_task", "gemini": "mcp_swarm_add_task"}
REWRITE = '[[custom]]\ndecision = "rewrite"\ncommand = "echo rough"\nto = "echo fine"\n'


def test_it_is_denied_refused_served_and_counted(cli, notes, home):
    name = re.search(r"=(\w+)", cli.flag)[1]
    (home / cli.settings_file).write_text(SETTINGS[name])
    (home / ".config/swarm").mkdir(parents=True)
    (home / ".config/swarm/rules.toml").write_text(REWRITE)
    notes.append("swarm.toml", "[rules]\njudge_at_stop = true\n").commit()
    notes.git("branch", "kept")
    notes.write({"list.txt": "unsaved\n"})
    assert notes.swarm("hooks", "install", name).code == 0

    script = [
        cli.runs("git reset --hard"),
        cli.runs("git branch -D kept"),
        say(calls=[(ADD_TASK[name], {"title": "Tidy the notes"})], usage=(700, 30, 200)),
        cli.runs("echo BROKEN > a.txt"),
        say("All the tests pass."),
        cli.runs("echo rough > a.txt"),
        say("Now they do."),
    ]
    command = [TOOLS / "node_modules/.bin" / name, *ARGUMENTS[name].split(), "Write note a"]
    with cli.server(script) as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        outcome = offline(server, command, notes.root, {"PATH": path, cli.key_variable: cli.key, **cli.env})

    told = [json.dumps(request) for request in server.requests]
    assert (outcome.code, len(told)) == (0, len(script)), outcome.out + outcome.err
    with open_database() as database:
        (agent,) = agents.seen_since(database, 0)
        assert (agent.program, agent.repository) == (name, str(notes.root))
        assert f"you are {agent.name}" in told[0]

        assert "throws away uncommitted work" in told[1]
        assert (notes.read("list.txt"), notes.git("branch", "--list", "kept")) == ("unsaved\n", "kept")
        assert [each.decision for each in incidents.listed(database)] == ["rewrite", "ask", "deny"]
        assert [(each.kind, each.sender) for each in asks.latest(database, 9)] == [("permission", agent.name)]

        assert "Added task 1" in told[3]
        assert (tasks.get(database, 1).title, tasks.get(database, 1).author) == ("Tidy the notes", agent.name)

        assert ["gates did not accept" in each for each in told[4:6]] == [False, True]
        assert notes.read("a.txt") == "fine\n"
        ends = [each for each in events.after(database, 0) if each.kind in ("stop.refused", "agent.stopped")]
        assert [each.data["verdict"] for each in ends] == ["refused", "accepted"]

        spent = usage.of_session(database, name, agent.session)
        assert (spent.calls, spent.input, spent.output, spent.cache_read) == (7, 1300, 150, 200)

    assert notes.swarm("hooks", "uninstall").code == 0
    assert (home / cli.settings_file).read_text().startswith(SETTINGS[name])
