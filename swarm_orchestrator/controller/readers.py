"""Workers that read a tree and change nothing: planners, reviewers and the authors of documents."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass

from swarm_orchestrator.controller.hiring import Hiring, Opening, Workplace
from swarm_orchestrator.controller.state import STOPS
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.sandbox import Access
from swarm_orchestrator.workers.protocol import Ending, Worker
from swarm_orchestrator.workers.role import Role

IN_TEXT = "You have no `finish` tool. Your whole output is your answer."


class Paused(Exception):
    """What stopped a step stops the run, and `swarm resume` takes the step up again."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def unless_paused(ending: Ending) -> Ending:
    if ending.cause in STOPS:
        raise Paused(ending.cause, ending.summary)
    return ending


@dataclass(frozen=True)
class Reader:
    worker: Worker
    opening: Opening
    hiring: Hiring

    @property
    def is_a_program(self) -> bool:
        return not self.hiring.is_for_a_model(self.opening)

    def first_prompt(self, parts: list[str], about: str, in_text: str = IN_TEXT) -> str:
        """A program has no system prompt and no tools of ours, so it is given the role as text."""
        parts = [*parts, self.hiring.surroundings(self.opening, about)]
        if self.is_a_program:
            parts = [self.hiring.role_of(self.opening).text.strip(), *parts, in_text]
        return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class Readers:
    hiring: Hiring

    @contextmanager
    def open(
        self,
        name: str,
        task: str,
        role: Role,
        commit: str,
        *,
        tree: str | None = None,
        model: str | None = None,
        ask: Callable[[str], str] | None = None,
        knows_the_tests: bool = False,
    ) -> Iterator[Reader]:
        """Its files are those of `commit`, or of `tree` if that is given."""
        hiring, clone = self.hiring, self.hiring.bench.clone
        worktree = clone.checkout(tree) if tree else clone.checkout(clone.tree_of(commit), commit)
        workplace: Future[Workplace] = Future()
        if knows_the_tests or not (model or hiring.staff.models):
            workplace = hiring.furnish(worktree)
        else:
            workplace.set_result(Workplace({}, Access(), ()))
        opening = Opening(name, task, role, worktree, workplace, is_reader=True, ask=ask, model=model)
        yield Reader(hiring.hire(opening), opening, hiring)
        wait([workplace])
        remove_tree(worktree.path.parent)
