"""One process's turn at a run: the controller put together, run until it rests, and the result sealed."""

import shutil
from collections.abc import Callable
from pathlib import Path

from swarm_orchestrator.base.config import Settings
from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.controller.checks import Checks
from swarm_orchestrator.controller.crew import Crew
from swarm_orchestrator.controller.decisions import Limits, is_unfinished
from swarm_orchestrator.controller.hands import RealHands
from swarm_orchestrator.controller.hiring import Hiring, Staff
from swarm_orchestrator.controller.integration import Integrator
from swarm_orchestrator.controller.landing import Lander
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.plan import SOLO, Plan
from swarm_orchestrator.controller.scheduler import Scheduler
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.unmerged import unmerged_commits
from swarm_orchestrator.controller.worktrees import Worktrees
from swarm_orchestrator.operations.job import Job, Sequel
from swarm_orchestrator.operations.run import Run
from swarm_orchestrator.reports.goal import goal_report
from swarm_orchestrator.reports.result import Result, Spend
from swarm_orchestrator.workers.conversation import Conversation
from swarm_orchestrator.workers.mail import Mailbox

DEFAULT_CONCURRENCY = 4
MAX_REVISIONS = 2
WORKER_HISTORY = 50


class Sitting:
    def __init__(self, run: Run, job: Job, settings: Settings, staff: Staff) -> None:
        self._run, self._job, self._settings, self._staff = run, job, settings, staff
        bench, journal = run.bench, run.journal
        self._notes = notes = Notes(run.directory.private)
        self._worktrees = Worktrees(run.clone, run.directory.private)
        self._checks = Checks(bench, run.lineup, journal, notes, Path(job.typed_in))
        self._seed = self._take_up(job.sequel) if job.sequel.revises else None
        hiring = Hiring(staff, bench, run.lineup, journal, notes, settings.immutable)
        self._crew = Crew(hiring, run.clone, journal, notes, self._worktrees, settings.attempts, self._seed)

    def _take_up(self, sequel: Sequel) -> str:
        """The tree of the change that is being revised. Its worker's conversation goes on too."""
        clone, talk = self._run.clone, self._notes.conversation_file(SOLO)
        if sequel.conversation and not talk.exists() and Path(sequel.conversation).exists():
            talk.parent.mkdir(exist_ok=True)
            Conversation(Path(shutil.copy(sequel.conversation, talk.with_suffix(".partial")))).start_over()
            talk.with_suffix(".partial").replace(talk)
        if sequel.tip and sequel.tip != self._run.base:
            clone.bring(sequel.tip, WORKER_HISTORY)
        if sequel.patch:
            return clone.apply(self._run.base_tree, Path(sequel.patch).read_bytes())
        return clone.tree_of(sequel.tip or self._run.base)

    def _steer(self, state: State, message: str) -> None:
        active = [task for task in state.tasks.values() if task.is_active]
        if not active:
            raise UsageError("No worker is in the middle of a task, so none would hear that. Resume without it.")
        for task in active:
            Conversation(self._notes.conversation_file(task.worker)).steer(self._run.journal.redactor.scrub(message))
            self._run.journal.record("task.steered", task=task.id)

    def conduct(self, message: str = "") -> Result:
        """`message` is the user's, for the workers that were interrupted."""
        run, job, settings = self._run, self._job, self._settings
        self._worktrees.close_all()
        run.lineup.warm_up()
        if settings.oracle:
            self._checks.fix_users_oracle(settings.oracle, settings.refactor)
        integrator = Integrator(
            run.bench, run.lineup, run.new_lineup, run.journal, self._checks, job.is_one_task, self._seed
        )
        onto = (job.sequel.branch, job.sequel.tip) if job.sequel.branch and job.sequel.tip else None
        lander = Lander(run.id, run.clone, run.journal, self._notes, onto)
        hands = RealHands(job.plan, self._plan, self._crew, integrator, lander, self._checks, self._notes, run.journal)
        limits = Limits(settings.attempts, self._concurrency(), MAX_REVISIONS * (not job.plan), not job.is_one_task)
        scheduler = Scheduler(run.journal, run.base, limits, hands, run.bench.cancellation)
        scheduler.has_mail = lambda task: Mailbox(self._notes.conversation_file(task.worker)).has_mail
        if message:
            self._steer(scheduler.state(), message)
        state = scheduler.run()
        self._worktrees.close_all()
        if state.halt and state.halt.cause == "error" and not run.has_paid:
            raise scheduler.errors[0]
        unfinished = is_unfinished(state, limits)
        patch = hands.wrap_up(state, unfinished)
        return self._conclude(state, patch, unfinished)

    def plan_only(self, ask: Callable[[str], str] | None) -> tuple[Plan, Spend]:
        self._plan(State(self._run.base), ask)
        if self._notes.plans:
            return self._notes.plans[0], self._spend()
        last = self._run.journal.events[-1]
        if last.get("cause") == "cancelled":
            raise Cancelled
        raise SwarmError("\n".join(filter(None, [last["message"], self._last_words()])))

    def _plan(self, state: State, ask: Callable[[str], str] | None = None) -> None:
        # Building its schemas would slow down every run that has a plan already.
        from swarm_orchestrator.controller.planner import Planner

        planner = Planner(self._job.goal, self._settings, self._crew, self._checks, self._notes, self._run.journal, ask)
        planner.make(state)

    def _concurrency(self) -> int:
        is_local = not self._staff.agent and any(model.name.startswith("local:") for model in self._staff.models)
        return self._settings.concurrency or (1 if is_local else DEFAULT_CONCURRENCY)

    def _spend(self) -> Spend:
        events = self._run.journal.events
        asked = [event["model"] for event in events if event["type"] == "model.asked"]
        reported = [each["model"] for each in events if each["type"] == "agent.reported" and each["kind"] == "usage"]
        names = dict.fromkeys(asked + reported or [model.name for model in self._staff.models[:1]])
        budget, name = self._staff.budget, ", ".join(names) or None
        cost = None if self._staff.agent and not reported else budget.cost_micros
        return Spend(name, budget.spent.input_tokens, budget.spent.output_tokens, cost, bool(self._staff.agent))

    def _last_words(self) -> str | None:
        rounds = list(self._notes.rounds.values())
        is_about_the_run = rounds and (self._job.is_one_task or not self._notes.plans)
        return self._run.journal.redactor.scrub(rounds[-1].ending.summary) if is_about_the_run else None

    def _conclude(self, state: State, patch: bytes, unfinished: bool) -> Result:
        run, notes, scrub = self._run, self._notes, self._run.journal.redactor.scrub
        unmerged = unmerged_commits(run.clone, state, self._worktrees)
        if unmerged:
            run.directory.pack.write_bytes(run.clone.pack(*unmerged.values()))
        is_goal = not self._job.is_one_task and bool(state.plans)
        saved = [round.work for round in notes.rounds.values() if round.work and not is_goal]
        landed = state.tasks[state.landings[0].task].proposal if state.landings and not is_goal else None
        return run.conclude(
            patch,
            unmerged,
            branch=state.branch,
            spend=self._spend(),
            last_words=scrub(notes.summary(landed.rounds)) if landed else self._last_words(),
            work=run.directory.path / saved[-1] if saved else None,
            goal=goal_report(state, notes, run.journal) if is_goal else None,
            is_unfinished=unfinished,
        )
