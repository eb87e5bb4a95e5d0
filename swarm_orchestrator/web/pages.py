"""Views: a function finds what to show, and a template draws it. Every string in one is text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.board import asks, tasks
from swarm_orchestrator.store.database import open_database
from swarm_orchestrator.web import words
from swarm_orchestrator.web.calls import Call, Function, query_of
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.telling import told
from swarm_verify import printable


def _visible(value: object) -> object:
    """Characters that would hide or reorder what is around them are spelled out."""
    if value is None:
        return ""
    is_risky = isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable()
    return printable(str(value), keep="\n\t") if is_risky else value


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
# `verbatim` is for a field's value, which must come back as it went.
TEMPLATES.filters |= words.FILTERS | {"told": told, "verbatim": escape}
TEMPLATES.globals.update(
    decisions=asks.DECISIONS,
    task_types=[(each, each) for each in get_args(tasks.Type)],
    priorities=list(enumerate(words.PRIORITIES)),
)


def rendered(template: str, status: int = 200, /, **context: Any) -> Response:
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(context).encode(errors="replace"), status)


class Page(Call):
    """Its function returns what the template of the same name needs, or a whole response."""

    def route(self) -> Route:
        def endpoint(request: Request) -> Response:
            query = {name: value for name, value in query_of(request).items() if name in self.input.model_fields}
            with open_database() as database:
                frame = Frame(request, database)
                found = self(query | request.path_params, database=database, frame=frame)
                return found if isinstance(found, Response) else rendered(self.function.__name__, frame=frame, **found)

        return Route(self.path, endpoint)


PAGES: list[Page] = []


def page(path: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        PAGES.append(Page("GET", path, function))
        return function

    return register


def error_page(request: Request, status: int, message: str) -> Response:
    message = "There is no such page." if status == 404 else message
    with suppress(SwarmError, OSError), open_database() as database:
        return rendered("error", status, frame=Frame(request, database), message=message)
    return rendered("error", status, frame=Frame(request, None), message=message)
