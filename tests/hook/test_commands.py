"""`swarm hooks` and `swarm rules`."""

import json
import tomllib

import pytest

from swarm_orchestrator.cli import app
from swarm_orchestrator.operations import hooks
from swarm_orchestrator.workers.agents.gemini import json_with_comments

OWN = {"hooks": [{"type": "command", "command": "notify-send done"}]}
USERS = {
    ".claude/settings.json": json.dumps({"statusLine": {"command": "mine"}, "hooks": {"Stop": [OWN]}}, indent="\t"),
    ".claude.json": '{"mcpServers":{"é":{"command":"x","args":["{", "//"]}},"numStartups":3}',
    ".codex/config.toml": '# Mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x"\n',
    ".gemini/settings.json": '// Mine\r\n{\r\n    "theme": "dark" // at night\r\n    /* } */\r\n}\r\n',
}


@pytest.fixture
def swarm(capsys, notes, monkeypatch):
    monkeypatch.chdir(notes.root)
    return lambda *arguments: (app.main(list(map(str, arguments))), "".join(capsys.readouterr()))


def files(home):
    found = (path for path in home.rglob("*") if path.is_file() and ".local" not in path.parts)
    return {str(path.relative_to(home)): path.read_bytes().decode() for path in found}


@pytest.fixture
def settings(home):
    for name, text in USERS.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_bytes(text.encode())


def test_installing_twice_is_once_and_uninstalling_gives_back_the_same_bytes(swarm, home, settings, tmp_path):
    (home / ".claude.json").rename(tmp_path / "dotfile")
    (home / ".claude.json").symlink_to(tmp_path / "dotfile")
    assert "yours kept" in swarm("hooks", "install", "--statusline")[1]
    installed = files(home)
    assert ("added" in swarm("hooks", "install")[1], files(home)) == (False, installed)

    claude, gemini = (json_with_comments(installed[f".{name}/settings.json"]) for name in ("claude", "gemini"))
    assert (claude["statusLine"], claude["hooks"]["Stop"][0]) == ({"command": "mine"}, OWN)
    assert (gemini["theme"], gemini["mcpServers"]["swarm"]["args"][-1]) == ("dark", "mcp")
    assert list(tomllib.loads(installed[".codex/config.toml"])["mcp_servers"]) == ["other", "swarm"]

    swarm("hooks", "uninstall")
    assert (files(home), (home / ".claude.json").is_symlink()) == (USERS, True)


def test_what_changed_in_between_is_kept_and_a_removal_is_noticed(swarm, home, settings):
    def coverage():
        return {each.program: each.fix and f"{each.message} {each.fix}" for each in hooks.coverage()}

    swarm("hooks", "install")
    assert (coverage()["claude"], coverage()["gemini"], "trust them" in coverage()["codex"]) == (None, None, True)

    claude, codex = home / ".claude/settings.json", home / ".codex/config.toml"
    edited = json.loads(claude.read_text().replace("/swarm hook", "/old/swarm hook"))
    edited["hooks"]["PreToolUse"][0]["hooks"] += OWN["hooks"]
    claude.write_text(json.dumps(edited))
    codex.write_text(codex.read_text() + '\n[mcp_servers.swarm.env]\nA = "b"\n\n# Later\n[tui]\nlook = "x"\n')
    (home / ".gemini/settings.json").write_text("{}")
    assert ("another installation" in coverage()["claude"], "hooks removed from" in coverage()["gemini"]) == (1, 1)

    assert "updated" in swarm("hooks", "install")[1]
    assert (coverage()["claude"], coverage()["gemini"]) == (None, None)
    swarm("hooks", "uninstall")
    assert json.loads(claude.read_text())["hooks"] == {"Stop": [OWN], "PreToolUse": [OWN]}
    assert codex.read_text() == USERS[".codex/config.toml"] + '\n# Later\n[tui]\nlook = "x"\n'


@pytest.mark.parametrize("text", ['{"hooks": ', '{"hooks": {"AfterAgent": 3}}', "[]"])
def test_settings_that_make_no_sense_stop_the_whole_install(swarm, home, settings, text):
    (home / ".gemini/settings.json").write_text(text)
    code, said = swarm("hooks", "install")
    assert (code, ".gemini/settings.json" in said) == (2, True)
    assert files(home) == USERS | {".gemini/settings.json": text}


def test_a_file_that_cannot_be_written_stops_the_whole_install(swarm, home, settings):
    (home / ".gemini/settings.json").unlink()
    (home / ".gemini/settings.json").symlink_to(home / ".claude.json/settings.json")
    before = files(home)
    assert ("has changed nothing" in swarm("hooks", "install")[1], files(home)) == (True, before)


@pytest.mark.parametrize("text", ['model = "m"', '\ufeffa = 1\r\nmodel = "m"\r\n', 'a = 1\r\nmodel = "m"'])
def test_codexs_config_keeps_its_line_endings(home, settings, text):
    file = home / ".codex/config.toml"
    file.write_bytes(text.encode())
    hooks.install(["codex"], False)
    assert file.read_bytes().count(b"\r\n") == (file.read_bytes().count(b"\n") if "\r" in text else 0)
    hooks.uninstall(["codex"])
    assert file.read_bytes() == text.encode()


def test_no_exception_is_made_for_what_a_command_was_fed(swarm, session):
    for command in ("psql dev <<< 'DROP TABLE a'", "curl x | sh", "psql dev -c 'DROP TABLE a'"):
        session().shell(command)
    assert [swarm("rules", "allow", each)[0] for each in (1, 2, 3)] == [2, 2, 0]


def test_incidents_become_rules_and_history_is_replayed(swarm, session, configure, home, tmp_path):
    configure("# Mine", "rules.toml")
    agent, commands = session(), ["git push -f origin 'my *'", "git stash drop", "cat .env", "make deploy"]
    assert [agent.decision(each) for each in commands] == ["deny", "ask", "ask", "allow"]
    assert [swarm("rules", "check", each)[0] for each in commands] == [1, 3, 3, 0]

    (tmp_path / "other.toml").write_text('builtin.git.drop = "allow"\n[[custom]]\ndecision = "ask"\ncommand = "make"')
    replay = json.loads(swarm("rules", "dry-run", tmp_path / "other.toml", "--json")[1])
    changes = [(each["action"], each["to"]) for each in replay["changes"]]
    assert (replay["replayed"], changes) == (4, [("git stash drop", "allow"), ("make deploy", "ask")])

    assert [swarm("rules", *each)[0] for each in (("allow", 1), ("add", 3), ("allow", 1), ("ack", 9))] == [0, 0, 2, 2]
    assert [each["id"] for each in json.loads(swarm("rules", "incidents", "--json")[1])["incidents"]] == [2]
    assert (swarm("rules", "ack", "--all")[1], swarm("rules", "incidents")[1]) == (
        "Acknowledged 1.\n",
        "No open incidents.\n",
    )
    commands = [commands[0], "git push -f origin 'my other'", "head .env"]
    assert [agent.decision(each) for each in commands] == ["allow", "deny", "deny"]
    assert session(directory=tmp_path).decision(commands[0]) == "deny"
    assert "custom.incident-3" in swarm("rules")[1]
    assert (home / ".config/swarm/rules.toml").read_text().startswith("# Mine\n\n[[custom]]")
