"""A second reader's answer on a change or a document. It can object, and can never pass anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from swarm_orchestrator.controller.readers import Reader, Readers, unless_paused
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.workers.protocol import CRASHED, Ending
from swarm_orchestrator.workers.role import reader
from swarm_verify import Event

REVIEWER, OUTSIDE = "reviewer", "change"
MAX_DIFF_CHARACTERS, MAX_WORDS, MAX_PATHS = 200_000, 4000, 200
IN_TEXT = "You have no `finish` tool. If you have no objection, end your output with a line that says only `done`."
NEITHER = "Its last line was neither `done` nor `blocked: ...`."
SAYS_DONE = re.compile(r"(^|\n)[*`]*done[*`.]*\s*\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Opinion:
    status: Literal["done", "blocked", "unanswered"]
    words: str
    is_prose: bool = False
    """Such words are neither an objection nor a cause, so they stay out of the bundle."""

    @classmethod
    def of(cls, ending: Ending, is_a_program: bool) -> "Opinion":
        """A program that merely exits has not said that it has no objection."""
        if ending.status == "stopped" or ending.cause == CRASHED:
            return cls("unanswered", ending.summary)
        if is_a_program and ending.status == "done" and not SAYS_DONE.search(ending.summary):
            return cls("unanswered", ending.summary, is_prose=True)
        return cls(ending.status, ending.summary)


def opinion_on_a_document(critic: Reader, round: int, parts: list[str], about: str) -> Opinion:
    prompt = critic.first_prompt(parts, about, IN_TEXT) if round == 1 else "\n\n".join(parts)
    return Opinion.of(unless_paused(critic.worker.work(round, prompt)), critic.is_a_program)


def objections_to(events: Sequence[Event], task: str | None) -> list[str]:
    """Those of its last review."""
    reviews = [each["reviews"] for each in events if each["type"] == "review.ended" and each["task"] == task]
    last = reviews[-1] if reviews else []
    return [f"The {each['role']} objects:\n{each['words']}" for each in last if each["status"] == "blocked"]


@dataclass(frozen=True)
class Reviews:
    readers: Readers
    journal: Journal

    def review(
        self,
        task: str | None,
        candidate: Candidate,
        roles: Sequence[str],
        model: str | None,
        context: list[str],
        subject: str,
        may_pause: bool = False,
    ) -> None:
        """`subject` is the tree by which the scheduler knows this piece of work. An outside change has no task.

        With `may_pause`, a spent budget or a model's failure raises `Paused`, and does not count as no answer.
        """
        events = self.journal.events
        number = sum(each["type"] == "review.ended" and each["task"] == task for each in events) + 1
        if earlier := objections_to(events, task):
            context = [*context, "The author has since tried to settle this, from an earlier review.", *earlier]
        names = {role: f"{task or OUTSIDE}.{role}-{number}" for role in roles}
        reviews = [
            self._one(name, task or OUTSIDE, role, candidate, model, context, may_pause) for role, name in names.items()
        ]
        self.journal.record("review.ended", task=task, tree=subject, reviews=reviews)

    def _one(
        self,
        name: str,
        task: str,
        role: str,
        candidate: Candidate,
        model: str | None,
        context: list[str],
        may_pause: bool,
    ) -> dict[str, object]:
        hiring, tree = self.readers.hiring, candidate.tree
        # A run that is steered during a review comes back with other files, which need a new conversation.
        with self.readers.open(f"{name}.{tree[:8]}", task, reader(role), "", tree=tree, model=model) as critic:
            diff = self._diff(candidate, hiring.characters_for(critic.opening, MAX_DIFF_CHARACTERS))
            prompt = critic.first_prompt([*context, diff], "", IN_TEXT)
            ending, by = critic.worker.work(1, prompt), hiring.name_of(critic.opening)
            opinion = Opinion.of(unless_paused(ending) if may_pause else ending, critic.is_a_program)
        words = self.journal.redactor.scrub(opinion.words)
        hiring.notes.keep_output(name, f"{opinion.status}: {words}")
        if opinion.status == "done":
            return {"role": role, "by": by, "status": "done"}
        words = NEITHER if opinion.is_prose else words
        named = sorted((path for path in candidate.paths if path in words), key=words.index)
        place = next(iter([*named, *candidate.paths]), None)
        return {"role": role, "by": by, "status": opinion.status, "words": words[:MAX_WORDS], "path": place}

    def _diff(self, candidate: Candidate, most: int) -> str:
        git = self.readers.hiring.bench.clone.git
        diff = git.run("diff-tree", "-r", "-p", "-M", candidate.base_tree, candidate.tree).decode(errors="replace")
        if len(diff) <= most:
            return f"The change:\n{diff}"
        paths = ", ".join(candidate.paths[:MAX_PATHS]) + ", and more" * (len(candidate.paths) > MAX_PATHS)
        return f"The start of the change:\n{diff[:most]}\n\nThe rest does not fit here, so read the files: {paths}"
