"""Pauses the workers of all runs but the oldest while memory is short. That one goes on, so that the wait ends."""

from collections.abc import Iterator

from swarm_orchestrator.watchers.actions import Action, Notify, SetPause
from swarm_orchestrator.watchers.snapshot import HOUR, Snapshot

RELIEF = 1.5
"""Workers go on only well above the limit, or they would stop and start with every tick."""


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    free, least = snapshot.free_memory_percent, snapshot.settings.watch.min_free_memory_percent
    going = [each for each in snapshot.members if each.run and each.is_going]
    # One that waits for a person would never end the wait.
    going.sort(key=lambda each: (each.state == "waiting", each.started))
    paused = [each for each in going if each.is_paused]
    if free < least:
        wanted = going[1:]
    else:
        relieved = paused[:1] if free >= min(least * RELIEF, 100) else []
        wanted = [each for each in paused if each not in (*going[:1], *relieved)]
    for it in going:
        if it.run and (it in wanted or it.is_paused):
            yield SetPause(it.run, it in wanted)
    if wanted and not paused:
        message = f"{free:.0f}% is free, so the workers of {len(wanted)} run(s) wait. They go on by themselves."
        yield Notify("memory", "machine", str(int(now // HOUR)), "Memory is short", message)
