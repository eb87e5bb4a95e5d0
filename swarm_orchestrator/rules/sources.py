"""Reads the files that hold rule settings. This and `policy` are all of the package that touches the disk."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.checkouts import superprojects
from swarm_orchestrator.base.directories import config_directory, state_directory
from swarm_orchestrator.base.documents import read_toml
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.rules.builtin.guard import AGENT_SETTINGS
from swarm_orchestrator.rules.settings import Layer, RuleSettings
from swarm_orchestrator.rules.terms import Hit, Place

SYSTEM_DIRECTORY = Path("/etc/swarm")
POLICY, SIGNERS = "policy.toml", "policy.signers"
AGENT_HOMES = {
    ".claude": ("CLAUDE_CONFIG_DIR", ""),
    ".codex": ("CODEX_HOME", ""),
    ".gemini": ("GEMINI_CLI_HOME", ".gemini/"),
}


def user_file() -> Path:
    return config_directory() / "rules.toml"


def place_at(directory: str, root: str, repository: str | None) -> Place:
    home, *own = map(os.path.realpath, (Path.home(), config_directory(), state_directory(), SYSTEM_DIRECTORY))
    place = Place(directory, root, home, repository, own, real=os.path.realpath, exists=os.path.lexists)
    return place._replace(settings_files=[os.path.realpath(each) for each in _settings_files(home)])


def _settings_files(home: str) -> Iterator[str]:
    yield str(user_file())
    for name in AGENT_SETTINGS:
        usual, _, file = name.partition("/")
        variable, below = AGENT_HOMES[usual]
        moved = os.environ.get(variable)
        yield f"{moved}/{below}{file}" if moved else f"{home}/{name}"


def load_rules(repository: Path | Mapping[str, Any] | None, instead_of_users: Path | None = None) -> RuleSettings:
    """`repository` is a worktree's root, or its `[rules]` table. A file that cannot be used is in `faults`."""
    users = instead_of_users or user_file()
    profile = os.environ.get("SWARM_PROFILE")
    outer = superprojects(repository) if isinstance(repository, Path) else []
    readers: list[tuple[str, Callable[[], Layer]]] = [
        ("policy", _policy),
        ("user", lambda: Layer("user", str(users), read_toml(read(users), str(users)))),
        *(("repository", partial(_of_superproject, root)) for root in outer),
        ("repository", lambda: _of_repository(repository)),
        ("environment", lambda: Layer("environment", "SWARM_PROFILE", {"profile": profile} if profile else {})),
    ]
    settings = RuleSettings()
    for source, reader in readers:
        try:
            layer = reader()
            settings = settings.under(layer) if layer.values else settings
        except UsageError as error:
            fault = Hit("settings.unusable", "deny" if source == "policy" else "ask", str(error), "file", source)
            settings = settings._replace(faults=[*settings.faults, fault])
    return settings


def _policy() -> Layer:
    for directory in (SYSTEM_DIRECTORY, config_directory()):
        if any(os.path.lexists(directory / name) for name in (POLICY, SIGNERS)):
            from swarm_orchestrator.rules.policy import signed_policy

            file = directory / POLICY
            return Layer("policy", str(file), read_toml(signed_policy(file, directory / SIGNERS), str(file)))
    return Layer("policy", "", {})


def _of_superproject(root: Path) -> Layer:
    """Its gates are not the submodule's."""
    layer = _of_repository(root)
    return layer._replace(
        values={key: each for key, each in layer.values.items() if key != "judge_at_stop"}, root=str(root)
    )


def _of_repository(repository: Path | Mapping[str, Any] | None) -> Layer:
    table = repository or {}
    if isinstance(table, Path):
        data = read(table / "swarm.toml")
        has_rules = b"rules" in data.replace(b"\0", b"")  # In UTF-16 too.
        table = read_toml(data, str(table / "swarm.toml")).get("rules", {}) if has_rules else {}
    if not isinstance(table, Mapping):
        raise UsageError("swarm.toml gives `rules` a bad value. It must be a table.")
    return Layer("repository", "[rules] in swarm.toml", table)


def read(file: Path) -> bytes:
    """Empty if there is no such file. A pipe or a device could keep a hook waiting, and is not opened."""
    try:
        if file.is_file():
            return file.read_bytes()
        if os.path.lexists(file):
            raise UsageError(f"{file} is neither a file nor a link to one.")
        return b""
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from None
