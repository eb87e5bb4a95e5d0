"""Making a worker for a worktree: our model loop with its tools, or the user's agent."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.lineup import Lineup
from swarm_orchestrator.models import background
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.models.protocol import Model
from swarm_orchestrator.rules.paths import PathPolicy
from swarm_orchestrator.rules.terms import Action, Decision
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access
from swarm_orchestrator.workers import briefing, orientation
from swarm_orchestrator.workers.chokepoint import Chokepoint
from swarm_orchestrator.workers.conversation import Conversation
from swarm_orchestrator.workers.files import MAX_READ_CHARACTERS, Files
from swarm_orchestrator.workers.long_output import condensed
from swarm_orchestrator.workers.loop import Company, ModelWorker
from swarm_orchestrator.workers.post import Agent, Post
from swarm_orchestrator.workers.protocol import Worker
from swarm_orchestrator.workers.role import Role
from swarm_orchestrator.workers.scribe import Scribe
from swarm_orchestrator.workers.shell import MAX_SHOWN, SandboxedShell

# In characters. With a small window, each is cut to the share of it given here.
INSTRUCTIONS, INSTRUCTIONS_SHARE = 16_000, 0.12
MAP, MAP_SHARE = 4000, 0.07
RESULT_SHARE, DOCUMENT_SHARE = 0.25, 0.35
CHARACTERS_PER_TOKEN = 3.5
WAIT_FOR_TEST_COMMANDS_S = 0.4


@dataclass(frozen=True)
class Staff:
    """Who does the work. With both, the strongest model plans and reviews, and the agent does the tasks."""

    models: Sequence[Model]
    """Cheapest first. A task moves up one each time that the gates turn it back."""
    agent: Agent | None
    budget: Budget
    include_prompts: bool = False
    on_text: Callable[[str], None] | None = None
    rules: Callable[[Action, Path], Decision] = lambda action, worktree: Decision()
    named: Mapping[str, Model] = field(default_factory=dict)
    """The review model, and those that a workflow's steps name."""


@dataclass(frozen=True)
class Workplace:
    env: dict[str, str]
    access: Access
    test_commands: Sequence[str]


@dataclass(frozen=True)
class Opening:
    name: str
    task: str
    role: Role
    worktree: Worktree
    workplace: Future[Workplace]
    files: tuple[str, ...] = ()
    is_reader: bool = False
    ask: Callable[[str], str] | None = None
    has_new_edits: Callable[[], bool] = lambda: False
    model: str | None = None
    """One of `Staff.named`, in place of the usual choice."""
    is_blind: bool = False
    """Its shell cannot read the clone, which holds the work that it must not see."""


@dataclass(frozen=True)
class Hiring:
    staff: Staff
    bench: Bench
    lineup: Lineup
    journal: Journal
    notes: Notes
    immutable: tuple[str, ...]
    _briefed: set[str] = field(default_factory=set)
    """The workers that know how to run the tests."""

    def furnish(self, worktree: Worktree) -> Future[Workplace]:
        """Installing dependencies can take minutes, in which a model can already read and think."""
        lineup = self.lineup
        return background.start(lambda: Workplace(*lineup.workplace(worktree), lineup.test_commands(worktree)))

    def hire(self, opening: Opening) -> Worker:
        if self.staff.agent and not self.is_for_a_model(opening):
            return self.staff.agent.worker(self.post(opening))
        role, talk, scribe = self._belongings(opening)
        tools = Files(self.journal.redactor.scrub, self._room(opening, MAX_READ_CHARACTERS, RESULT_SHARE))
        policy = PathPolicy(self.immutable, opening.files)
        chokepoint = Chokepoint(
            role, opening.worktree, policy, lambda text: self._shell(opening)(text), scribe, tools, opening.ask
        )
        chokepoint.rules = self.staff.rules
        news = self._news(opening, talk)
        company = Company(lambda: self._model(opening), self.bench.cancellation, news, self.staff.on_text)
        return ModelWorker(company, chokepoint, talk, scribe)

    def post(self, opening: Opening) -> Post:
        role, talk, scribe = self._belongings(opening)
        files = opening.files or (() if opening.is_reader else ("**",))
        place = opening.name, role, opening.worktree, self._shell(opening), files, opening.has_new_edits
        return Post(*place, talk, scribe, self.staff.budget, self.staff.on_text)

    def role_of(self, opening: Opening) -> Role:
        return opening.role.as_in(self.bench.clone, self.bench.base_tree)

    def _belongings(self, opening: Opening) -> tuple[Role, Conversation, Scribe]:
        scribe = Scribe(self.journal, opening.task, self.staff.include_prompts)
        return self.role_of(opening), Conversation(self.notes.conversation_file(opening.name)), scribe

    def surroundings(self, opening: Opening, task: str) -> str:
        clone, worktree, room = self.bench.clone, opening.worktree, self._room(opening, MAP, MAP_SHARE)
        parts = [
            orientation.instructions(
                clone, self.bench.base_tree, self._room(opening, INSTRUCTIONS, INSTRUCTIONS_SHARE)
            ),
            orientation.outline(clone.listing(worktree.tree), room // 2),
            orientation.nearby_code(clone, worktree, task, room),
        ]
        is_ready = wait([opening.workplace], WAIT_FOR_TEST_COMMANDS_S).done
        self._briefed.update([opening.name] if is_ready else [])
        parts.append(briefing.how_to_work(opening.workplace.result().test_commands if is_ready else (), self.immutable))
        return "\n\n".join(filter(None, parts))

    def is_for_a_model(self, opening: Opening) -> bool:
        return bool(opening.model) or (bool(self.staff.models) and (opening.is_reader or not self.staff.agent))

    def name_of(self, opening: Opening) -> str:
        return self._model(opening).name if self.is_for_a_model(opening) else "the agent"

    def characters_for(self, opening: Opening, most: int) -> int:
        """How much of a document fits in its first message."""
        return self._room(opening, most, DOCUMENT_SHARE)

    def _model(self, opening: Opening) -> Model:
        models = self.staff.models
        if opening.model:
            return self.staff.named[opening.model]
        if opening.is_reader or len(models) == 1:
            return models[-1]
        judged = (each for each in self.journal.events if each["type"] == "candidate.assessed")
        setbacks = sum(each["task"] == opening.task and each["verdict"] != "accepted" for each in judged)
        return models[min(setbacks, len(models) - 1)]

    def _room(self, opening: Opening, most: int, share: float) -> int:
        if not self.is_for_a_model(opening):
            return most
        return min(most, int(self._model(opening).window * CHARACTERS_PER_TOKEN * share))

    def _shell(self, opening: Opening) -> SandboxedShell:
        root, most = opening.worktree.path, self._room(opening, MAX_SHOWN, RESULT_SHARE)
        env, access = opening.workplace.result().env, opening.workplace.result().access
        if opening.is_reader:
            inside = tuple(path for path in access.writable if path.is_relative_to(root))
            access = Access(tuple(path for path in access.writable if path not in inside), (*access.readable, *inside))
        if opening.is_blind:
            clone = opening.worktree.git_directory
            access = replace(access, readable=tuple(path for path in access.readable if not path.is_relative_to(clone)))

        def shorten(output: str) -> str:
            return condensed(self.journal.redactor.scrub(output), most)

        bench, seconds_left = self.bench, self.staff.budget.seconds_left
        return SandboxedShell(bench.sandbox, root, env, access, seconds_left, bench.cancellation, shorten)

    def _news(self, opening: Opening, talk: Conversation) -> Callable[[], str | None]:
        """How to run the tests and which fail already, as soon as that is known. Later, the gates have said so."""
        is_told = opening.is_reader

        def news() -> str | None:
            nonlocal is_told
            failing = None if is_told or len(talk.prompts) > 1 else self._failing_in(opening.worktree.tree)
            is_told |= failing is not None
            parts = [briefing.already_failing(failing or {})]
            if opening.workplace.done() and opening.name not in self._briefed:
                self._briefed.add(opening.name)
                parts.append(briefing.how_to_work(opening.workplace.result().test_commands, ()))
            return "\n".join(filter(None, parts))

        return news

    def _failing_in(self, tree: str) -> dict[str, str] | None:
        if tree == self.bench.base_tree:
            return self.lineup.failing_on_the_base()
        events = self.journal.events
        landed = {each["candidate"] for each in events if each["type"] == "task.landed" and each["tree"] == tree}
        gates = (each for each in events if each["type"] == "gate.measured" and each["candidate"] in landed)
        return {test["id"]: test["detail"] for gate in gates for test in gate.get("tests", ())}
