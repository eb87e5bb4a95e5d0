"""What the readers have found so far."""

import configparser
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from swarm_orchestrator.base.documents import parse_toml
from swarm_orchestrator.gates.python.environment.requirements import Listed, read_lines, valid

TEST_GROUP = re.compile(r"(?:(?:dev|ci|unit|hatch)[-_]?)?(?:py)?test(?:s|ing)?(?:[-_](?:core|base|unit|dev|ci))?")
DEVELOPMENT_GROUP = re.compile(r"dev(?:el|elop|elopment)?|ci|local")
Kind = Literal["runtime", "extra", "group"]


@dataclass(frozen=True)
class Group:
    kind: Kind
    name: str
    path: str
    requirements: tuple[str, ...]


@dataclass
class Draft:
    directory: str
    read: Callable[[str], str]
    """By path in the repository. Empty for a file that is not there."""
    name: str = ""
    version: str = ""
    version_files: list[str] = field(default_factory=list)
    requires_python: str = ""
    groups: list[Group] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    package_directories: dict[str, str] = field(default_factory=dict)
    roots: list[str] = field(default_factory=list)
    is_opaque: bool = False
    """Only the build backend can tell its dependencies."""

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.directory, name))

    def text(self, name: str) -> str:
        return self.read(self.path(name))

    def toml(self, name: str) -> dict[str, Any]:
        try:
            return parse_toml(self.text(name))
        except ValueError:
            return {}

    def ini(self, name: str) -> dict[str, dict[str, str]]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.optionxform = str  # type: ignore[assignment, method-assign]
        with suppress(configparser.Error):
            parser.read_string(self.text(name))
        return {section: dict(parser[section]) for section in parser.sections()}

    def add(self, kind: Kind, name: str, file: str, requirements: Iterable[object]) -> None:
        self.groups.append(Group(kind, name, self.path(file), tuple(valid(requirements))))

    def add_lines(self, kind: Kind, name: str, file: str, lines: Iterable[str]) -> None:
        listed: Listed = read_lines("\n".join(lines), self.directory, self.read)
        self.add(kind, name, file, listed.requirements)
        if kind == "runtime" or TEST_GROUP.fullmatch(name) or DEVELOPMENT_GROUP.fullmatch(name):
            self.pins += listed.constraints


def table(document: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, str)]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""
