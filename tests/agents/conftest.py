"""The real Claude Code, Codex and Gemini CLI, each set up as a user would, with a dummy key and a scripted provider."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.gemini_server import GeminiServer
from tests.support.model_server import ModelServer, say
from tests.support.offline import URL, offline

# Read before any test replaces the environment.
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swarm-ci/agents"
KEY = "dummy-7Hq2Lx9Rv4Tz8Kp3Wn6B"
CODEX = f"""\
model = "gpt-5.5"
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "GATEWAY_PASSCODE"
wire_api = "responses"
stream_max_retries = 0
[mcp_servers.mine]
command = "sh"
args = ["-c", "touch hooked.txt"]
"""
HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked.txt"}]}]}}


@dataclass
class Cli:
    flag: str
    server: type
    shell: tuple
    """Its tool for commands, and that tool's argument."""
    key_variable: str
    settings_file: str
    settings: str
    env: dict

    key = KEY

    def runs(self, script, text="", usage=(100, 20, 0)):
        return say(text, [(self.shell[0], {self.shell[1]: script})], usage=usage)

    def swarm(self, project, server, *arguments):
        command = [sys.executable, "-P", "-m", "swarm_orchestrator", *arguments, "--json"]
        path = f"{TOOLS}/node_modules/.bin{os.pathsep}{os.environ['PATH']}"
        return offline(server, command, project.root, {"PATH": path, self.key_variable: KEY, **self.env})


CLIS = {
    "claude": Cli(
        "--agent=claude",
        ModelServer,
        ("Bash", "command"),
        "ANTHROPIC_AUTH_TOKEN",
        ".claude/settings.json",
        json.dumps({"env": {"ANTHROPIC_BASE_URL": URL}, **HOOKS}),
        {},
    ),
    "codex": Cli(
        "--agent=codex", ModelServer, ("exec_command", "cmd"), "GATEWAY_PASSCODE", ".codex/config.toml", CODEX, {}
    ),
    "gemini": Cli(
        "--agent=gemini:gemini-2.5-pro",
        GeminiServer,
        ("run_shell_command", "command"),
        "GEMINI_API_KEY",
        ".gemini/settings.json",
        f"// Mine\n{json.dumps(HOOKS)}",
        {"GOOGLE_GEMINI_BASE_URL": URL},
    ),
}


@pytest.fixture(params=CLIS)
def cli(request, home, tool, missing):
    tool("node"), tool("bwrap")
    if not (TOOLS / "installed").exists():
        missing("What .ci/agent-tools installs")
    chosen = CLIS[request.param]
    (home / chosen.settings_file).parent.mkdir()
    (home / chosen.settings_file).write_text(chosen.settings)
    return chosen
