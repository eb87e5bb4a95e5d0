"""The commands in a project's scripts, task runners and CI workflows."""

import ast
import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from swarm_orchestrator.base.documents import parse_toml

SCRIPT = re.compile(
    r"(^|/)(tox\.(ini|toml)|noxfile\.py|(GNUm|M|m)akefile|[Jj]ustfile|package\.json|pyproject\.toml"
    r"|\.gitlab-ci\.yml|\.travis\.yml|azure-pipelines\.yml|[\w.-]*(test|lint|check|ci)[\w.-]*\.sh)$"
    r"|^\.(github/(workflows|actions)|circleci)/.*\.ya?ml$"
)
MAX_BYTES = 500_000
MAX_NODES = 20_000
COMMAND_KEYS = frozenset({"run", "script", "command", "commands", "cmd", "scripts", "tasks", "legacy_tox_ini"})
TOLERANT_KEYS = ("continue-on-error", "allow_failure", "continueOnError", "ignore_outcome")
SEPARATOR = re.compile(r"(&&|\|\||;|\|)")
SHRUG = re.compile(r"\s*(true|:|exit 0|echo\b[^;&]*)\s*$")
TEMPLATE = re.compile(r"\$\{\{.*?\}\}|\$[({][^)}]*[)}]")
DEFAULT_ARGUMENTS = re.compile(r"\{posargs(?::([^{}]*))?\}")


@dataclass(frozen=True)
class ScriptCommand:
    path: str
    words: tuple[str, ...]
    may_fail: bool
    """Its failure would not fail the script."""


def is_script(path: str) -> bool:
    return bool(SCRIPT.search(path)) and "node_modules/" not in path


def commands_in(path: str, content: bytes | None) -> list[ScriptCommand]:
    """Empty for a file that cannot be read."""
    text = (content or b"")[:MAX_BYTES].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    try:
        return [command for script, may_fail in _scripts(path, text) for command in _split(path, script, may_fail)]
    except (ValueError, SyntaxError, RecursionError):
        return []


def load_yaml(text: str | bytes) -> Any:
    """Raises ValueError, as the other parsers do."""
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def _scripts(path: str, text: str) -> Iterator[tuple[str, bool]]:
    suffix = posixpath.splitext(path)[1]
    if suffix in (".yml", ".yaml"):
        yield from _in_data(load_yaml(text))
    elif suffix == ".toml":
        yield from _in_data(parse_toml(text))
    elif suffix == ".json":
        yield from _in_data(json.loads(text))
    elif suffix == ".py":
        yield from _in_noxfile(text)
    elif suffix == ".ini":
        for section in re.split(r"^(?=\[)", text, flags=re.MULTILINE):
            may_fail = bool(re.search(r"^ignore_outcome\s*=\s*true", section, re.MULTILINE | re.IGNORECASE))
            for value in re.findall(r"^commands\s*=(.*(?:\n(?:[ \t#].*)?)*)", section, re.MULTILINE):
                yield value, may_fail
    elif suffix == ".sh":
        yield text, False
    else:
        yield "\n".join(line for line in text.splitlines() if line[:1].isspace()), False


def _in_data(document: object) -> Iterator[tuple[str, bool]]:
    pending = [(document, False, False)]
    # YAML aliases can describe a structure of any size.
    for _ in range(MAX_NODES):
        if not pending:
            return
        node, is_command, may_fail = pending.pop()
        if isinstance(node, Mapping):
            may_fail = may_fail or any(node.get(key) is True for key in TOLERANT_KEYS) or node.get("if") is False
            if isinstance(action := node.get("uses"), str):
                yield f"uses {action}", may_fail
            pending += [
                (value, is_command or key in COMMAND_KEYS, may_fail)
                for key, value in node.items()
                if key not in ("name", "description", "help")
            ]
        elif isinstance(node, list):
            for item in node:
                if is_command and isinstance(item, list):
                    yield shlex.join(word for word in item if isinstance(word, str)), may_fail
                else:
                    pending.append((item, is_command, may_fail))
        elif isinstance(node, str) and is_command:
            yield node, may_fail


def _in_noxfile(text: str) -> Iterator[tuple[str, bool]]:
    from swarm_orchestrator.gates.python.syntax import called_name, parse

    for node in ast.walk(parse(text.encode()) or ast.Module([], [])):
        if isinstance(node, ast.Call) and called_name(node) == "run":
            words = [str(each.value) if isinstance(each, ast.Constant) else "$ARGUMENTS" for each in node.args]
            codes = [ast.unparse(each.value) for each in node.keywords if each.arg == "success_codes"]
            yield shlex.join(words), any(re.search(r"\b1\b|range", each) for each in codes)


def _split(path: str, script: str, may_fail: bool) -> Iterator[ScriptCommand]:
    script = TEMPLATE.sub("$VARIABLE", DEFAULT_ARGUMENTS.sub(lambda found: found[1] or "", script))
    for line in script.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip().removeprefix("@")
        parts = SEPARATOR.split(line.lstrip("-@ "))
        is_shrugged = len(parts) > 2 and parts[-2] in ("||", ";") and bool(SHRUG.match(parts[-1]))
        for part in parts[::2]:
            try:
                words = shlex.split(part)
            except ValueError:
                words = part.split()
            if words:
                yield ScriptCommand(path, tuple(words), may_fail or is_shrugged or line.startswith("-"))
