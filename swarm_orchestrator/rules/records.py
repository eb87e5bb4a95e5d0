"""An action as the data of a `tool.asked` event, and back."""

from collections.abc import Mapping
from typing import Any

from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Action

MAX_PATHS = 50


def as_record(action: Action) -> dict[str, Any]:
    if action.command is not None:
        return {"tool": action.tool, "command": action.command}
    touches = action.touches[:MAX_PATHS]
    paths = {"paths": [each.path for each in touches], "access": [each.verb for each in touches]}
    return {"tool": action.tool, **(paths if touches else {})}


def from_record(data: Mapping[str, Any]) -> Action:
    touches = list(map(Touch, data.get("access", ()), data.get("paths", ())))
    return Action(data.get("tool", ""), data.get("command"), touches, data.get("model"))
