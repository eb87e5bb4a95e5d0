"""Times, amounts and names as the templates show them."""

import time
from collections.abc import Callable
from datetime import date
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from swarm_orchestrator.base.money import dollars
from swarm_orchestrator.board.events import PERSON, WATCHER
from swarm_orchestrator.reports.tables import shown
from swarm_orchestrator.reports.words import counted, title_of
from swarm_verify import printable

PRIORITIES = ("P0, urgent", "P1, high", "P2, usual", "P3, low", "P4, some day")
STATES = {"waiting": "Waiting on you", "needs-review": "Needs review"}
RUN = "run:"


def waited(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit}"
    return "just now"


def ago(moment: float) -> str:
    return waited(moment) + " ago" * (time.time() - moment >= 60)


def day(moment: float) -> str:
    then = date.fromtimestamp(moment)
    return {0: "Today", 1: "Yesterday"}.get((date.today() - then).days) or f"{then:%A} {then.day} {then:%B %Y}"


def with_code(text: str) -> Markup:
    """Swarm's own sentences put a command between backticks."""
    parts = enumerate(printable(text, keep="\n").split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if number % 2 else part for number, part in parts)


def actor_word(name: str | None) -> str:
    if name and name.startswith(RUN):
        return f"run {name.rpartition('-')[2]}"
    return "you" if name == PERSON else name or ""


def actor_page(name: str | None) -> str | None:
    if name is None or name in (PERSON, WATCHER):
        return None
    folder = "runs" if name.startswith(RUN) else "agents"
    return f"/{folder}/{quote(name.removeprefix(RUN), safe='')}"


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (waited, ago, with_code, day, actor_word, actor_page)},
    **{each.__name__: each for each in (dollars, counted, title_of, shown)},
    "clock": lambda moment: time.strftime("%H:%M:%S", time.localtime(moment)),
    "moment": lambda moment: time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment)),
    "basename": lambda path: PurePath(path).name or path,
    "state_word": lambda state: STATES.get(state) or state.capitalize(),
}
