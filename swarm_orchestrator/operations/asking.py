"""A run's questions for a person. Each is in the inbox, so it outlives the run and can be answered from anywhere."""

import threading
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from swarm_orchestrator.controller.history import fingerprint
from swarm_orchestrator.controller.people import Reply
from swarm_orchestrator.controller.readers import Paused
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.operations.run import Run, RunRequest

if TYPE_CHECKING:
    from swarm_orchestrator.board.asks import Ask, Kind

POLL_S = 0.1
# With nobody at a terminal, a role's question is not worth holding a run for. A human step is.
UNATTENDED_S = 600
YES, NO = ("y", "yes", "approve"), ("n", "no", "reject")
MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class Asking:
    run: Run
    budget: Budget
    request: RunRequest
    _terminal: threading.Lock = field(default_factory=threading.Lock)

    def decide(self, task: str, text: str, is_approval: bool) -> Reply:
        ask = self._ask("plan" if is_approval else "question", task, task, text, float("inf"))
        if ask.state == "open":
            raise Paused("waiting", f"Step '{task}' waits for a person: swarm answer {ask.id} {_how(ask)}.")
        words = " ".join(filter(None, [ask.answer or "The question was withdrawn.", ask.note]))
        return Reply(words, ask.answer is None or (is_approval and ask.answer != ask.choices[0]))

    def question(self, task: str, text: str) -> str | None:
        if not self.request.may_wait:
            return None
        seconds = float("inf") if self.request.terminal else UNATTENDED_S
        return self._ask("question", task, fingerprint(task, text), text, seconds).answer

    def _ask(self, kind: "Kind", task: str, key: str, text: str, seconds: float) -> "Ask":
        # Most runs ask nothing, and need no database.
        from swarm_orchestrator.board import asks, runs
        from swarm_orchestrator.operations.callers import board_at, calling
        from swarm_orchestrator.store.database import open_database

        run, sender, terminal = self.run, runs.actor(self.run.id), self.request.terminal
        text, facts = run.journal.redactor.scrub(text)[:MAX_CHARACTERS], {"run": run.id, "step": task}
        with open_database() as database:
            place = board_at(run.clone.origin.root)
            ask = asks.open_ask(database, kind, sender, text, payload=facts, key=f"{sender}:{key}", repository=place)
            if ask.state != "open" or not self.request.may_wait:
                return asks.collect(database, ask.id)
            run.journal.record("person.asked", task=task, ask=ask.id, how=_how(ask))
            deadline = time.monotonic() + seconds
            shown = (
                terminal(text + "\n\nApprove? (yes or no, then a note if you like)" * bool(ask.choices))
                if terminal
                else None
            )
            with (
                self.budget.clock_stopped(),
                self._terminal if shown else nullcontext(),
                shown or nullcontext(_wait) as typed,
            ):
                while (ask := asks.collect(database, ask.id)).state == "open":
                    run.bench.cancellation.check()
                    if time.monotonic() > deadline:
                        asks.withdraw(database, ask.id, sender)
                    elif answer := _answer_in(typed(POLL_S), ask):
                        with database.transaction():
                            if asks.get(database, ask.id).state == "open":
                                asks.answer(database, ask.id, calling(database), *answer)
        run.journal.record("person.answered", task=task, ask=ask.id, by=ask.answered_by)
        return ask


def _wait(seconds: float) -> str | None:
    time.sleep(seconds)
    return None


def _how(ask: "Ask") -> str:
    return "|".join(ask.choices) or '"..."'


def _answer_in(line: str | None, ask: "Ask") -> tuple[str, str | None] | None:
    """An approval takes a plain yes or no, and nothing else counts as either."""
    if not line or not line.strip():
        return None
    if not ask.choices:
        return line, None
    word, _, note = line.strip().partition(" ")
    word = word.lower().rstrip(",.:")
    return (ask.choices[word in NO], note.strip() or None) if word in YES + NO else None
