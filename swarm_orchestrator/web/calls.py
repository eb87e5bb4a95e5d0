"""The table of the API's operations. Routes, validation and the OpenAPI description all follow from signatures."""

import inspect
import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, create_model
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.store.database import open_database

MAX_BODY_BYTES = 10_000_000
SUPPLIED = ("database", "frame")
"""Parameters that the server fills in."""
Id = Annotated[int, Field(ge=0, lt=2**53)]
Limit = Annotated[int, Field(ge=1, le=100_000)]
Folder = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).resolve())]  # noqa: PTH111
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Done:
    message: str
    link: str | None = None
    """The page that shows the result."""


@dataclass
class Call:
    """A function and its address. Its parameters come from the path and from the query or the JSON body."""

    method: str
    path: str
    function: Callable[..., Any]

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @cached_property
    def input(self) -> type[BaseModel]:
        wanted: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in self.signature.parameters.items()
            if name not in SUPPLIED
        }
        return create_model(self.function.__name__, __config__=ConfigDict(extra="forbid"), **wanted)

    def __call__(self, given: Mapping[str, Any], **supplied: Any) -> Any:
        try:
            arguments = dict(self.input.model_validate(given))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
            raise UsageError(" ".join(faults)) from None
        arguments |= {name: value for name, value in supplied.items() if name in self.signature.parameters}
        with ExitStack() as stack:
            if "database" in self.signature.parameters and "database" not in arguments:
                arguments["database"] = stack.enter_context(open_database())
            return self.function(**arguments)

    def route(self) -> Route:
        async def endpoint(request: Request) -> Response:
            given = query_of(request) if self.method == "GET" else await _body_of(request)
            text = await run_in_threadpool(lambda: json.dumps(plain(self(given | request.path_params))))
            return Response(text, media_type="application/json")

        return Route(self.path, endpoint, methods=[self.method])


CALLS: list[Call] = []


def operation(method: Literal["GET", "POST"], path: str) -> Callable[[Function], Function]:
    """Only a POST may change anything, because a cookie is enough for a GET."""

    def register(function: Function) -> Function:
        CALLS.append(Call(method, f"/api{path}", function))
        return function

    return register


def query_of(request: Request) -> dict[str, Any]:
    """A form sends its empty fields too."""
    given = request.query_params.items()
    return {name: value.replace("\0", "\ufffd") for name, value in given if value and name != "token"}


async def _body_of(request: Request) -> dict[str, Any]:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise HTTPException(413, f"The request is larger than {MAX_BODY_BYTES // 1_000_000} MB.")
    try:
        body = json.loads(data or b"{}")
        json.dumps(body, ensure_ascii=False).encode()  # Half of a surrogate pair could not be stored.
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise UsageError("The request's body must be a JSON object.")
    return body


def plain(value: Any) -> Any:
    """As JSON has it. A named tuple keeps its names."""
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, PurePath) else value
