"""An `ask` as a request in the inbox. An approval there lets that one action through, once."""

import hashlib
import json

from swarm_orchestrator.board import asks, budgets
from swarm_orchestrator.hook.visit import Visit
from swarm_orchestrator.rules.records import as_record
from swarm_orchestrator.rules.terms import Decision

MAX_SHOWN = 20_000


def request(visit: Visit, decision: Decision) -> tuple[str | None, str | None]:
    """The question for the CLI's own prompt, or the refusal. Neither, if a person has allowed it."""
    database, action = visit.database, visit.signal.action()
    rules = [hit.rule for hit in decision.hits if hit.outcome == "ask"]
    is_for_money = rules == ["budget.ask"]
    key = f"budget {visit.name}" if is_for_money else _key(visit)
    with database.transaction():
        ask = asks.with_key(database, key)
        # A no to more spending is for now, and not for every later day.
        if ask and ask.state == "answered" and (ask.answer == "allow" or is_for_money):
            asks.use_up(database, ask.id)
            if ask.answer == "allow":
                if is_for_money:
                    budgets.allow(database)
                return None, None
    if ask is None:
        what = decision.rewritten or action.command or " ".join([action.tool, *(each.path for each in action.touches)])
        text = decision.hits[0].reason if is_for_money else f"{what[:MAX_SHOWN]}\n\n{decision.reason}"
        facts = {**as_record(action), "directory": visit.place.directory, "rules": rules}
        where = visit.place.repository
        ask = asks.open_ask(
            database, "permission", visit.name, text, payload=facts, key=key, repository=where, task=visit.task
        )
    if ask.state == "answered":
        asks.collect(database, ask.id)
        return None, f"A person denied this. {ask.note or 'Find another way, or say that you are blocked.'}"
    if visit.signal.can_prompt:
        return f"{decision.reason} This is request {ask.id} in `swarm inbox`.", None
    how = f"It is request {ask.id} in `swarm inbox`. Go on with other work, and try again when you hear it is allowed."
    return None, f"This needs a person's permission. {decision.reason} {how}"


def settle(visit: Visit) -> None:
    """The tool has run, so somebody said yes at the CLI's own prompt."""
    for key in (_key(visit), f"budget {visit.name}"):
        if ask := asks.with_key(visit.database, key):
            asks.withdraw(visit.database, ask.id, visit.name)
            if key == _key(visit):
                asks.use_up(visit.database, ask.id)


def _key(visit: Visit) -> str:
    """A shell call also carries the model's description of it, which differs from one try to the next."""
    signal = visit.signal
    same = [visit.name, visit.place.directory, signal.tool, signal.action().command or signal.input]
    return hashlib.sha256(json.dumps(same, sort_keys=True).encode()).hexdigest()
