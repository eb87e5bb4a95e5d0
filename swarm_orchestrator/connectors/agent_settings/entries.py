"""The three things that Swarm registers. Each can be found in a file's text, added to it and taken out again."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from swarm_orchestrator.connectors.agent_settings.json_text import Trail, value_at, with_entry, without

State = Literal["present", "absent", "outdated", "taken"]
"""`outdated` is ours, but partial or for another installation. `taken` is the user's own, in the place of ours."""
SERVER = "swarm"
# A table ends at its last line that is neither blank, a comment, nor the next table's heading.
OUR_TABLES = re.compile(r"(?m)(?:^\r?\n)?^\[mcp_servers\.swarm[].].*(?:(?:\n[ \t\r]*(?:#.*)?)*?\n[ \t]*[^\s#\[].*)*\n?")


class Entry(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def file(self) -> Path: ...

    def state(self, text: str) -> State: ...

    def added_to(self, text: str) -> str: ...

    def removed_from(self, text: str) -> str: ...


def _runs_ours(entry: Any, *arguments: str) -> bool:
    """Wherever Swarm was installed when the entry was written."""
    if not isinstance(entry, dict):
        return False
    command = " ".join(map(str, [entry.get("command", ""), *(entry.get("args") or ())]))
    return re.search(rf"(?:^|[/ ])swarm(?:_orchestrator)?'? {' '.join(arguments)}$", command) is not None


@dataclass(frozen=True)
class Hooks:
    file: Path
    program: str
    launcher: Sequence[str]
    timeouts: Mapping[str, int | None]
    """For each event, in the CLI's own unit."""
    title = "hooks"

    def _handler(self, event: str) -> dict[str, Any]:
        timeout = {"timeout": self.timeouts[event]} if self.timeouts[event] else {}
        name = {"name": SERVER} if self.program == "gemini" else {}  # Else it shows the whole command at each call.
        return {**name, "type": "command", "command": shlex.join([*self.launcher, "hook", self.program]), **timeout}

    def _ours(self, text: str) -> Iterator[tuple[Trail, dict[str, Any], dict[str, Any]]]:
        for event, groups in dict(value_at(text, ["hooks"]) or {}).items():
            for number, group in enumerate(groups if isinstance(groups, list) else ()):
                for position, handler in enumerate(group.get("hooks") or () if isinstance(group, dict) else ()):
                    if _runs_ours(handler, "hook", self.program):
                        inner: Trail = ["hooks", position] if len(group["hooks"]) > 1 else []
                        yield ["hooks", event, number, *inner], group, handler

    def state(self, text: str) -> State:
        found = sorted((trail[1], group.get("matcher", ""), each["command"]) for trail, group, each in self._ours(text))
        wanted = sorted((event, "", self._handler(event)["command"]) for event in self.timeouts)
        return "present" if found == wanted else "outdated" if found else "absent"

    def added_to(self, text: str) -> str:
        for event in self.timeouts:
            text = with_entry(text, ["hooks", event], None, {"hooks": [self._handler(event)]})
        return text

    def removed_from(self, text: str) -> str:
        while found := list(self._ours(text)):
            text = without(text, found[-1][0])
        return text


@dataclass(frozen=True)
class JsonEntry:
    title: str
    file: Path
    trail: Sequence[str]
    subcommand: str
    value: Mapping[str, Any]

    def state(self, text: str) -> State:
        return _state(value_at(text, self.trail), self.value, self.subcommand)

    def added_to(self, text: str) -> str:
        return with_entry(text, self.trail[:-1], self.trail[-1], self.value)

    def removed_from(self, text: str) -> str:
        return without(text, self.trail)


@dataclass(frozen=True)
class TomlServer:
    file: Path
    value: Mapping[str, Any]
    title = "MCP server"

    def state(self, text: str) -> State:
        return _state(_loads(text).get("mcp_servers", {}).get(SERVER), self.value, "mcp")

    def added_to(self, text: str) -> str:
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in self.value.items())
        table = "\n".join([f"[mcp_servers.{SERVER}]", *lines])
        # A file that lacks its last line ending goes on lacking it, which tells `removed_from` so.
        added = f"\n{table}\n" if text.endswith("\n") else f"\n\n{table}" if text else f"{table}\n"
        return self._checked(text, text + added.replace("\n", "\r\n" if "\r\n" in text else "\n"))

    def removed_from(self, text: str) -> str:
        edited = self._checked(text, OUR_TABLES.sub("", text))
        if self.state(edited) != "absent":
            raise ValueError(f"`mcp_servers.{SERVER}` is no longer a table of its own")
        return edited if text.endswith("\n") else edited.removesuffix("\n").removesuffix("\r")

    def _checked(self, before: str, after: str) -> str:
        def others(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
            settings = _loads(text)
            return {name: each for name, each in settings.pop("mcp_servers", {}).items() if name != SERVER}, settings

        if others(before) != others(after):
            raise ValueError("the edit would change other settings")
        return after


def _loads(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


def _state(found: Any, wanted: Mapping[str, Any], subcommand: str) -> State:
    if not _runs_ours(found, subcommand):
        return "absent" if found is None else "taken"
    return "present" if all(found.get(key) == wanted.get(key) for key in ("command", "args")) else "outdated"
