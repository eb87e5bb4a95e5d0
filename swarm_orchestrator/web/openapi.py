"""The API's description, from the table of operations."""

import inspect
from collections.abc import Sequence
from dataclasses import is_dataclass, make_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from swarm_orchestrator import __version__
from swarm_orchestrator.web.calls import Call

REFERENCE = "#/components/schemas/{model}"
ERROR = {
    "type": "object",
    "properties": {"schema": {"const": "swarm.error/1"}, "error": {"type": "string"}},
    "required": ["schema", "error"],
}
STREAM = {
    "operationId": "stream",
    "summary": "Events as they are stored, and `changed` whenever anything else is. Resumes from Last-Event-ID.",
    "parameters": [{"name": "kind", "in": "query", "required": False, "schema": {"type": "string"}}],
    "responses": {"200": {"description": "Server-sent events", "content": {"text/event-stream": {}}}},
}


def description(calls: Sequence[Call]) -> dict[str, Any]:
    results, shared = TypeAdapter.json_schemas(
        [(n, "serialization", TypeAdapter(_as_sent(call.signature.return_annotation))) for n, call in enumerate(calls)],
        ref_template=REFERENCE,
    )
    schemas = shared.get("$defs", {}) | {"Error": ERROR}
    paths: dict[str, dict[str, Any]] = {"/api/stream": {"get": STREAM}}
    for number, call in enumerate(calls):
        given = call.input.model_json_schema(ref_template=REFERENCE)
        schemas |= given.pop("$defs", {})
        paths.setdefault(call.path, {})[call.method.lower()] = _described(call, given, results[number, "serialization"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "Swarm", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _described(call: Call, given: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    fields, required = given["properties"], given.get("required", [])
    places = dict.fromkeys(fields if call.method == "GET" else (), "query") | dict.fromkeys(call.path_names, "path")
    parameters = [
        {"name": name, "in": place, "required": name in required, "schema": fields.pop(name)}
        for name, place in places.items()
    ]
    body = given | {"required": [name for name in required if name in fields]}
    return {
        "operationId": call.function.__name__,
        "summary": inspect.getdoc(call.function),
        "tags": [call.function.__module__.rpartition(".")[2]],
        "parameters": parameters,
        **({"requestBody": _json(body)} if fields else {}),
        "responses": {
            "200": {"description": "Done", **_json(result)},
            "default": {"description": "Not done", **_json({"$ref": REFERENCE.format(model="Error")})},
        },
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


@cache
def _as_sent(hint: Any) -> Any:
    """The type of what `plain` makes of it: pydantic would describe a named tuple as an array."""
    if isinstance(hint, type) and (is_dataclass(hint) or hasattr(hint, "_fields")):
        members = [(name, _as_sent(each)) for name, each in get_type_hints(hint).items()]
        return make_dataclass(hint.__name__, members, namespace={"__doc__": hint.__name__})
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (None, Literal):
        return hint
    generic: Any = Union if origin is UnionType else origin
    return generic[tuple(map(_as_sent, parts))]
