"""Starts again what Swarm started and has crashed, a bounded number of times."""

from collections.abc import Iterator

from swarm_orchestrator.watchers.actions import Action, Cause, Notify, Revive
from swarm_orchestrator.watchers.snapshot import HOUR, Snapshot

FIRST_WAIT_S = 20


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    for it in snapshot.members:
        # Nobody expects yesterday's work to start again when they open the page.
        if it.state != "crashed" or now - it.last_active > HOUR:
            continue
        earlier = snapshot.done("revive", it.name)
        # Not every CLI reports that it is back before it is prompted.
        if earlier and (it.is_going or now - earlier[-1].at < FIRST_WAIT_S * 2 ** (len(earlier) - 1)):
            continue
        if it.can_revive and snapshot.may_spend and len(earlier) < snapshot.settings.watch.revivals:
            yield Revive(Cause("revive", it.name, str(len(earlier))), it.name, it.run)
            message = "It is being started again." + f" It will wait in terminal {it.terminal}." * bool(it.terminal)
            yield Notify("crashed", it.name, f"try {len(earlier)}", f"{it.name} crashed", message, it.repository)
            continue
        step = f"`swarm resume {it.run}` goes on with it." if it.run else "Its process ended without a word."
        step = f"`swarm agent show {it.terminal}` has its last lines." if it.terminal else step
        message = f"It was started again {len(earlier)} time(s), and now stays down. " * bool(earlier) + step
        yield Notify("crashed", it.name, f"{it.last_active:.0f}", f"{it.name} crashed", message, it.repository)
