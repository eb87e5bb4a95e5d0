"""Where each agent CLI keeps its settings, and what Swarm needs in them."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from swarm_orchestrator.connectors.agent_settings.entries import SERVER, Entry, Hooks, JsonEntry, TomlServer
from swarm_orchestrator.workers.agents.adapter import users_directory, users_settings
from swarm_orchestrator.workers.agents.gemini import json_with_comments

START_SECONDS, GATES_SECONDS, PROMPT_SECONDS = 60, 3600, 86_400
SHARED_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SessionEnd")
GEMINI_EVENTS = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "Notification", "PreCompress", "SessionEnd")
# Codex starts a server with little else in its environment.
PASSED_ON = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "VIRTUAL_ENV", "SWARM_SIGNING_KEY_FILE")


@dataclass(frozen=True)
class AgentProgram:
    name: str
    directory: Path
    needed: Sequence[Entry]
    status_line: Entry | None
    obstacle: Callable[[], str | None]
    """What keeps it from running hooks that are registered, and what to do about that."""


def launcher() -> list[str]:
    """In full, because an agent's PATH need not have it."""
    script = Path(sysconfig.get_path("scripts"), "swarm")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "swarm_orchestrator"]


def agent_programs() -> list[AgentProgram]:
    command, *arguments = launcher()
    server = {"command": command, "args": [*arguments, "mcp"]}
    return [_claude(server), _codex(server), _gemini(server)]


def _claude(server: dict[str, Sequence[str]]) -> AgentProgram:
    directory = users_directory("CLAUDE_CONFIG_DIR", ".claude")
    settings = directory / "settings.json"
    servers = (directory if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    events = dict.fromkeys((*SHARED_EVENTS, "PostToolUseFailure", "Notification"))
    events |= {"Stop": GATES_SECONDS, "PermissionRequest": PROMPT_SECONDS}
    line = {"type": "command", "command": shlex.join([*launcher(), "statusline"])}

    def obstacle() -> str | None:
        is_off = users_settings(settings, json_with_comments).get("disableAllHooks")
        return f"Remove `disableAllHooks` from {settings}." if is_off else None

    needed: list[Entry] = [
        Hooks(settings, "claude", launcher(), events),
        JsonEntry("MCP server", servers, ["mcpServers", SERVER], "mcp", {"type": "stdio", **server}),
    ]
    status_line = JsonEntry("status line", settings, ["statusLine"], "statusline", line)
    return AgentProgram("claude", directory, needed, status_line, obstacle)


def _codex(server: dict[str, Sequence[str]]) -> AgentProgram:
    import tomllib

    directory = users_directory("CODEX_HOME", ".codex")
    hooks, config = directory / "hooks.json", directory / "config.toml"
    events = dict.fromkeys((*SHARED_EVENTS, "PermissionRequest")) | {"Stop": GATES_SECONDS}
    more = {"env_vars": PASSED_ON, "default_tools_approval_mode": "approve"}
    limits = {"startup_timeout_sec": START_SECONDS, "tool_timeout_sec": GATES_SECONDS}

    def obstacle() -> str | None:
        settings = users_settings(config, tomllib.loads)
        if settings.get("features", {}).get("hooks") is False:
            return f"Remove `features.hooks = false` from {config}."
        states = [each for key, each in settings.get("hooks", {}).get("state", {}).items() if "hooks.json:" in key]
        trusted = sum("trusted_hash" in each and each.get("enabled", True) for each in states)
        return (
            None if trusted >= len(events) else "Codex skips hooks until you trust them. It asks when it next starts."
        )

    needed: list[Entry] = [Hooks(hooks, "codex", launcher(), events), TomlServer(config, {**server, **more, **limits})]
    return AgentProgram("codex", directory, needed, None, obstacle)


def _gemini(server: dict[str, Sequence[str]]) -> AgentProgram:
    directory = users_directory("GEMINI_CLI_HOME", "") / ".gemini"
    settings, milliseconds = directory / "settings.json", GATES_SECONDS * 1000

    def obstacle() -> str | None:
        config = users_settings(settings, json_with_comments).get("hooksConfig", {})
        is_off = config.get("enabled") is False or SERVER in config.get("disabled", ())
        return f"Turn hooks on again under `hooksConfig` in {settings}." if is_off else None

    needed: list[Entry] = [
        Hooks(settings, "gemini", launcher(), dict.fromkeys(GEMINI_EVENTS) | {"AfterAgent": milliseconds}),
        JsonEntry("MCP server", settings, ["mcpServers", SERVER], "mcp", {**server, "timeout": milliseconds}),
    ]
    return AgentProgram("gemini", directory, needed, None, obstacle)
