"""What an adapter says about its program, and what it takes from the user's own set-up of it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Protocol

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.workers.agents.login import Login
from swarm_orchestrator.workers.agents.reports import Report

Record = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """How the program reaches its provider. The user's hooks, plugins and MCP servers are left behind."""

    env: Mapping[str, str]
    settings: Record
    login: Login
    is_logged_in: bool
    secrets: tuple[str, ...] = ()
    """Those that no variable's name gives away."""


class Adapter(Protocol):
    name: str
    title: str
    package: str
    provider: str
    """In the price table."""
    how_to_log_in: str
    transcripts: str
    """Where in its HOME it keeps conversations."""
    unfit_sandboxes: tuple[str, ...]
    """The backends in which its commands cannot run."""
    helpers: tuple[str, ...]
    """What lies beside its program, or beside that one's directory, when npm did not install it."""

    def setup(self) -> Setup: ...

    def files(self, settings: Record, directory: Path) -> dict[str, str]:
        """What its HOME starts with."""

    def arguments(self, model: str | None, session: str | None, directory: Path) -> list[str]:
        """For a headless run that asks no permission and reads its prompt from stdin."""

    def read(self, record: Record) -> Iterator[Report]:
        """One line of its output."""

    def read_transcript(self, record: Record) -> Iterator[Report]:
        """One line of a transcript, for the usage that its output gives only at the end."""


def users_directory(variable: str, usual: str) -> Path:
    return expanded(os.environ.get(variable) or Path.home() / usual)


def users_settings(path: Path, parse: Callable[[str], Any]) -> Record:
    try:
        return dict(parse(path.read_text(encoding="utf-8-sig")))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"The agent's settings in {path} cannot be read: {error}") from None


def picked(values: Mapping[str, Any], patterns: Iterable[str]) -> Record:
    return {name: values[name] for pattern in patterns for name in values if fnmatchcase(name, pattern)}
