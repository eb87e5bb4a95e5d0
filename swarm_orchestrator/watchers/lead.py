"""Decides when the lead agent is worth asking, and withdraws its proposals once they are moot."""

from collections.abc import Iterator
from hashlib import sha256

from swarm_orchestrator.board.asks import NOTICES, Ask
from swarm_orchestrator.watchers.actions import Action, Cause, Consult, Withdraw
from swarm_orchestrator.watchers.snapshot import MINUTE, Snapshot

LEAD = "lead"


def watch(snapshot: Snapshot, now: float) -> Iterator[Action]:
    settings = snapshot.settings.lead
    if settings is None:
        return
    standing = {f"task {each.id}" for each in snapshot.ready} | {f"request {each.id}" for each in requests(snapshot)}
    proposed = {ask.id: ask.payload.get("about") for ask in snapshot.asks if ask.sender == LEAD}
    yield from (Withdraw(id) for id, about in proposed.items() if about not in standing)
    matters, earlier = standing - set(proposed.values()), snapshot.done("consult", LEAD)
    if matters and snapshot.may_spend and not (earlier and now - earlier[-1].at < settings.every_minutes * MINUTE):
        # The same facts would buy the same answer.
        free = {each.name for each in snapshot.members if each.state == "idle" and not each.tasks}
        yield Consult(Cause("consult", LEAD, sha256(" ".join(sorted(standing | free)).encode()).hexdigest()))


def requests(snapshot: Snapshot) -> list[Ask]:
    return [ask for ask in snapshot.asks if ask.sender != LEAD and ask.kind not in NOTICES]
