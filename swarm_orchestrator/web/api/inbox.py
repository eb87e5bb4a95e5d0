"""The inbox."""

from typing import Literal

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.operations import inbox
from swarm_orchestrator.reports.words import counted
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import Done, Id, operation
from swarm_orchestrator.web.words import actor_word


@operation("GET", "/inbox")
def list_inbox(database: Database) -> list[asks.Ask]:
    """What waits for a person, oldest first."""
    return asks.waiting(database, PERSON)


@operation("POST", "/inbox/{id}/answer")
def answer(database: Database, id: Id, answer: str, note: str | None = None) -> Done:
    """Answer with one of its choices. A question or a message takes any words."""
    (ask,) = inbox.answer(database, PERSON, [id], answer, note)
    if run := inbox.run_to_resume(ask):
        return Done("Answered. The run has stopped, so resume it to go on.", f"/runs/{run}")
    return Done(f"Answered {actor_word(ask.sender)}: {answer[:80]}")


@operation("POST", "/inbox/{id}/dismiss")
def dismiss(database: Database, id: Id) -> Done:
    """Mark a message as read, or withdraw a request."""
    return Done(f"It is {inbox.dismiss(database, PERSON, id).state}.")


@operation("POST", "/inbox/decide")
def decide_several(database: Database, decision: Literal["yes", "no"], ids: list[Id] | None = None) -> Done:
    """Allow and approve, or deny and reject: all of them or none. Messages among them are marked as read."""
    if not ids:
        raise UsageError("Select at least one request.")
    with database.transaction():
        for ask in (asks.get(database, each) for each in dict.fromkeys(ids)):
            if ask.kind in asks.NOTICES:
                inbox.dismiss(database, PERSON, ask.id)
            elif ask.kind in asks.DECISIONS:
                inbox.answer(database, PERSON, [ask.id], asks.DECISIONS[ask.kind][decision == "no"])
            else:
                raise UsageError(f"Question {ask.id} needs an answer of its own.")
    return Done(f"{'Allowed' if decision == 'yes' else 'Denied'} {counted(len(set(ids)), 'request')}.")


@operation("POST", "/messages")
def send_message(database: Database, to: str, text: str) -> Done:
    """Tell an agent something, or `all`. It hears at its next step."""
    return Done(f"Sent to {', '.join(str(each.recipient) for each in inbox.send(database, PERSON, to, text))}.")
