"""The user's directories. Standard library only, because `swarm verify` looks up the user's key here."""

import os
import sys
from pathlib import Path


def _directory(variable: str, on_linux: str, on_macos: str) -> Path:
    chosen = Path(os.environ.get(variable, ""))
    if not chosen.is_absolute():
        chosen = Path.home() / (on_macos if sys.platform == "darwin" else on_linux)
    return chosen / "swarm"


def config_directory() -> Path:
    return _directory("XDG_CONFIG_HOME", ".config", "Library/Application Support")


def state_directory() -> Path:
    return _directory("XDG_STATE_HOME", ".local/state", "Library/Application Support")


def cache_directory() -> Path:
    return _directory("XDG_CACHE_HOME", ".cache", "Library/Caches")


def config_file() -> Path:
    return config_directory() / "config.toml"


def runs_directory() -> Path:
    return state_directory() / "runs"


def signing_key_file() -> Path:
    """Where the signing key is kept when SWARM_SIGNING_KEY does not hold it."""
    return expanded(os.environ.get("SWARM_SIGNING_KEY_FILE") or config_directory() / "signing-key")


def expanded(path: str | Path) -> Path:
    """With its `~` replaced. An unknown `~user` stays, as in a shell, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def private_directory(path: Path) -> Path:
    """Create `path`, readable by its owner alone."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
