"""Has leases looked at once they may have run out, and tells of those that cover unsaved work."""

from collections.abc import Iterator

from swarm_orchestrator.watchers.actions import Action, ExpireLeases, Notify
from swarm_orchestrator.watchers.snapshot import DAY, Snapshot


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    held = [each for each in snapshot.leases if not each.is_orphan]
    if any("pid" in each.data or (each.expires or now) < now for each in held):
        yield ExpireLeases()
    for it in snapshot.leases:
        if it.is_orphan and it.kind == "worktree" and now - (it.expires or it.since) < DAY:
            message = f"Its claim on task {it.task} ran out. The work is kept in {it.name}."
            title = f"{it.holder} left unsaved work"
            yield Notify("orphan", it.holder, f"{it.id} {it.expires}", title, message, it.repository)
