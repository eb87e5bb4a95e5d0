"""An event as a line of a feed."""

import json
from typing import NamedTuple

from swarm_orchestrator.board.events import Event
from swarm_orchestrator.reports.feed import LEADING, describe

MAX_CHARACTERS = 2000
TONES = {
    "waiting": ("ask.opened", "agent.waiting", "file.collided", "lease.orphaned", "task.review", "notice"),
    "done": ("task.done",),
    "error": ("budget.reached", "rule.hit"),
}
TONE_OF = {kind: tone for tone, kinds in TONES.items() for kind in kinds}


class Told(NamedTuple):
    what: str
    detail: str
    tone: str
    facts: str


def told(event: Event) -> Told:
    data, what = event.data, event.kind.replace(".", " ").capitalize()
    match event.kind.partition("."):
        case "tool", _, "asked":
            what, data = str(data.get("tool") or "Tool"), data | {"tool": None}
        case "tool", _, "done" if data.get("failed"):
            what = "Tool failed"
        case "run", _, "progress":
            what = ""
        case "ask", _, happened:
            what = f"{str(data.get('kind')).capitalize()} {happened}"
            data = {"text": data.get("text") or data.get("answer"), "message": data.get("note")}
        case "lease", _, happened:
            what, data = f"Lease {happened}", {"text": f"{data.get('kind')} {data.get('name')}"}
    # The rest is one click away.
    chief = {key: data[key] for key in LEADING if data.get(key)}
    tone = TONE_OF.get(event.kind) or str(event.data.get("verdict") or "")
    facts = json.dumps({"kind": event.kind, "task": event.task, "data": event.data}, indent=2, ensure_ascii=False)
    return Told(what, describe(event._replace(data=chief or data)), tone, facts[:MAX_CHARACTERS])
