"""One tick of the watchers: gather a snapshot, ask each what to do, and do it."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.board import asks, deeds, events, expiry
from swarm_orchestrator.board.events import WATCHER
from swarm_orchestrator.board.scrubbing import scrubbed
from swarm_orchestrator.operations import interventions, proposals
from swarm_orchestrator.operations.notices import Notifier
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.watch_snapshot import gather
from swarm_orchestrator.store.database import Database, open_database
from swarm_orchestrator.system.locks import locked
from swarm_orchestrator.watchers import actions, attention, lead, leases, memory, nudges, revival, schedules, stalls
from swarm_orchestrator.watchers.actions import Action, Notify
from swarm_orchestrator.watchers.snapshot import HOUR, Snapshot

TICK_SECONDS = 5.0
WATCHERS = (memory, leases, revival, nudges, schedules, lead, stalls, attention)


@dataclass(frozen=True)
class Done:
    kind: str
    message: str


def tick(now: float | None = None) -> list[Done]:
    """What it did. Call it every TICK_SECONDS, from a thread: it can take seconds when it starts something.

    It returns at once while another tick is under way, in this process or any other. What goes wrong becomes a notice,
    so it raises `SwarmError` only for a database that cannot be used.
    """
    with locked(private_directory(state_directory()) / "watch.lock", wait=False) as is_ours:
        if not is_ours:
            return []
        with open_database() as database:
            return list(_Tick(database, time.time() if now is None else now).run())


class _Tick:
    def __init__(self, database: Database, now: float) -> None:
        self._database, self._now, self._notifier = database, now, Notifier(database)

    def run(self) -> Iterator[Done]:
        try:
            settings = load_settings({}, None)
        except UsageError as error:
            # The defaults might do just what the user had turned off.
            yield from self._failed("The watchers are off", error)
            return
        self._notifier.settings = settings.notify
        for proposal in proposals.approved(self._database):
            try:
                yield self._noted("approved", proposals.carry_out(self._database, proposal))
            except (SwarmError, OSError) as error:
                yield from self._failed(f"Proposal {proposal.id} could not be carried out", error)
        snapshot = gather(self._database, settings, self._now)
        for action in (action for watcher in WATCHERS for action in watcher.watch(snapshot, self._now)):
            yield from self._once(action, snapshot)
        for problem in list(self._notifier.problems):
            yield from self._failed("A notice was not delivered", problem)

    def _once(self, action: Action, snapshot: Snapshot) -> Iterator[Done]:
        if isinstance(action, actions.Nudge) and interventions.is_attended(self._database, action, snapshot, self._now):
            return
        # Claimed first: after a crash in between, leaving something undone is better than paying for it twice.
        if action.cause and not deeds.claim(self._database, action.cause, self._now):
            return
        try:
            yield from self._carry_out(action, snapshot)
        except (SwarmError, OSError) as error:
            what = " ".join(action.cause[:2]) if action.cause else type(action).__name__
            yield from self._failed(f"A watcher failed: {what}", error)

    def _carry_out(self, action: Action, snapshot: Snapshot) -> Iterator[Done]:
        database = self._database
        match action:
            case Notify():
                yield Done("notice", self._notifier.send(action))
            case actions.Nudge(agent=agent, task=task):
                interventions.nudge(database, action)
                yield self._noted("nudged", f"Reminded {agent} of task {task}.", task, agent=agent)
            case actions.Revive(member=member):
                interventions.revive(database, action)
                yield self._noted("revived", f"Started {member} again.", agent=member)
            case actions.StartScheduled(cause, name):
                run = interventions.start_scheduled(snapshot.settings.schedules[name])
                deeds.note_result(database, cause, run)
                yield self._noted("scheduled", f"Started run {run} for schedule {name}.", run=run, schedule=name)
            case actions.Consult():
                interventions.consult_the_lead()
                yield self._noted("consulted", "Asked the lead agent.")
            case actions.Withdraw(ask):
                asks.withdraw(database, ask, WATCHER)
                yield Done("withdrew", f"Withdrew proposal {ask}, which is moot.")
            case actions.ExpireLeases():
                for lease in expiry.expire(database, self._now).expired:
                    if lease.kind != "file":
                        yield Done("expired", f"The lease of {lease.holder} on {lease.kind} {lease.name} ran out.")
            case actions.SetPause(run, is_on):
                pause = RunDirectory.of(run).pause
                was_on = pause.is_asked
                with suppress(FileNotFoundError):
                    (pause.ask if is_on else pause.lift)()
                if is_on != was_on:
                    kind, verb = ("paused", "wait for memory") if is_on else ("unpaused", "go on")
                    yield self._noted(kind, f"The workers of run {run} {verb}.", run=run)

    def _noted(self, kind: str, message: str, task: int | None = None, **facts: str) -> Done:
        data = scrubbed({"message": message, **facts})
        events.record(self._database, f"watcher.{kind}", data, actor=WATCHER, task=task)
        return Done(kind, data["message"])

    def _failed(self, title: str, error: Exception) -> Iterator[Done]:
        notice = Notify("failure", title, str(int(self._now // HOUR)), title, str(error))
        if deeds.claim(self._database, notice.cause, self._now):
            yield Done("failed", self._notifier.send(notice))
