"""What needs a person now, across the fleet."""

from pathlib import Path
from typing import Literal, NamedTuple

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import agents, asks, events, runs
from swarm_orchestrator.operations.fleet import Member
from swarm_orchestrator.operations.run_progress import decision_beside
from swarm_orchestrator.store.database import Database

DISMISSED, REMEMBERED = "attention.dismissed", 500


class Need(NamedTuple):
    why: Literal["waiting", "stuck", "crashed", "needs-review"]
    name: str
    since: float
    repository: str | None
    member: Member | None
    """None for a request from outside the fleet, such as the lead's proposal."""
    ask: asks.Ask | None
    is_at_a_prompt: bool = False
    """Its CLI is asking too, and no answer to the request presses a key there."""


def needs(database: Database, members: list[Member], waiting: list[asks.Ask]) -> list[Need]:
    """Requests first, each kind oldest first, so that a new one moves as little as it can."""
    by_name = {each.name: each for each in members}
    found = [
        Need("waiting", ask.sender, ask.opened, ask.repository, by_name.get(ask.sender), ask, _prompts(database, ask))
        for ask in waiting
        if ask.kind not in asks.NOTICES
    ]
    dismissed = {each.data["member"]: each.at for each in events.latest(database, REMEMBERED, kind=DISMISSED)}
    for member in sorted(members, key=lambda each: (each.state == "ended", each.last_active)):
        if (member.asks and member.state == "waiting") or dismissed.get(member.name, 0) >= member.last_active:
            continue
        if member.state in ("waiting", "stuck", "crashed"):
            found.append(Need(member.state, member.name, member.last_active, member.repository, member, None))
        elif member.verdict == "needs-review" and _is_undecided(database, member):
            found.append(Need("needs-review", member.name, member.last_active, member.repository, member, None))
    return found


def _prompts(database: Database, ask: asks.Ask) -> bool:
    agent = agents.named(database, ask.sender) if ask.kind == "permission" else None
    return agent is not None and agent.activity == "waiting"


def _is_undecided(database: Database, member: Member) -> bool:
    """Whoever runs `swarm gates` has its verdict in front of them."""
    run = runs.get(database, member.session)
    return bool(run and run.branch and run.bundle and not decision_beside(Path(run.bundle)))


def dismiss(database: Database, members: list[Member], name: str) -> None:
    """It needs nobody until it has done something new. Its requests stay open."""
    member = next((each for each in members if each.name == name), None)
    if member is None:
        raise UsageError(f"'{name}' is not in the fleet.")
    events.record(database, DISMISSED, {"member": name}, actor=events.PERSON, repository=member.repository)
