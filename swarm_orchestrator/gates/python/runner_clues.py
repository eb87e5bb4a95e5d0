"""What a project's tree says about how its tests are run. Nothing in it is executed."""

import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from swarm_orchestrator.base.documents import parse_toml
from swarm_orchestrator.system.git import Git, GitError

CONFIG_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "tox.toml", "*pytest.ini", "*pytest.toml")
SCRIPT_FILES = ("Makefile", "justfile", "Justfile", "noxfile.py", ".travis.yml", ".gitlab-ci.yml", "scripts/test*")
PIPELINES = (".github/workflows/*.yml", ".github/workflows/*.yaml", ".circleci/config.yml")
TELLING_LINES = r"def +(test|load_tests)|(import|from) +(pytest|django|unittest)|TestCase|DJANGO_SETTINGS_MODULE"
TELLING_FILES = ("**/*test*.py", "**/manage.py", "**/*settings*.py", "**/test*/**/*.py")
INSTALLING = frozenset({"install", "add", "--with", "echo", "name:"})
TOX_VALUES = re.compile(r"\{(?:toxinidir|tox_root)\}/?|\{posargs\}|\{posargs:\s*((?:[^{}]|\{[^{}]*\})*)\}")
SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["'\]]*\s*[=:,]\s*["']?([A-Za-z_][\w.]*)""")

Words = list[str]


@dataclass(frozen=True)
class Clues:
    """Paths are relative to the project's directory."""

    texts: Mapping[str, str]
    """Its configuration, task and CI files."""
    code: Mapping[str, str]
    """For each file that may hold or start tests, the lines that tell which kind."""

    def configures(self, pattern: str) -> bool:
        own = (text for path, text in self.texts.items() if path.endswith((".toml", ".ini", ".cfg")))
        return any(re.search(pattern, text, re.MULTILINE) for text in own)

    def commands(self) -> Iterator[Words]:
        for path, text in self.texts.items():
            for line in _lines(path, text):
                for command in re.split(r"&&|\|\||;|\s\|\s", line):
                    words = _words(command)
                    if words and INSTALLING.isdisjoint(words):
                        yield words


def read_clues(git: Git, tree: str, directory: str) -> Clues:
    return Clues(read_texts(git, tree, directory), _grep(git, tree, directory, TELLING_LINES, TELLING_FILES))


def read_texts(git: Git, tree: str, directory: str) -> dict[str, str]:
    """The repository's pipelines speak only for a project at its root."""
    return _grep(git, tree, directory, "", (*CONFIG_FILES, *SCRIPT_FILES, *(() if directory else PIPELINES)))


def settings_modules(texts: Iterable[str]) -> list[str]:
    return [module for text in texts for module in SETTINGS.findall(text)]


def _grep(git: Git, tree: str, directory: str, pattern: str, globs: Iterable[str]) -> dict[str, str]:
    prefix = posixpath.join(directory, "")
    try:
        output = git.run(
            "grep", "-z", "-I", "-E", "-e", pattern, tree, "--", *(f":(top,glob){prefix}{each}" for each in globs)
        )
    except GitError as error:
        if error.stderr:
            raise
        return {}
    lines = defaultdict(list)
    for name, line in re.findall(rb"([^\0]*)\0(.*)\n", output):
        lines[os.fsdecode(name).removeprefix(f"{tree}:{prefix}")].append(line.decode("utf-8-sig", "replace").rstrip())
    return {path: "\n".join(found) for path, found in lines.items()}


def _words(command: str) -> Words:
    if "test" not in command:
        return []
    command = TOX_VALUES.sub(lambda found: TOX_VALUES.sub("", found[1] or ""), command)
    try:
        return [word.lstrip("@") for word in shlex.split(command, comments=True)]
    except ValueError:
        return []


def _lines(path: str, text: str) -> Iterator[str]:
    """The lines that are commands. A bare `pytest` in a list of dependencies is not one."""
    text = re.sub(r"\\\n", " ", text)
    if path.endswith(".toml"):
        try:
            yield from _toml_commands(parse_toml(text), False)
        except ValueError:
            return
    elif path.endswith((".ini", ".cfg")):
        yield from _ini_commands(text)
    elif path.endswith(".py"):
        for call in re.findall(r"\.run\(([^()]*)", text):
            yield shlex.join(re.findall(r"""["']([^"'\n]*)["']""", call))
    elif path == "Makefile":
        yield from re.findall(r"^\t(.*)", text, re.MULTILINE)
    else:
        yield from (
            re.sub(r"""^\s*(- )?((run|script|command): *["']?(.*?)["']?$)?""", r"\4", line) for line in text.split("\n")
        )


def _ini_commands(text: str) -> Iterator[str]:
    for block in re.findall(r"^commands\s*=(.*(?:\n(?:[ \t#].*)?$)*)", text, re.MULTILINE):
        yield from block.split("\n")


def _toml_commands(value: Any, is_command: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if key == "legacy_tox_ini":
                yield from _ini_commands(re.sub(r"(?m)^ *(?=\w+ *=|\[)", "", str(inner)))
            elif key != "project":
                yield from _toml_commands(inner, is_command or key in ("commands", "scripts", "tasks"))
    elif isinstance(value, list):
        for inner in value:
            if is_command and isinstance(inner, list):
                parts = [word.get("default", []) if isinstance(word, dict) else [word] for word in inner]
                yield shlex.join(str(word) for part in parts if isinstance(part, list) for word in part)
            else:
                yield from _toml_commands(inner, is_command)
    elif is_command and isinstance(value, str):
        yield value
