"""Google's Gemini CLI."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from swarm_orchestrator.workers.agents.adapter import Record, Setup, picked, users_directory, users_settings
from swarm_orchestrator.workers.agents.login import Login
from swarm_orchestrator.workers.agents.reports import (
    Called,
    Chose,
    Finished,
    Opened,
    Report,
    Said,
    Totalled,
    Used,
    usage_in,
)

WAYS_IN = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")
VARIABLES = (*WAYS_IN, "GEMINI_MODEL", "GOOGLE_GENAI_*", "GOOGLE_CLOUD_*", "GOOGLE_*_BASE_URL", "CODE_ASSIST_ENDPOINT")
OURS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}
TOKENS = ("access_token", "refresh_token", "id_token", "expiry_date")
PROJECT = "worktree"
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']*)""", re.MULTILINE)


def json_with_comments(text: str) -> Any:
    return json.loads(STRING_OR_COMMENT.sub(lambda match: match[1] or "", text.removeprefix("\ufeff")))


class Gemini:
    name, title, package, provider = "gemini", "Gemini CLI", "@google/gemini-cli", "google"
    how_to_log_in = "run `gemini` and sign in with Google, or set GEMINI_API_KEY"
    transcripts = f".gemini/tmp/{PROJECT}/chats"
    unfit_sandboxes: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()

    def setup(self) -> Setup:
        directory = users_directory("GEMINI_CLI_HOME", "") / ".gemini"
        settings = users_settings(directory / "settings.json", json_with_comments)
        env = picked({**users_settings(directory / ".env", ASSIGNMENT.findall), **os.environ}, VARIABLES)
        login = Login(directory / "oauth_creds.json", ".gemini/oauth_creds.json", TOKENS)
        auth = settings.get("security", {}).get("auth", {})
        if "selectedType" not in auth and env.get("GEMINI_API_KEY") and not env.get("GOOGLE_GENAI_USE_VERTEXAI"):
            auth = {"selectedType": "gemini-api-key"}
        with_google = auth.get("selectedType") == "oauth-personal"
        is_logged_in = bool(login.read()) if with_google else any(map(env.get, WAYS_IN))
        env |= {"GEMINI_CLI_NO_RELAUNCH": "1", "NO_BROWSER": "true", "NO_COLOR": "1"}
        return Setup(env, picked(settings, ["model"]) | {"security": {"auth": auth}}, login, is_logged_in)

    def files(self, settings: Record, directory: Path) -> dict[str, str]:
        # It files conversations by directory, and a resumed run has a new one.
        projects = {"projects": {str(directory): PROJECT}}
        return {".gemini/settings.json": json.dumps(settings | OURS), ".gemini/projects.json": json.dumps(projects)}

    def arguments(self, model: str | None, session: str | None, directory: Path) -> list[str]:
        options = ["--output-format=stream-json", "--approval-mode=yolo", "--skip-trust"]
        return [*options, *[f"--model={model}"] * bool(model), *[f"--resume={session}"] * bool(session)]

    def read(self, record: Record) -> Iterator[Report]:
        match record:
            case {"type": "init", "session_id": str(session), "model": str(model)}:
                yield from (Opened(session), Chose(model))
            case {"type": "message", "role": "assistant", "content": str(text)}:
                yield Said(text)
            case {"type": "tool_use", "tool_name": str(tool), "parameters": dict(arguments)}:
                yield Called(tool, arguments)
            case {"type": "result", "status": status}:
                yield Totalled(usage_in(record.get("stats", {}), "input_tokens", "output_tokens", "cached"))
                yield Finished(None if status == "success" else record.get("error", {}).get("message", status))

    def read_transcript(self, record: Record) -> Iterator[Report]:
        match record:
            case {"type": "gemini", "id": str(call), "tokens": dict(counts), "model": str(model)}:
                yield Used(call, usage_in(counts, "input+tool", "output+thoughts", "cached"), model)
