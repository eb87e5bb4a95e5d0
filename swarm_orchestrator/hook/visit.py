"""One call of the hook with the database open: who the agent is, and the record of what it does."""

import os
from collections.abc import Mapping
from typing import Any

from swarm_orchestrator.base.checkouts import main_worktree, worktree_root
from swarm_orchestrator.board import agents, events, leases
from swarm_orchestrator.hook.dialects import Signal
from swarm_orchestrator.hook.parent import agents_pid
from swarm_orchestrator.rules.sources import place_at
from swarm_orchestrator.rules.terms import Place
from swarm_orchestrator.store.database import Database

WAIT_SECONDS = 3.0
ACTIVITIES: dict[str | None, agents.Activity] = {
    "agent.started": "idle",
    "agent.waiting": "waiting",
    "agent.ended": "ended",
}


def place_of(signal: Signal) -> Place:
    root = worktree_root(signal.directory)
    return place_at(signal.tool_directory, str(root or signal.directory), main_worktree(root) if root else None)


class Visit:
    def __init__(self, database: Database, signal: Signal, place: Place) -> None:
        self.database, self.signal = database, signal
        self.agent = agents.seen(
            database,
            signal.program,
            signal.session,
            ACTIVITIES.get(signal.kind, "working"),
            repository=place.repository if signal.is_where_it_lives else None,
            directory=signal.directory if signal.is_where_it_lives else None,
            pid=agents_pid(may_be_slow=signal.kind in ("agent.started", "agent.prompted")),
            model=None if signal.is_a_subagent else signal.text("model") or None,
            transcript=None if signal.is_a_subagent else signal.text("transcript_path") or None,
            terminal=os.environ.get("SWARM_TERMINAL") or None,
        )
        self.name, self.own_root = self.agent.name, place.root
        if not signal.is_where_it_lives and self.agent.directory not in (None, signal.directory):
            self.own_root = str(worktree_root(self.agent.directory or "") or self.agent.directory)
            if place.repository is None:
                place = place._replace(root=self.own_root, repository=self.agent.repository)
        leases.renew(database, self.name)
        self.leases = leases.held_by(database, self.name)
        self.place = place._replace(own_worktrees=[each.name for each in self.leases if each.kind == "worktree"])
        self.task = next((each.task for each in self.leases if each.kind == "task"), None)

    def record(self, kind: str, data: Mapping[str, Any]) -> None:
        """`data` has been through `for_the_record`, or holds no outside text."""
        events.record(self.database, kind, data, actor=self.name, repository=self.place.repository, task=self.task)

    def become(self, activity: agents.Activity, model: str | None = None) -> None:
        self.agent = agents.seen(self.database, self.agent.program, self.agent.session, activity, model=model)

    def since_last(self, *kinds: str, most: int = 2000) -> list[events.Event]:
        """The agent's events after its last one of these kinds."""
        recent = events.latest(self.database, most, actor=self.name)
        return recent[max((n + 1 for n, each in enumerate(recent) if each.kind in kinds), default=0) :]
