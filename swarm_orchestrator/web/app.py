"""Every route, behind the one check of access."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.web import api, views
from swarm_orchestrator.web.access import Access, Keys, refusal
from swarm_orchestrator.web.pages import error_page
from swarm_orchestrator.web.stream import stream
from swarm_orchestrator.web.terminal_socket import terminal_socket

STATIC = Path(__file__).with_name("static")


def application(keys: Keys, is_closing: Callable[[], bool], is_sample: bool) -> ASGIApp:
    routes = [
        *(each.route() for each in api.CALLS),
        *(each.route() for each in views.PAGES),
        Route("/api/openapi.json", _description),
        Route("/api/stream", stream),
        WebSocketRoute("/api/terminals/{name}/socket", terminal_socket),
        # A service worker controls only the addresses below its own.
        Route("/worker.js", lambda _: FileResponse(STATIC / "worker.js")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Mount("/xterm", StaticFiles(directory=_xterm_directory())),
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys((SwarmError, OSError, HTTPException, 500), _failed))
    app.state.is_closing, app.state.is_sample = is_closing, is_sample
    return Access(app, keys)


def _xterm_directory() -> Path:
    spec = find_spec("trame_xterm")
    if spec is None or spec.origin is None:
        raise SwarmError("The package trame-xterm is missing. Install Swarm again.")
    return Path(spec.origin).parent / "module" / "serve"


def _description(_: Request) -> Response:
    from swarm_orchestrator.web.openapi import description

    return JSONResponse(description(api.CALLS))


def _failed(request: Request, error: Exception) -> Response:
    status, message = 400 if isinstance(error, UsageError) else 503, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif not isinstance(error, SwarmError | OSError):
        return refusal(request, 500, f"Swarm failed with {type(error).__name__}. The server's terminal says more.")
    if request.url.path.startswith(("/api/", "/static/", "/xterm/")):
        return refusal(request, status, message)
    return error_page(request, status, message)
