"""Tells the person what waits for them, what has ended, and which budget is spent."""

from collections.abc import Iterator

from swarm_orchestrator.watchers.actions import Action, Notify
from swarm_orchestrator.watchers.snapshot import DAY, MINUTE, Snapshot

PATIENCE_S = 15
"""Somebody who sits at the agent's terminal answers its prompt sooner than this."""
RECENT_S = 10 * MINUTE
SHOWN_CHARACTERS = 300


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    for ask in snapshot.asks:
        if now - ask.opened < DAY:
            title = f"{ask.kind.capitalize()} {ask.id} from {ask.sender}"
            yield Notify("inbox", ask.sender, str(ask.id), title, ask.text[:SHOWN_CHARACTERS], ask.repository)
    asking = {ask.sender for ask in snapshot.asks}
    for it in snapshot.members:
        quiet, occasion = now - it.last_active, f"{it.last_active:.0f}"
        if it.state == "waiting" and it.name not in asking and PATIENCE_S <= quiet < DAY:
            message = f"Answer it in terminal {it.terminal}." if it.terminal else "Answer it where it runs."
            message = f"`swarm runs show {it.run}` says for what." if it.run else message
            yield Notify("waiting", it.name, occasion, f"{it.name} is waiting for you", message, it.repository)
        if it.verdict and quiet < RECENT_S:
            message = f"`swarm runs show {it.run}` says more."
            yield Notify("finished", it.name, occasion, f"Run {it.run}: {it.verdict}", message, it.repository)
    for name, message in snapshot.budgets:
        yield Notify("budget", "spend", name, "A budget has been reached", message)
