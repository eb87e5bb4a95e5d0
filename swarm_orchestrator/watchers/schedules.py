"""Starts the user's scheduled runs when their time comes."""

from collections.abc import Iterator
from datetime import datetime

from swarm_orchestrator.watchers.actions import Action, Cause, Notify, StartScheduled
from swarm_orchestrator.watchers.snapshot import MINUTE, Snapshot

GRACE_S = 5 * MINUTE
"""As with cron, a time that passed while nothing was watching is not made up for."""


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    going = {each.run for each in snapshot.members if each.run and each.is_going}
    for name, schedule in snapshot.settings.schedules.items():
        due = _last_due(schedule.cron, now)
        if due is None or not 0 <= now - due.timestamp() < GRACE_S:
            continue
        occasion, earlier = f"{due:%Y-%m-%d %H:%M}", snapshot.done("schedule", name)
        if any(each.occasion == occasion for each in earlier):
            continue
        if not snapshot.may_spend or any(each.result in going for each in earlier):
            reason = "Its last run is still going." if snapshot.may_spend else "A budget has been reached."
            yield Notify("schedule", name, occasion, f"Schedule {name} is held back", reason)
        else:
            yield StartScheduled(Cause("schedule", name, occasion), name)


def _last_due(cron: str, now: float) -> datetime | None:
    """By the local clock."""
    from cronsim import CronSim

    return next(CronSim(cron, datetime.fromtimestamp(int(now) + 1), reverse=True), None)
