"""An event of the board in a few words. The result may hold an agent's words, so show it as text."""

from collections.abc import Iterator
from typing import Any

from swarm_orchestrator.board.events import Event

MAX_CHARACTERS = 300
# These speak for themselves, and come first. Any other field is written with its name.
LEADING = ("tool", "command", "paths", "path", "verdict", "branch", "title", "text", "prompt", "message", "reason")
UNSAID = ("run", "step", "findings", "causes", "summary", "usage", "limit_micros")


def short_name(actor: str) -> str:
    """The end of a run's id is enough to name it."""
    return f"run:{actor.rpartition('-')[2]}" if actor.startswith("run:") and "-" in actor else actor


def describe(event: Event) -> str:
    data = event.data
    if event.kind in ("run.progress", "budget.reached"):
        data = {key: data.get(key) for key in ("text", "message")}
    if event.kind == "tool.asked":
        data = {key: value for key, value in data.items() if key not in ("directory", "model", "notes")}
    if data.get("sender", data.get("holder")) == event.actor:
        data = data | {"sender": None, "holder": None}
    if data.get("decision") == "allow":
        data = data | {"decision": None}
    text = " ".join(" ".join(_parts(data)).split())
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 3] + "..."


def _parts(data: dict[str, Any]) -> Iterator[str]:
    yield from (_words(data[key]) for key in LEADING if data.get(key))
    for key, value in data.items():
        if key not in LEADING and key not in UNSAID and value is not False and value not in (None, "", [], {}):
            yield key if value is True else f"{key}={_words(value)}"


def _words(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_words, value[:MAX_CHARACTERS]))
    return f"{value:.1f}" if isinstance(value, float) else str(value)[:MAX_CHARACTERS]
