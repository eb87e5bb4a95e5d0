"""A role is a prompt and the tools that go with it."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import resources
from typing import Any

from pydantic import ValidationError

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.models.protocol import ToolCall, ToolSpec
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.workers.tools import (
    Ask,
    Declare,
    Delete,
    Edit,
    Finish,
    Move,
    Read,
    Search,
    Shell,
    Tool,
    ToolError,
    Write,
)

OVERRIDES = ".swarm/roles"
BUILT_IN = "{{built-in}}"
MAX_CHARACTERS = 50_000


@dataclass(frozen=True)
class Role:
    name: str
    """Of its file in roles/."""
    tools: tuple[type[Tool], ...]
    override: str | None = None

    def as_in(self, clone: PrivateClone, tree: str) -> "Role":
        """A repository may word it its own way."""
        path = f"{OVERRIDES}/{self.name}.md"
        own = clone.read(tree, [path]).get(path, b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        if len(own) > MAX_CHARACTERS:
            raise UsageError(f"{path} is longer than the limit of {MAX_CHARACTERS:,} characters.")
        return replace(self, override=own) if own.strip() else self

    @cached_property
    def text(self) -> str:
        built_in = built_in_text(self.name)
        return self.override.replace(BUILT_IN, built_in) if self.override else built_in

    @cached_property
    def _by_name(self) -> dict[str, type[Tool]]:
        return {tool.__name__.lower(): tool for tool in self.tools}

    @cached_property
    def specifications(self) -> list[ToolSpec]:
        schemas = {name: tool.model_json_schema() for name, tool in self._by_name.items()}
        plain = {name: _plain(schema, schema.get("$defs", {})) for name, schema in schemas.items()}
        return [ToolSpec(name, schema.pop("description"), schema) for name, schema in plain.items()]

    def can_repeat(self, call: ToolCall) -> bool:
        return call.name not in self._by_name or self._by_name[call.name].can_repeat

    def parse(self, call: ToolCall) -> Tool:
        if call.name not in self._by_name:
            raise ToolError(f"There is no tool named {call.name!r}. The tools are {', '.join(self._by_name)}.")
        tool = self._by_name[call.name]
        try:
            return tool.model_validate_json(call.arguments or "{}")
        except ValidationError as failure:
            errors = failure.errors()[:3]
            problems = "; ".join(" ".join([*map(str, error["loc"]), error["msg"]]) for error in errors)
            fields = ", ".join(tool.model_fields)
            raise ToolError(f"{problems}. Call {call.name} with a JSON object of {fields}.") from None


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Without titles, references and null unions, which cost tokens and which some servers reject."""
    schema = schema["anyOf"][0] if "anyOf" in schema else schema
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    plain = {key: value for key, value in schema.items() if key not in ("title", "default", "$defs")}
    if "properties" in plain:
        plain["properties"] = {key: _plain(value, definitions) for key, value in plain["properties"].items()}
        plain.pop("additionalProperties", None)
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    return plain


def writer(name: str, may_ask: bool = False) -> Role:
    return Role(name, (Declare, Read, Search, Edit, Write, Move, Delete, Shell, *[Ask] * may_ask, Finish))


def reader(name: str, may_ask: bool = False) -> Role:
    return Role(name, (Read, Search, *[Ask] * may_ask, Finish))


def built_in_text(name: str) -> str:
    """Empty for a role of the repository's own."""
    file = resources.files(__package__).joinpath(f"roles/{name}.md")
    return file.read_text(encoding="utf-8") if file.is_file() else ""


ENGINEER = writer("engineer")
