"""Gathering what the watchers know. With nothing going on, it starts no process and writes nothing."""

from dataclasses import replace

import psutil

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.board import agents, asks, deeds, events, leases, tasks
from swarm_orchestrator.operations import fleet, interventions, run_controls
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.system.terminals import terminal
from swarm_orchestrator.watchers.snapshot import HOUR, Member, Snapshot
from swarm_orchestrator.watchers.stalls import LONGEST_CYCLE, REPEATS

# A call is a few events: asked, done, and perhaps a rule's or a lease's.
RECENT_EVENTS = LONGEST_CYCLE * REPEATS * 3
MOST_READY = 50
_CALLS: dict[str, tuple[list[events.Event], tuple[str | None, ...]]] = {}
"""Each agent's last event, and its calls up to that. Reading them again would be most of a tick."""


def gather(database: Database, settings: Settings, now: float) -> Snapshot:
    whole, held, memory = fleet.snapshot(database, now=now), leases.current(database), psutil.virtual_memory()
    reached = [each for each in whole.budgets if each.is_reached]
    members = []
    for it in whole.members:
        own = tuple(each.task for each in held if (each.kind, each.holder) == ("task", it.name) and each.task)
        member = Member(it.name, it.state, it.last_active, it.started, it.repository, tasks=own, terminal=it.terminal)
        members.append(_run(member, it) if it.kind == "run" else _agent(database, member, whole, now))
    return Snapshot(
        settings,
        tuple(members),
        tuple(held),
        tuple(asks.waiting(database, events.PERSON)),
        tuple(tasks.listed(database, None, ["ready"], open_to="", limit=MOST_READY) if settings.lead else ()),
        tuple((each.subject, each.message) for each in reached),
        may_spend=not whole.budget_problem and all(each.level == "warn" for each in reached),
        free_memory_percent=100 * memory.available / memory.total,
        deeds=tuple(deeds.recent(database)),
    )


def _run(member: Member, it: fleet.Member) -> Member:
    """One that a person started in their own terminal is theirs to start again."""
    return replace(
        member,
        run=it.session,
        verdict=(it.verdict or "no verdict" * it.can_resume) if it.state == "ended" else None,
        is_going=it.pid is not None,
        is_paused=it.pid is not None and RunDirectory.of(it.session).pause.is_asked,
        can_revive=it.state == "crashed" and it.can_resume and run_controls.was_detached(it.session),
    )


def _agent(database: Database, member: Member, whole: fleet.Fleet, now: float) -> Member:
    if member.state == "working":
        return _with_calls(database, member)
    # With no hooks to say so, an agent that is hard at work looks idle.
    if member.state == "idle" and member.tasks and not _has_hooks(database, member.name):
        return replace(member, state="working")
    if member.state != "crashed" or not member.terminal or now - member.last_active > HOUR:
        return member
    if (found := terminal.find(member.terminal)) and found.status == "running":
        return replace(member, is_going=True)
    # An agent that another one started inherits its terminal, and goes down with it.
    there = (each for each in whole.members if (each.state, each.terminal) == ("crashed", member.terminal))
    sessions = (agents.named(database, each.name) for each in sorted(there, key=lambda each: each.started))
    first = next((each for each in sessions if each and interventions.revival_of(each)), None)
    return replace(member, can_revive=first is not None and first.name == member.name)


def _has_hooks(database: Database, name: str) -> bool:
    agent = agents.named(database, name)
    return bool(agent and agent.pid and agent.program in interventions.RESUME)


def _with_calls(database: Database, member: Member) -> Member:
    last, known = events.latest(database, 1, actor=member.name), _CALLS.get(member.name)
    if known is None or known[0] != last:
        known = _CALLS[member.name] = last, _calls(database, member.name)
    return replace(member, calls=known[1])


def _calls(database: Database, name: str) -> tuple[str | None, ...]:
    calls: list[str | None] = []
    for event in events.latest(database, RECENT_EVENTS, actor=name):
        if event.kind == "agent.prompted":
            calls.clear()
        elif event.kind == "tool.asked":
            calls.append(None if event.data.get("paths") else event.data.get("command"))
    return tuple(calls)
