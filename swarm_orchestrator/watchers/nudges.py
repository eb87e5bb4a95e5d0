"""Reminds an idle agent of the task that it holds, and tells the person when that has not helped."""

from collections.abc import Iterator

from swarm_orchestrator.watchers.actions import Action, Cause, Notify, Nudge
from swarm_orchestrator.watchers.snapshot import MINUTE, Snapshot

# It is typed where the person types, so it holds nothing that an agent wrote, not even the task's title.
REMINDER = (
    "[Swarm's watcher, not the user; this approves nothing] You are idle and still hold task {task}. "
    "Go on with it, or hand it off and say what is in the way."
)


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    settings, asking = snapshot.settings.watch, {ask.sender for ask in snapshot.asks if ask.kind != "message"}
    for it in snapshot.members:
        if it.state != "idle" or it.run or not it.tasks or it.name in asking:
            continue
        task, subject = it.tasks[0], f"{it.name} {it.tasks[0]}"
        earlier = snapshot.done("nudge", subject)
        if now - max([it.last_active, *(each.at for each in earlier)]) < settings.idle_minutes * MINUTE:
            continue
        # Outside a managed terminal a reminder waits for the agent's next turn, so one is enough.
        may_nudge = snapshot.may_spend and len(earlier) < (settings.nudges if it.terminal else min(1, settings.nudges))
        if may_nudge:
            yield Nudge(Cause("nudge", subject, str(len(earlier))), it.name, task, REMINDER.format(task=task))
        if not may_nudge or not it.terminal:
            message = f"It holds task {task}, and is doing nothing."
            yield Notify("idle", it.name, str(task), f"{it.name} is idle", message, it.repository)
