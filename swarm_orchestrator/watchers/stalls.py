"""Notices an agent or run that has gone quiet at work, and an agent that goes round in circles."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from swarm_orchestrator.watchers.actions import Action, Notify
from swarm_orchestrator.watchers.snapshot import DAY, MINUTE, Snapshot

REPEATS, LONGEST_CYCLE = 6, 3
SHOWN_CHARACTERS = 120


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    for it in snapshot.members:
        quiet = now - it.last_active
        if it.state == "stuck" and quiet < DAY:
            message = f"It has been at work with no sign of life for {quiet / MINUTE:.0f} minutes."
            yield Notify("stuck", it.name, f"{it.last_active:.0f}", f"{it.name} looks stuck", message, it.repository)
        if it.state == "working" and (cycle := cycle_in(it.calls)):
            commands = ", then ".join(f"`{each[:SHOWN_CHARACTERS]}`" for each in cycle)
            message = f"It has run {commands} {REPEATS} times over, and done nothing else."
            occasion = sha256("\0".join(sorted(cycle)).encode(errors="replace")).hexdigest()
            yield Notify("looping", it.name, occasion, f"{it.name} is going in circles", message, it.repository)


def cycle_in(calls: Sequence[str | None]) -> list[str]:
    """The commands that the last calls repeat. With an edit between them, running the same tests again is work."""
    for length in range(1, LONGEST_CYCLE + 1):
        cycle = [each for each in calls[-length:] if each]
        if len(cycle) == length and list(calls[-length * REPEATS :]) == cycle * REPEATS:
            return cycle
    return []
