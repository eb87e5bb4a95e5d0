"""Asking, telling and answering."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.directories import state_directory
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks, tasks
from swarm_orchestrator.board.asks import Ask
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.operations.callers import agent_named, agents_at_work
from swarm_orchestrator.store.database import Database

POLL_SECONDS = 0.2


class Inbox(NamedTuple):
    waiting: list[Ask]
    """What the caller has yet to answer."""
    news: list[Ask]
    """Messages, and answers to the caller's own asks. Each is here once."""


def read_inbox(database: Database, caller: str) -> Inbox:
    """Marks the news as read. To look without doing so, use `asks.waiting`."""
    with database.transaction():
        news = [each for each in asks.deliver(database, caller) if each.state != "open"]
        waiting = asks.waiting(database, caller)
        news += [asks.mark_heard(database, each, caller) for each in waiting if each.kind in asks.NOTICES]
    return Inbox([each for each in waiting if each.kind not in asks.NOTICES], news)


def send(
    database: Database,
    caller: str,
    to: str,
    text: str,
    *,
    kind: asks.Kind = "message",
    choices: Sequence[str] = (),
    repository: str | None = None,
) -> list[Ask]:
    """`to` is `person`, an agent, `task:ID` for its holder, or `all` for the agents at work in `repository`."""
    if kind not in ("message", "question", "proposal"):
        raise UsageError(f"What is sent is a message, a question or a proposal, not a {kind}.")
    task = tasks.get(database, int(to[5:])) if to.startswith("task:") and to[5:].isdecimal() else None
    task_id = task.id if task else next((each.id for each in tasks.held_by(database, caller) if caller != PERSON), None)
    if task and (task.holder is None or task.holder.startswith("run:")):
        raise UsageError(f"No agent holds task {task.id}, so nobody would read that.")
    if to == "all":
        recipients = [each.name for each in agents_at_work(database, repository) if each.name != caller]
        if not recipients:
            raise UsageError("No other agent has been at work here in the last hour.")
    else:
        recipients = [task.holder if task and task.holder else agent_named(database, to)]
    if caller in recipients:
        raise UsageError(f"That would go to {caller}, who is sending it.")
    with database.transaction():
        return [
            asks.open_ask(
                database, kind, caller, text, recipient=each, choices=choices, repository=repository, task=task_id
            )
            for each in recipients
        ]


def answer(database: Database, caller: str, ask_ids: Sequence[int], text: str, note: str | None = None) -> list[Ask]:
    """All of them or none."""
    with database.transaction():
        return [asks.answer(database, each, caller, text, note) for each in dict.fromkeys(ask_ids)]


def dismiss(database: Database, caller: str, ask_id: int) -> Ask:
    """Marks a message to the caller as read, and withdraws anything else."""
    with database.transaction():
        ask = asks.get(database, ask_id)
        is_unread = ask.kind in asks.NOTICES and ask.state == "open" and ask.recipient == caller
        return asks.mark_heard(database, ask, caller) if is_unread else asks.withdraw(database, ask_id, caller)


def wait_for_answers(
    database: Database, sent: Sequence[Ask], seconds: float, cancellation: Cancellation | None = None
) -> list[Ask]:
    """An answer that does not come in time arrives in the sender's inbox."""
    deadline, cancellation = time.monotonic() + seconds, cancellation or Cancellation()
    while time.monotonic() < deadline and any(asks.get(database, each.id).state == "open" for each in sent):
        cancellation.sleep(POLL_SECONDS)
    return [asks.collect(database, each.id) for each in sent]


def run_to_resume(ask: asks.Ask) -> str | None:
    """The run that asked, if it has stopped and so will not hear the answer by itself."""
    if not ask.sender.startswith("run:"):
        return None
    from swarm_orchestrator.operations.run_directory import RunDirectory

    directory = RunDirectory(state_directory() / "runs" / ask.sender.removeprefix("run:"))
    return directory.id if directory.owner() is None and directory.can_resume else None
