"""The lines that a project has chosen not to cover, as coverage.py reads its settings."""

import configparser
import fnmatch
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from swarm_orchestrator.base.documents import parse_toml

SETTINGS_FILES = {".coveragerc": "", "setup.cfg": "coverage:", "tox.ini": "coverage:", "pyproject.toml": ""}


@dataclass(frozen=True)
class Exclusions:
    lines: tuple[str, ...] | None = None
    """None for coverage.py's own defaults."""
    also: tuple[str, ...] = ()
    omit: tuple[str, ...] = ()

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> "Exclusions":
        """Not through coverage.py's own reader, which would load the plugins that the settings name."""
        for name, prefix in SETTINGS_FILES.items():
            sections = _sections(name, prefix, files.get(name, b"").decode("utf-8-sig", errors="replace"))
            run, report = sections.get("run", {}), sections.get("report", {})
            if run or report:
                lines = _items(report["exclude_lines"]) if "exclude_lines" in report else None
                omit = _items(run.get("omit", ()), ",") + _items(report.get("omit", ()), ",")
                return cls(lines, _items(report.get("exclude_also", ())), omit)
        return cls()

    def omits(self, path: str) -> bool:
        return any(fnmatch.fnmatch(each, pattern) for pattern in self.omit for each in (path, f"/{path}", f"./{path}"))

    def excluded_lines(self, source: bytes, wanted: set[int]) -> set[int]:
        from coverage.config import DEFAULT_EXCLUDE

        text = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        pattern = "|".join(
            f"(?:{each})" for each in (*(DEFAULT_EXCLUDE if self.lines is None else self.lines), *self.also)
        )
        try:
            if not pattern or not re.search(pattern, _around(text, wanted), re.MULTILINE):
                return set()
        except re.error:
            return set()
        from coverage.exceptions import NotPython
        from coverage.parser import PythonParser

        parser = PythonParser(text=text, exclude=pattern)
        try:
            parser.parse_source()
        except NotPython:
            return set()
        return set(parser.excluded)


def _around(text: str, wanted: set[int]) -> str:
    """The top-level blocks that hold `wanted`, and the one before each. Only a match there can exclude those lines."""
    starts = [0, *(match.start() for match in re.finditer(r"\n\n(?=(def|class|async|if|try)\b|@)", text)), len(text)]
    blocks, line, kept = [text[start:end] for start, end in itertools.pairwise(starts)], 1, set()
    for index, block in enumerate(blocks):
        if not wanted.isdisjoint(range(line, line + block.count("\n") + 1)):
            kept |= {index - 1, index}
        line += block.count("\n")
    return "".join(block for index, block in enumerate(blocks) if index in kept)


def _sections(name: str, prefix: str, text: str) -> Mapping[str, Any]:
    try:
        if name.endswith(".toml"):
            return dict(parse_toml(text).get("tool", {}).get("coverage", {}))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (ValueError, configparser.Error):
        return {}
    named = (section for section in parser.sections() if section.startswith(prefix))
    return {section.removeprefix("coverage:"): dict(parser[section]) for section in named}


def _items(value: Any, separator: str = "\n") -> tuple[str, ...]:
    items = value.replace(separator, "\n").split("\n") if isinstance(value, str) else map(str, value)
    return tuple(item.strip() for item in items if item.strip())
