"""An `ask` as a request in the inbox. An approval there lets that one action through, once."""

import hashlib
import json
import os
import time
from typing import Any

from swarm_orchestrator.board import asks, budgets
from swarm_orchestrator.hook.visit import Visit
from swarm_orchestrator.rules.records import as_record
from swarm_orchestrator.rules.terms import Decision

MAX_SHOWN, POLL_SECONDS = 20_000, 0.3
FOR_MONEY = ["budget.ask"]


def request(visit: Visit, decision: Decision) -> tuple[str | None, str | None]:
    """The question for the CLI's own prompt, or the refusal. Neither, if a person has allowed it."""
    rules = [hit.rule for hit in decision.hits if hit.outcome == "ask"]
    key = _keys(visit)[rules == FOR_MONEY]
    ask = asks.with_key(visit.database, key)
    if ask and ask.state == "answered":
        return None, _take_answer(visit, ask)
    action = visit.signal.action()
    what = decision.rewritten or str(action)
    ask = asks.open_ask(
        visit.database,
        "permission",
        visit.name,
        decision.hits[0].reason if rules == FOR_MONEY else f"{what[:MAX_SHOWN]}\n\n{decision.reason}",
        payload={**as_record(action), "directory": visit.place.directory, "rules": rules},
        key=key,
        repository=visit.place.repository,
        task=visit.task,
    )
    if visit.signal.can_prompt:
        return f"{decision.reason} This is request {ask.id} in `swarm inbox`.", None
    how = f"It is request {ask.id} in `swarm inbox`. Go on with other work, and try again when you hear it is allowed."
    return None, f"This needs a person's permission. {decision.reason} {how}"


def answer_from_the_inbox(visit: Visit) -> dict[str, Any]:
    """Waits for as long as the request behind the CLI's prompt is open. Its other prompts are none of Swarm's."""
    # A yes to more spending is no yes to the command on the screen.
    ask, parent = asks.with_key(visit.database, _keys(visit)[0]), os.getppid()
    while ask and ask.state == "open" and os.getppid() == parent:
        time.sleep(POLL_SECONDS)
        ask = asks.get(visit.database, ask.id)
    if ask is None or ask.state != "answered":
        return {}
    visit.become("working")
    return visit.signal.deciding(_take_answer(visit, ask))


def settle(visit: Visit) -> None:
    """The tool has run, so somebody said yes at the CLI's own prompt."""
    for ask in filter(None, (asks.with_key(visit.database, key) for key in _keys(visit))):
        asks.withdraw(visit.database, ask.id, visit.name)
        if ask.payload["rules"] != FOR_MONEY:
            asks.use_up(visit.database, ask.id)


def _take_answer(visit: Visit, ask: asks.Ask) -> str | None:
    """The refusal, if any. A no holds for the session, unless it is to more spending, which may be fine tomorrow."""
    is_for_money = ask.payload["rules"] == FOR_MONEY
    if ask.answer != "allow":
        asks.collect(visit.database, ask.id)
        if is_for_money:
            asks.use_up(visit.database, ask.id)
        return f"A person denied this. {ask.note or 'Find another way, or say that you are blocked.'}"
    if not asks.use_up(visit.database, ask.id):
        return "That permission was for one call, and another has just used it."
    if is_for_money:
        budgets.allow(visit.database)
    return None


def _keys(visit: Visit) -> tuple[str, str]:
    """That of this action, and that of the agent's spending."""
    signal = visit.signal
    # A shell call also carries the model's description of it, which differs from one try to the next.
    same = [visit.name, visit.place.directory, signal.tool, signal.action().command or signal.input]
    return hashlib.sha256(json.dumps(same, sort_keys=True).encode()).hexdigest(), f"budget {visit.name}"
