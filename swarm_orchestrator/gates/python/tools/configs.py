"""A tool's own part of a config file."""

import configparser
import fnmatch
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from swarm_orchestrator.base.documents import parse_toml
from swarm_orchestrator.gates.python.tools.catalogue import Tool

SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")


def section(tool: Tool, path: str, content: bytes | None) -> dict[str, Any] | None:
    """What `tool` reads in this file, or None if nothing. A file that cannot be parsed is one opaque value."""
    name = posixpath.basename(path)
    is_own = name in tool.own_files
    if content is None or not (is_own or (name in SHARED_FILES and tool.table.encode() in content)):
        return None
    text = content.decode("utf-8-sig", errors="replace")
    try:
        if name.endswith(".toml"):
            document = parse_toml(text)
            found = document if is_own else document.get("tool", {}).get(tool.table)
            return found if isinstance(found, dict) else None
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (ValueError, configparser.Error, AttributeError):
        return {"text": text} if is_own else None
    names = [
        each for each in parser.sections() if is_own or each.removeprefix("tool:").startswith(tool.ini_section or "\0")
    ]
    return {each: dict(parser[each]) for each in names} if names or is_own else None


def values(settings: Mapping[str, Any], *keys: str) -> list[str]:
    """The values of `keys` at any depth of tables, whether spelled with - or _."""
    found = []
    for key, value in settings.items():
        if isinstance(value, dict):
            found += values(value, *keys)
        elif key.replace("_", "-") in keys:
            found += map(str, value) if isinstance(value, list) else [str(value)]
    return found


def items(texts: list[str]) -> list[str]:
    return [item for text in texts for item in re.split(r"[,\s]+", re.sub(r"#.*", "", text)) if item]


def exclusions(tool: Tool, settings: Mapping[str, Any], options: tuple[str, ...]) -> list[str]:
    """Regular expressions for what a tool skips when it walks a directory, but would read if named outright."""
    if tool.name == "black":
        return [f"(?x){pattern}" for pattern in values(settings, "exclude", "extend-exclude")]
    if tool.name not in ("flake8", "pylint"):
        return []
    keys = ("exclude", "extend-exclude") if tool.name == "flake8" else ("ignore",)
    given = [option.partition("=")[2] for option in options if option.partition("=")[0][2:] in keys]
    globs = [posixpath.normpath(glob) for glob in items([*values(settings, *keys), *given])]
    named = [f"/{fnmatch.translate(glob)[:-2]}(/|$)" for glob in globs]
    return named + [f"^/(?:{pattern})" for pattern in items(values(settings, "ignore-paths"))]
