"""The workers of a run, each in a worktree of its own, and taking in each round of their work."""

from concurrent.futures import wait
from dataclasses import dataclass, field, replace

from swarm_orchestrator.base.errors import Cancelled
from swarm_orchestrator.controller import briefs
from swarm_orchestrator.controller.decisions import attempts_of
from swarm_orchestrator.controller.hiring import Hiring, Opening
from swarm_orchestrator.controller.history import assessment_of
from swarm_orchestrator.controller.notes import Notes, Round
from swarm_orchestrator.controller.people import Advisers
from swarm_orchestrator.controller.plan import SOLO, Plan
from swarm_orchestrator.controller.scheduler import CANCELLED
from swarm_orchestrator.controller.state import State, TaskState
from swarm_orchestrator.controller.worktrees import Worktrees
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.snapshot import snapshot
from swarm_orchestrator.workers import briefing
from swarm_orchestrator.workers.protocol import Ending, Worker
from swarm_orchestrator.workers.role import ENGINEER, writer
from swarm_orchestrator.workers.script import ScriptWorker

# A program cannot declare files as it goes, so a tester's are all that look like tests.
TEST_FILES = (
    "**/tests/**",
    "**/test/**",
    "**/__tests__/**",
    "**/spec/**",
    "**/test_*",
    "**/*_test.*",
    "**/*.test.*",
    "**/*.spec.*",
)


@dataclass
class Crew:
    hiring: Hiring
    clone: PrivateClone
    journal: Journal
    notes: Notes
    worktrees: Worktrees
    advisers: Advisers
    attempts: int
    seed: str | None = None
    """In a revision, the tree of the work that is being revised."""
    _hired: dict[str, tuple[Worker, Opening]] = field(default_factory=dict)
    _trees: dict[str, str] = field(default_factory=dict)
    """Each worker's files as its current round found them."""

    def work(self, state: State, task: TaskState) -> None:
        plan = self.notes.plans[state.plans - 1]
        worker, opening = self._hired.get(task.worker) or self._hire(task, plan)
        is_a_script = isinstance(worker, ScriptWorker)
        # What an interrupted command had half written would otherwise be added to, or taken for up to date.
        if isinstance(worker, ScriptWorker) and task.attempt not in worker.post.talk.endings:
            opening.worktree.restore()
        try:
            ending = worker.work(task.attempt, plan.goal if is_a_script else self._prompt(state, task, opening))
        except Cancelled:
            ending = Ending("stopped", CANCELLED, "cancelled")
        wait([opening.workplace])
        # A command that names no files runs for its output, and what it leaves behind is not work.
        if is_a_script and not task.files:
            opening.worktree.restore()
        tree = self._trees[task.worker] = snapshot(opening.worktree)
        if isinstance(worker, ScriptWorker) and ending.status == "done":
            self.notes.keep_output(task.id, f"$ {worker.script}\n{ending.summary}")
            ending = replace(ending, summary=f"Made by: {worker.script}")
        round = Round(task.id, ending, self.save_patch(task, tree))
        self.notes.keep_round(f"{task.worker}/{task.attempt}", round)
        may_change_nothing = is_a_script or (task.is_a_tester and task.attempt == 1)
        if may_change_nothing and ending.status == "done" and not round.work:
            self.dismiss(task)
            self.journal.record("step.finished", task=task.id, status="done" if is_a_script else "skipped")
            return
        self.journal.record(
            "worker.ended",
            task=task.id,
            status=ending.status,
            cause=ending.cause,
            message=ending.summary if ending.status == "stopped" else None,
            tree=tree,
            declared=worker.declared,
            removes=worker.removes,
        )

    def save_patch(self, task: TaskState, tree: str) -> str | None:
        """Never redacted, and so kept outside the bundle."""
        patch = self.clone.git.patch(task.start, tree)
        name = f"{task.worker}-attempt-{task.attempt}.diff"
        if patch:
            (self.journal.directory / name).write_bytes(patch)
        return name if patch else None

    def dismiss(self, task: TaskState) -> None:
        for name in (task.id, *(f"{task.id}-repair-{number + 1}" for number in range(task.repairs))):
            self._hired.pop(name, None)
            self.worktrees.close(name, self._trees.pop(name, None))

    def _hire(self, task: TaskState, plan: Plan) -> tuple[Worker, Opening]:
        revised = self.seed if task.id == SOLO else None
        seed = (task.mends.tree if task.repairs else None) if task.mends else revised
        worktree = self.worktrees.open(task.worker, task.start, seed)
        self._trees[task.worker] = task.proposal.tree if task.proposal else seed or worktree.tree

        def has_new_edits() -> bool:
            return snapshot(worktree) != self._trees[task.worker]

        workplace = self.hiring.furnish(worktree)
        opening = Opening(task.worker, task.id, ENGINEER, worktree, workplace, task.files, has_new_edits=has_new_edits)
        own, manner = plan.task(task.id), task.manner
        if own and own.manner.command and not task.repairs:
            tries = (manner.retries or 0) + 1
            worker: Worker = ScriptWorker(self.hiring.post(opening), own.manner.command, tries, manner.timeout_minutes)
        else:
            opening = self._as_its_step_says(opening, task, plan)
            worker = self.hiring.hire(opening)
        self._hired[task.worker] = worker, opening
        return worker, opening

    def _as_its_step_says(self, opening: Opening, task: TaskState, plan: Plan) -> Opening:
        own, manner, ask = plan.task(task.id), task.manner, None
        if own and manner.asks:
            ask = self.advisers.the_role(manner.asks, task.id, task.start, briefs.for_adviser(plan, own, self.notes))
        role = writer(ENGINEER.name if manner.blind_to and task.repairs else manner.role, may_ask=bool(ask))
        opening = replace(opening, role=role, ask=ask, model=manner.model, is_blind=task.is_a_tester)
        needs_room = task.is_a_tester and not self.hiring.is_for_a_model(opening)
        return replace(opening, files=TEST_FILES) if needs_room else opening

    def _prompt(self, state: State, task: TaskState, opening: Opening) -> str:
        plan, events = self.notes.plans[state.plans - 1], self.journal.events
        if task.is_steered:
            return "Your last change was not judged, because the user has more to say. Finish again when it is done."
        if task.judgement is None or task.judgement.candidate is None:
            brief = briefs.for_task(plan, self.notes, state, task, events)
            # What a repair must look at is named by the failure, and not by the task.
            own = next((each.prompt for each in plan.tasks if each.id == task.id and not task.mends), brief)
            return f"{brief}\n\n{self.hiring.surroundings(opening, ' '.join([own, *task.files]))}"
        if task.is_answering:
            return briefs.for_answering(events, task.id)
        if task.judgement.verdict in briefs.SHORTFALLS:
            return briefs.SHORTFALLS[task.judgement.verdict]
        assessment = assessment_of(events, task.judgement.candidate)
        if task.fallback:
            return briefing.strengthening(assessment)
        more = [*briefs.failed_checks(plan, assessment), *[briefs.ONLY_THE_NEW] * task.manner.expects_failure]
        return briefing.feedback(assessment, more, attempts_of(task, self.attempts) - task.attempt + 1)
