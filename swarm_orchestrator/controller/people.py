"""How a run reaches a person, and how an engineer reaches whoever owns the specification."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from swarm_orchestrator.controller.history import fingerprint
from swarm_orchestrator.controller.readers import Readers
from swarm_orchestrator.workers.role import reader

NO_ANSWER = "There is no answer. Choose for yourself, and say what you chose."


@dataclass(frozen=True)
class Reply:
    text: str
    is_refusal: bool = False


class Person(Protocol):
    def decide(self, task: str, text: str, is_approval: bool) -> Reply:
        """For a human step. Asking again for the same step waits for the same answer. May raise `Paused`."""

    def question(self, task: str, text: str) -> str | None:
        """None if nobody answers."""


@dataclass(frozen=True)
class Advisers:
    readers: Readers
    person: Person

    def the_user(self, task: str) -> Callable[[str], str]:
        def ask(question: str) -> str:
            answer = self.person.question(task, question) or NO_ANSWER
            self._keep(task, "the user", question, answer)
            return answer

        return ask

    def the_role(self, role: str, task: str, commit: str, context: list[str]) -> Callable[[str], str]:
        """It answers from `context` and the repository, or passes the question on to the user."""

        def ask(question: str) -> str:
            name, user = f"{task}.{role}-{fingerprint(question)[:6]}", self.the_user(task)
            with self.readers.open(name, task, reader(role, may_ask=True), commit, ask=user) as adviser:
                parts = [*context, f"The engineer of task '{task}' asks:\n{question}"]
                ending = adviser.worker.work(1, adviser.first_prompt(parts, question))
            answer = NO_ANSWER if ending.status == "stopped" else ending.summary
            self._keep(task, f"the {role} role", question, answer)
            return answer

        return ask

    def _keep(self, task: str, who: str, question: str, answer: str) -> None:
        hiring = self.readers.hiring
        text = hiring.journal.redactor.scrub(f"Asked of {who}: {question}\n\nAnswer: {answer}")
        hiring.notes.keep_output(f"{task}.question-{fingerprint(who, question)[:6]}", text)
