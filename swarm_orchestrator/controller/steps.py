"""A workflow's steps that have no worktree: documents, the plan, a person's answer and the user's own change."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from swarm_orchestrator.controller import briefs
from swarm_orchestrator.controller.landing import Lander
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.people import Advisers
from swarm_orchestrator.controller.plan import Plan, Task
from swarm_orchestrator.controller.readers import Paused, Reader, Readers, unless_paused
from swarm_orchestrator.controller.reviews import opinion_on_a_document
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.workflow import SPECIFIES
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.workers.role import reader
from swarm_orchestrator.workers.scribe import Scribe

AGAIN = "You gave no answer. Hand the whole of it in now."
REVISE = "Hand in the whole document again: mended, or with your reason for keeping a point."
MAX_STAT_LINES = 30


class Failed(Exception):
    """The step cannot be done. The message is for the record, so it quotes no model."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Steps:
    readers: Readers
    advisers: Advisers
    lander: Lander
    notes: Notes
    journal: Journal
    make_plan: Callable[[State, Task], None]

    def perform(self, state: State, id: str) -> None:
        plan, record = self.notes.plans[state.plans - 1], self.journal.record
        step = plan.task(id)
        assert step
        try:
            if step.manner.given is not None:
                self._keep(step.id, step.manner.given)
            elif step.manner.kind == "input":
                self.lander.take(state, step, self.notes.input_file.read_bytes())
                return
            elif step.manner.kind == "planner":
                self.make_plan(state, step)
            elif step.manner.kind == "human":
                self._ask(plan, step, state)
            else:
                self._write(plan, step, state)
        except Paused as pause:
            record("run.halted", cause=pause.cause, message=str(pause), task=id)
        except Failed as failure:
            record("task.ended", task=id, status=failure.status, candidate=None, message=str(failure))
        else:
            scribe = Scribe(self.journal, id, self.readers.hiring.staff.include_prompts)
            status = "skipped" if step.manner.given == "" else "done"
            scribe.record("step.finished", status=status, output=scribe.reference(self.notes.outputs.get(id, "")))

    def _keep(self, name: str, text: str) -> None:
        if text:
            self.notes.keep_output(name, self.journal.redactor.scrub(text))

    def _ask(self, plan: Plan, step: Task, state: State) -> None:
        parts = [
            step.prompt.strip(),
            *briefs.outputs_of([each for each in plan.tasks if each.id in step.needs], self.notes),
        ]
        if state.landings:
            git, file = self.lander.clone.git, self.notes.output_file(step.id).with_suffix(".diff")
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(git.patch(state.base, state.head))
            stat = git.text("diff", f"--stat-count={MAX_STAT_LINES}", "--stat", state.base, state.head)
            parts.append(f"The change so far is in {file}\n{stat}")
        reply = self.advisers.person.decide(step.id, "\n\n".join(parts), step.manner.is_approval)
        self._keep(step.id, f"Asked of the user: {step.prompt.strip()}\n\nAnswer: {reply.text}")
        if reply.is_refusal:
            raise Failed("rejected", "A person said no. Change the request, and run it again.")

    def _write(self, plan: Plan, step: Task, state: State) -> None:
        """Every round is in its conversation, so doing this again pays only for what is left."""
        manner, context = step.manner, briefs.for_step(plan, step, self.notes)
        ask = self.advisers.the_user(step.id) if manner.role == SPECIFIES else None
        role = reader(manner.role, may_ask=bool(ask))
        with ExitStack() as readers:
            opened = self.readers.open(f"{step.id}.{role.name}", step.id, role, state.head, model=manner.model, ask=ask)
            author = _Author(readers.enter_context(opened), step, self._keep)
            document = author.write(author.reader.first_prompt(context, plan.goal))
            for name in manner.reviewers:
                opened = self.readers.open(f"{step.id}.review.{name}", step.id, reader(name), state.head)
                critic = readers.enter_context(opened)
                for round in range(1, manner.rounds + 1):
                    parts = (
                        [*context, f"The document to review:\n{document}"] if round == 1 else [f"Revised:\n{document}"]
                    )
                    opinion = opinion_on_a_document(critic, round, parts, plan.goal)
                    file = f"{step.id}.{name}{'-review' * (name == role.name)}-{round}"
                    self._keep(file, f"{opinion.status}: {opinion.words}")
                    self.journal.record("step.reviewed", task=step.id, role=name, round=round, status=opinion.status)
                    if opinion.status != "blocked":
                        break
                    # A program remembers nothing of an earlier round.
                    draft = f"Your document:\n{document}\n\n" * author.reader.is_a_program
                    document = author.write(f"{draft}The {name} objects:\n{opinion.words}\n\n{REVISE}")
        self._keep(step.id, document)


@dataclass
class _Author:
    reader: Reader
    step: Task
    keep: Callable[[str, str], None]
    rounds: int = 0

    def write(self, prompt: str) -> str:
        id, role = self.step.id, self.step.manner.role
        for _ in range((self.step.manner.retries or 0) + 1):
            self.rounds += 1
            ending = unless_paused(self.reader.worker.work(self.rounds, prompt))
            self.keep(f"{id}.{role}-{self.rounds}", ending.summary)
            if ending.status == "blocked":
                self.keep(id, ending.summary)
                raise Failed(
                    "blocked", f"The {role} role is blocked. Read its reason, then settle that or reword the request."
                )
            if ending.status == "done" and ending.summary.strip():
                return ending.summary
            # A program is told only its first prompt and its last, so the objection must stay in that.
            prompt = prompt if self.reader.is_a_program and self.rounds > 1 else AGAIN
        raise Failed("stopped", ending.summary.strip() or f"The {role} role handed in nothing. Try a stronger --model.")
