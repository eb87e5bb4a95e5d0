"""Settings, layered: flag, environment, the base commit's swarm.toml, user config."""

import difflib
import os
import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from swarm_orchestrator.base.directories import config_file
from swarm_orchestrator.base.documents import read_toml
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.settings import Section, Settings

PROJECT_FILE = "swarm.toml"
# A cloned repository must not weaken the sandbox or choose where code and keys are sent.
USER_ONLY: tuple[str, ...]
USER_ONLY = ("isolation", "allow_network", "allow_paths", "allow_env", "memory_mb", "local_endpoint", "python")
# An oracle belongs to one change, and the files that it names are read from outside the sandbox.
USER_ONLY += ("oracle", "refactor", "agent", "worktree_directory")
# These start programs outside the sandbox, spend money unattended, or send word elsewhere.
USER_ONLY += ("groups", "watch", "notify", "schedules", "lead")
# The money is the user's, across all their repositories.
USER_ONLY += ("budget",)
# A cluster is sent the code, and is believed.
USER_ONLY += ("cluster", "cluster_tls", "cluster_wait_seconds")
# Lists that a higher layer adds to: a flag must not drop the project's own protections.
ADDITIVE = ("immutable", "allow_paths", "allow_env")
FROM_ENVIRONMENT = (
    "model",
    "review_model",
    "local_endpoint",
    "max_tokens",
    "max_cost",
    "max_wall_minutes",
    "attempts",
    "concurrency",
    "agent",
    "tool_protocol",
    "isolation",
    "strict",
    "python",
    "cluster",
    "cluster_tls",
)
CREDENTIAL_NAME = re.compile(r"(api_?key|_key|^key|token|secret|password)$", re.IGNORECASE)


def load_settings(flags: Mapping[str, Any], project_file: bytes | None) -> Settings:
    """`flags` holds None or an empty tuple for what the user did not pass."""
    user_file = config_file()
    project = read_toml(project_file or b"", PROJECT_FILE)
    for key in USER_ONLY:
        if key in project:
            raise UsageError(f"{PROJECT_FILE} cannot set `{key}`: a repository does not choose it. Use {user_file}.")
    if "://" in f"{project.get('model')} {project.get('review_model')} {project.get('model_ladder')}":
        raise UsageError(f"{PROJECT_FILE} cannot put a URL in `model`: keys would be sent there. Use --model.")
    environment = {key: text for key in FROM_ENVIRONMENT if (text := os.environ.get(f"SWARM_{key.upper()}"))}
    layers = [
        (str(user_file), read_toml(user_file.read_bytes() if user_file.is_file() else b"", str(user_file))),
        (PROJECT_FILE, project),
        ("The environment", environment),
        ("The command line", {key: value for key, value in flags.items() if value not in (None, ())}),
    ]
    if "rules" in layers[0][1]:
        raise UsageError(f"{user_file} cannot set `rules`. Yours go in {user_file.with_name('rules.toml')}.")
    merged: dict[str, Any] = {}
    for source, layer in layers:
        given = validated(layer, source).model_dump(exclude_unset=True)
        for name, command in given.get("verify", {}).items():
            given.setdefault("gates", {})["tests" if name == "test" else name] = {"command": command, "must_pass": True}
        for key, value in given.items():
            if key in merged and key in ADDITIVE:
                value = (*merged[key], *value)
            elif key in merged and isinstance(value, dict):
                value = merged[key] | value
            merged[key] = value
    return Settings.model_validate(merged)


def validated(layer: Mapping[str, Any], source: str) -> Settings:
    try:
        return Settings.model_validate(layer)
    except ValidationError as failure:
        error = failure.errors()[0]
    key, last = ".".join(map(str, error["loc"])), str(error["loc"][-1])
    if error["type"] != "extra_forbidden":
        problem = error["msg"].replace("valid tuple", 'list, such as ["a", "b"]')
        raise UsageError(f"{source} gives `{key}` a bad value. {problem}.")
    known = [name for section in Section.__subclasses__() for name in section.model_fields if name != last]
    close = difflib.get_close_matches(last, known, n=1, cutoff=0.75)
    if CREDENTIAL_NAME.search(last) and not close:
        raise UsageError(f"{source} sets `{key}`. Keys belong in the environment or the OS keychain, never in a file.")
    raise UsageError(f"{source} has an unknown key `{key}`." + (f" Did you mean `{close[0]}`?" if close else ""))
