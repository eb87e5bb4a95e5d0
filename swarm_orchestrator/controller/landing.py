"""Commits for the tasks that pass, and the branch that holds them."""

import textwrap
from dataclasses import dataclass
from functools import cached_property

from swarm_orchestrator.base.ids import slug
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.plan import Task
from swarm_orchestrator.controller.state import State, TaskState
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.candidate import read_candidate
from swarm_orchestrator.gates.judge import propose
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.repository import Identity

COMMIT_WIDTH = 72
GOAL_REPAIR = "Put right what judging the whole change found"


@dataclass(frozen=True)
class Lander:
    run: str
    clone: PrivateClone
    journal: Journal
    notes: Notes
    onto: tuple[str, str] | None = None
    """An earlier run's branch and its tip, to add to."""

    @cached_property
    def _author(self) -> Identity:
        return self.clone.origin.identity()

    def land(self, state: State, task: TaskState) -> None:
        assert task.judgement and task.proposal
        plan, scrub = self.notes.plans[state.plans - 1], self.journal.redactor.scrub
        title = next((each.title or each.prompt for each in plan.tasks if each.id == task.id), GOAL_REPAIR)
        trailers = [f"Swarm-Run: {self.run}", *[f"Swarm-Task: {task.id}"] * (len(state.tasks) > 1)]
        message = commit_message(scrub(title), scrub(self.notes.summary(task.proposal.rounds)), trailers)
        tree, candidate = task.judgement.tree, task.judgement.candidate
        parent = self.onto[1] if self.onto and not state.landings else state.head
        commit = self.clone.commit(tree, parent, message, self._author)
        self.journal.record("task.landed", task=task.id, candidate=candidate, commit=commit, tree=tree)

    def take(self, state: State, step: Task, patch: bytes) -> None:
        """The user's own change lands unjudged, and is judged as part of the whole."""
        before, number = self.clone.tree_of(state.head), state.candidates + 1
        candidate = read_candidate(self.clone, before, self.clone.apply(before, patch))
        propose(self.journal, number, candidate, task=step.id, author="outside", onto=state.head)
        message = commit_message(self.journal.redactor.scrub(step.prompt), "", [f"Swarm-Run: {self.run}"])
        commit = self.clone.commit(candidate.tree, state.head, message, self._author)
        self.journal.record("task.landed", task=step.id, candidate=number, commit=commit, tree=candidate.tree)

    def deliver(self, state: State) -> None:
        origin, pack = self.clone.origin, self.clone.pack(state.head)
        earlier = (state.branch, state.delivered) if state.branch and state.delivered else self.onto
        if earlier and origin.advance_branch(*earlier, state.head, pack):
            branch = earlier[0]
        else:
            goal = self.journal.redactor.scrub(self.notes.plans[0].goal)
            branch = origin.create_branch(f"swarm/{slug(goal)}", state.head, pack)
        tree = state.landings[-1].tree
        self.journal.record("branch.created", branch=branch, commit=state.head, tree=tree, commit_hooks_ran=False)


def subject_of(title: str) -> str:
    first = title.strip().partition("\n")[0].lstrip("# ").split(". ")[0].rstrip(". \r")
    subject = textwrap.shorten(first, COMMIT_WIDTH, placeholder="...")
    return subject[:1].upper() + subject[1:]


def commit_message(title: str, summary: str, trailers: list[str]) -> str:
    body = "\n".join(textwrap.fill(line, COMMIT_WIDTH, break_long_words=False) for line in summary.strip().splitlines())
    return "\n\n".join(filter(None, [subject_of(title), body, "\n".join(trailers)])) + "\n"
