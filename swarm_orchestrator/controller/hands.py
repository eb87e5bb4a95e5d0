"""The scheduler's steps, done for real, and the record's last words when the steps run out."""

from collections.abc import Callable
from dataclasses import dataclass

from swarm_orchestrator.controller import briefs
from swarm_orchestrator.controller.checks import Checks
from swarm_orchestrator.controller.crew import Crew
from swarm_orchestrator.controller.decisions import NOT_A_TEST, NOT_REPRODUCED, NOT_RUN
from swarm_orchestrator.controller.history import assessment_of
from swarm_orchestrator.controller.integration import Integrator
from swarm_orchestrator.controller.landing import Lander
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.plan import Plan
from swarm_orchestrator.controller.readers import Paused
from swarm_orchestrator.controller.reviews import Reviews
from swarm_orchestrator.controller.state import GOAL, HARD_STOPS, State, TaskState
from swarm_orchestrator.controller.steps import Steps
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.candidate import read_candidate
from swarm_verify import standing_candidate

BLOCKED = "The worker reported that it is blocked. Read its reason, then settle that or reword the task."
RESUME = "Go on with `swarm resume`."


@dataclass(frozen=True)
class RealHands:
    given: Plan | None
    make_plan: Callable[[State], None]
    crew: Crew
    integrator: Integrator
    lander: Lander
    steps: Steps
    reviews: Reviews
    reviewers: tuple[str, ...]
    """Of the whole change."""
    review_model: str | None
    checks: Checks
    notes: Notes
    journal: Journal

    def plan(self, state: State) -> None:
        if self.given:
            self.checks.fix(self.checks.examine(self.given), self.given, state.plans)
        else:
            self.make_plan(state)

    def work(self, state: State, task: TaskState) -> None:
        self.crew.work(state, task)

    def perform(self, state: State, task: TaskState) -> None:
        self.steps.perform(state, task.id)

    def review(self, state: State, task: str) -> None:
        own, clone = state.tasks.get(task), self.lander.clone
        judgement = own.judgement if own else state.goal
        assert judgement
        candidate = read_candidate(clone, clone.tree_of(judgement.onto), judgement.tree)
        context = briefs.for_reviewer(self.notes.plans[state.plans - 1], self.notes, state, task)
        model = self.review_model if own is None or self.integrator.is_one_task else None
        subject = own.proposal.tree if own and own.proposal else judgement.tree
        roles, may_pause = (
            own.manner.reviewers if own else self.reviewers,
            bool(own) and not self.integrator.is_one_task,
        )
        try:
            self.reviews.review(task, candidate, roles, model, context, subject, may_pause)
        except Paused as pause:
            self.journal.record("run.halted", cause=pause.cause, message=str(pause), task=task)

    def integrate(self, state: State, task: TaskState) -> None:
        self.integrator.integrate(state, task)

    def judge_goal(self, state: State) -> None:
        self.integrator.judge_goal(state)

    def land(self, state: State, task: TaskState) -> None:
        self.lander.land(state, task)
        self.crew.dismiss(task)

    def deliver(self, state: State) -> None:
        self.lander.deliver(state)

    def end(self, task: TaskState, status: str) -> None:
        refused = task.judgement.candidate if task.judgement and status == "refused" else None
        self.journal.record("task.ended", task=task.id, status=status, candidate=refused, message=self._why(task))
        self.crew.dismiss(task)

    def _why(self, task: TaskState) -> str:
        if task.manner.kind == "gate":
            return "The whole change did not pass it. Read the findings."
        if task.stopped_by or not task.judgement:
            return BLOCKED if task.stopped_by == "blocked" else self.notes.rounds_of(task.id)[-1].ending.summary
        if task.judgement.verdict == "conflict":
            paths = ", ".join(task.judgement.paths[:5])
            return f"Its change conflicts in {paths}, and repair did not settle that. Merge its patch by hand."
        if task.judgement.verdict == NOT_REPRODUCED:
            return "No new test failed, so the bug is not shown. Describe how to bring it about."
        if task.judgement.verdict == NOT_A_TEST:
            return "It was to add only tests, and changed other files. Read its patch, then reword the request."
        if task.judgement.verdict == NOT_RUN:
            return "The project's suite ran none of its tests. Check which files the test command collects."
        if task.judgement.verdict == "refused":
            return "The gates turned back its last attempt. Read the findings, then reword it or mend its patch."
        assert task.judgement.candidate
        return " ".join(assessment_of(self.journal.events, task.judgement.candidate).causes)

    def wrap_up(self, state: State, is_unfinished: bool) -> bytes:
        """Leave the candidate that the verdict is about standing, say why the run stopped short, and give the patch."""
        stop = (state.halt.cause, f"{state.halt.message} {RESUME}") if state.halt and is_unfinished else None
        if not state.plans:
            abandoned = [each["message"] for each in self.journal.events if each["type"] == "plan.abandoned"]
            stop = stop or ("planner", abandoned[-1])
        elif self.integrator.is_one_task:
            stop = self._leave_the_task(state, next(iter(state.tasks.values())), stop)
        else:
            self._leave_the_goal(state)
        if stop:
            self.journal.record("run.stopped", cause=stop[0], message=stop[1])
        standing, bench = standing_candidate(self.journal.events), self.integrator.bench
        return bench.clone.git.patch(bench.base_tree, standing["tree"]) if standing else b""

    def _leave_the_goal(self, state: State) -> None:
        if not (state.goal and state.goal_at == state.head):
            self.integrator.propose_goal(state)
        elif (standing_candidate(self.journal.events) or {}).get("candidate") != state.goal.candidate:
            self.journal.record("candidate.restored", task=GOAL, candidate=state.goal.candidate, cause="not-mended")

    def _leave_the_task(self, state: State, task: TaskState, stop: tuple[str, str] | None) -> tuple[str, str] | None:
        if task.phase in ("waiting", "landed") or (not task.stopped_by and task.phase != "returned"):
            return stop
        if task.judgement and not task.changed and task.stopped_by not in (None, *HARD_STOPS):
            return None  # Nothing changed since the last judgement, so that judgement stands.
        bench = self.integrator.bench
        _, tree = self.crew.worktrees.all_edits().get(task.worker, (None, bench.base_tree))
        status = "blocked" if task.stopped_by == "blocked" else "stopped"
        self.integrator.propose(state, task.id, read_candidate(bench.clone, bench.base_tree, tree), None, status)
        return stop or (task.stopped_by or "stopped", self._why(task))
