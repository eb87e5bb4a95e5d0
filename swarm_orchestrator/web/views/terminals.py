"""Managed terminals."""

from typing import Any

from starlette.responses import Response

from swarm_orchestrator.operations import terminals as managed
from swarm_orchestrator.web.access import POLICY
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.pages import page, rendered

# xterm.js writes styles as it draws. It gets a document of its own, so that no other needs to allow that.
SCREEN_POLICY = POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'").replace(
    "frame-ancestors 'none'", "frame-ancestors 'self'"
)


@page("/terminals")
def terminals(frame: Frame, beside: bool = False) -> dict[str, Any]:
    listed = sorted(managed.listed(), key=lambda each: each.status != "running")
    shown = [each for each in listed if frame.covers(each.directory)]
    return {"terminals": shown, "groups": managed.groups(), "beside": beside}


@page("/terminals/{name}")
def terminal(name: str) -> dict[str, Any]:
    found = managed.named(name)
    others = [each for each in managed.listed() if each.status == "running" or each.name == name]
    return {"terminal": found, "terminals": others, "screen": "" if found.status == "running" else managed.screen(name)}


@page("/terminals/{name}/screen")
def terminal_screen(name: str) -> Response:
    response = rendered("terminal_screen", name=name)
    response.headers["Content-Security-Policy"] = SCREEN_POLICY
    return response
