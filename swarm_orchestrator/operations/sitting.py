"""One process's turn at a run: the controller put together, run until it rests, and the result sealed."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.controller.checks import Checks
from swarm_orchestrator.controller.crew import Crew
from swarm_orchestrator.controller.decisions import Limits, is_unfinished
from swarm_orchestrator.controller.hands import RealHands
from swarm_orchestrator.controller.hiring import Hiring, Staff
from swarm_orchestrator.controller.integration import Integrator
from swarm_orchestrator.controller.landing import Lander
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.people import Advisers
from swarm_orchestrator.controller.plan import SOLO, Manner, Plan, Task
from swarm_orchestrator.controller.readers import Readers
from swarm_orchestrator.controller.reviews import REVIEWER, Reviews
from swarm_orchestrator.controller.scheduler import Scheduler
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.steps import Steps
from swarm_orchestrator.controller.unmerged import unmerged_commits
from swarm_orchestrator.controller.worktrees import Worktrees
from swarm_orchestrator.operations.asking import Asking
from swarm_orchestrator.operations.job import Job, Sequel
from swarm_orchestrator.operations.run import Run, RunRequest
from swarm_orchestrator.operations.staffing import spend_of
from swarm_orchestrator.reports.goal import goal_report
from swarm_orchestrator.reports.result import Result, Spend
from swarm_orchestrator.reports.run_summary import SUMMARY, run_summary
from swarm_orchestrator.workers.conversation import Conversation
from swarm_orchestrator.workers.mail import Mailbox

if TYPE_CHECKING:
    from swarm_orchestrator.controller.planner import Planner

DEFAULT_CONCURRENCY = 4
MAX_REVISIONS = 2
WORKER_HISTORY = 50


class Sitting:
    def __init__(self, run: Run, job: Job, settings: Settings, staff: Staff, request: RunRequest) -> None:
        self._run, self._job, self._settings, self._staff = run, job, settings, staff
        bench, journal = run.bench, run.journal
        self._notes = notes = Notes(run.directory.private)
        self._worktrees = Worktrees(run.clone, run.directory.private)
        self._checks = Checks(bench, run.lineup, journal, notes, Path(job.typed_in))
        self._seed = self._take_up(job.sequel) if job.sequel.revises else None
        hiring = Hiring(staff, bench, run.lineup, journal, notes, settings.immutable)
        self._readers = Readers(hiring)
        self._advisers = advisers = Advisers(self._readers, Asking(run, staff.budget, request))
        self._crew = Crew(hiring, run.clone, journal, notes, self._worktrees, advisers, settings.attempts, self._seed)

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
        active = [task for task in state.tasks.values() if task.can_be_steered]
        if not active:
            raise UsageError("No worker is in the middle of a task, so none would hear that. Resume without it.")
        for task in active:
            Conversation(self._notes.conversation_file(task.worker)).steer(self._run.journal.redactor.scrub(message))
            self._run.journal.record("task.steered", task=task.id)

    def conduct(self, message: str = "") -> Result:
        """`message` is the user's, for the workers that were interrupted."""
        run, settings = self._run, self._settings
        self._worktrees.close_all()
        run.lineup.warm_up()
        if settings.oracle:
            self._checks.fix_users_oracle(settings.oracle, settings.refactor)
        hands, limits = self._hands(), self._limits()
        if self._reviewers and not any(event["type"] == "review.required" for event in run.journal.events):
            run.journal.record("review.required", roles=self._reviewers)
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

    @property
    def _reviewers(self) -> tuple[str, ...]:
        """Of the whole change."""
        named = tuple(self._job.flow.reviewers) if self._job.flow else ()
        return named or (REVIEWER,) * bool(self._settings.review_model)

    def _hands(self) -> RealHands:
        run, job, journal, notes = self._run, self._job, self._run.journal, self._notes
        integrator = Integrator(
            run.bench, run.lineup, run.new_lineup, journal, self._checks, job.is_one_task, self._seed
        )
        onto = (job.sequel.branch, job.sequel.tip) if job.sequel.branch and job.sequel.tip else None
        lander, plan = Lander(run.id, run.clone, journal, notes, onto), job.plan
        if plan and job.is_one_task:
            plan = replace(plan, tasks=(replace(plan.tasks[0], manner=Manner(reviewers=self._reviewers)),))

        def expand(state: State, step: Task) -> None:
            self._planner().expand(state, step)

        steps = Steps(self._readers, self._advisers, lander, notes, journal, expand)
        reviewing = Reviews(self._readers, journal), self._reviewers, self._settings.review_model
        parts = self._crew, integrator, lander, steps, *reviewing, self._checks, notes, journal
        return RealHands(plan, lambda state: self._planner().make(state), *parts)

    def _limits(self) -> Limits:
        job, staff = self._job, self._staff
        rounds = (job.flow.rounds if job.flow else 1) if self._reviewers else None
        revisions, can_repair = MAX_REVISIONS * (not job.plan), bool(staff.models or staff.agent)
        return Limits(self._settings.attempts, self._concurrency(), revisions, not job.is_one_task, rounds, can_repair)

    def plan_only(self, ask: Callable[[str], str] | None) -> tuple[Plan, Spend]:
        self._planner(ask).make(State(self._run.base))
        if self._notes.plans:
            return self._notes.plans[0], spend_of(self._run, self._staff)
        last = self._run.journal.events[-1]
        if last.get("cause") == "cancelled":
            raise Cancelled
        raise SwarmError("\n".join(filter(None, [last["message"], self._last_words()])))

    def _planner(self, ask: Callable[[str], str] | None = None) -> "Planner":
        # Building its schemas would slow down every run that has a plan already.
        from swarm_orchestrator.controller.planner import Planner

        return Planner(self._job.goal, self._settings, self._readers, self._checks, self._notes, self._run.journal, ask)

    def _concurrency(self) -> int:
        is_local = not self._staff.agent and any(model.name.startswith("local:") for model in self._staff.models)
        return self._settings.concurrency or (1 if is_local else DEFAULT_CONCURRENCY)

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
        result = run.conclude(
            patch,
            unmerged,
            branch=state.branch,
            spend=spend_of(self._run, self._staff),
            last_words=scrub(notes.summary(landed.rounds)) if landed else self._last_words(),
            work=run.directory.path / saved[-1] if saved else None,
            goal=goal_report(state, notes, run.journal) if is_goal else None,
            is_unfinished=unfinished,
            workflow=self._job.flow.name if self._job.flow else None,
            notes=run.directory.path / SUMMARY if self._job.flow else None,
        )
        if result.notes:
            for name, round in notes.rounds.items():
                notes.keep_output(name.replace("/", ".attempt-"), scrub(round.ending.summary))
            result.notes.write_bytes(scrub(run_summary(result, self._job.goal, notes)).encode(errors="replace"))
        return result
