"""What an agent needs to know of the others before it starts."""

from collections.abc import Iterator

from swarm_orchestrator.board import asks, leases, tasks
from swarm_orchestrator.board.expiry import expire
from swarm_orchestrator.operations.fleet import snapshot
from swarm_orchestrator.store.database import Database

MAX_AGENTS, MAX_FILES = 20, 10


def bearings(database: Database, caller: str, repository: str | None) -> Iterator[str]:
    expire(database)
    yield f"You are {caller}, in {repository or 'no repository'}."
    for task in tasks.held_by(database, caller):
        yield f"You hold task {task.id}, {task.title}" + f", in {task.worktree}" * bool(task.worktree) + "."
    if news := asks.count_owed(database, caller):
        yield f"Your inbox has {news} new."
    totals = ", ".join(f"{count} {status}" for status, count in tasks.counts(database, repository).items() if count)
    yield f"Tasks: {totals or 'none'}."
    others = [each for each in snapshot(database, repository).members if each.name != caller and each.state != "ended"]
    for member in others[:MAX_AGENTS]:
        yield f"{member.name} is {member.state}{_holdings(leases.held_by(database, member.name))}."


def _holdings(held: list[leases.Lease]) -> str:
    phrases = {"task": "holds task", "file": "is editing", "port": "uses port"}
    names = {kind: [each.name for each in held if each.kind == kind][-MAX_FILES:] for kind in phrases}
    return "".join(f"; {phrases[kind]} {', '.join(each)}" for kind, each in names.items() if each)
