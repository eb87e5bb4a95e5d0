"""The thin shell around `decide`. It journals each step's intent and then has the step done, slow ones in threads."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import reduce
from typing import Protocol

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.controller.decisions import Limits, Step, attempts_of, decide
from swarm_orchestrator.controller.plan import MAX_TASKS
from swarm_orchestrator.controller.state import GOAL, State, TaskState
from swarm_orchestrator.controller.transitions import apply
from swarm_orchestrator.evidence.journal import Journal

CANCELLED = "The run was cancelled."


class Hands(Protocol):
    """Everything with a side effect. Each method's last act is to record the event that ends its step."""

    def plan(self, state: State) -> None: ...

    def work(self, state: State, task: TaskState) -> None: ...

    def perform(self, state: State, task: TaskState) -> None: ...

    def review(self, state: State, task: str) -> None: ...

    def integrate(self, state: State, task: TaskState) -> None: ...

    def judge_goal(self, state: State) -> None: ...

    def land(self, state: State, task: TaskState) -> None: ...

    def end(self, task: TaskState, status: str) -> None: ...

    def deliver(self, state: State) -> None: ...


class Scheduler:
    def __init__(self, journal: Journal, base: str, limits: Limits, hands: Hands, cancellation: Cancellation) -> None:
        self.errors: list[SwarmError] = []
        self.has_mail: Callable[[TaskState], bool] = lambda _: False
        self._journal, self._limits, self._hands, self._cancellation = journal, limits, hands, cancellation
        self._state, self._folded = State(base), 0

    def state(self) -> State:
        events = self._journal.since(self._folded)
        self._state, self._folded = reduce(apply, events, self._state), self._folded + len(events)
        return self._state

    def run(self) -> State:
        running: set[Future[bool]] = set()
        failed: set[Step] = set()
        with ThreadPoolExecutor(MAX_TASKS + 1) as pool:
            try:
                while True:
                    step = self._next_step()
                    if step and step not in failed:
                        job, is_slow = self._begin(step, self.state())
                        if is_slow:
                            running.add(pool.submit(self._guarded, job, step))
                        elif not self._guarded(job, step):
                            failed.add(step)
                    elif running:
                        done, running = wait(running, return_when=FIRST_COMPLETED)
                        for each in done:
                            each.result()
                    else:
                        return self.state()
            except BaseException:
                self._cancellation.cancel()
                raise

    def _next_step(self) -> Step | None:
        halt = self.state().halt
        if self._cancellation.cancelled and not (halt and halt.cause in ("cancelled", "error")):
            self._journal.record("run.halted", cause="cancelled", message=CANCELLED)
        state = self.state()
        for task in () if state.halt else state.tasks.values():
            # The user's words came too late for the round, so its work does not land yet.
            if task.phase in ("returned", "judged") and self.has_mail(task):
                self._journal.record("task.steered", task=task.id)
        return decide(self.state(), self._limits)

    def _guarded(self, job: Callable[[], object], step: Step) -> bool:
        """A step that fails halts the run, and what is under way may still finish."""
        try:
            job()
        except SwarmError as error:
            self.errors.append(error)
            cause, message = ("cancelled", CANCELLED) if self._cancellation.cancelled else ("error", str(error))
            task = GOAL if step.action == "judge-goal" else step.task
            self._journal.record("run.halted", cause=cause, message=message, task=task, planning=step.action == "plan")
            return False
        return True

    def _begin(self, step: Step, state: State) -> tuple[Callable[[], object], bool]:
        """The step's job, and whether it is slow. A slow one is journalled first, so that it starts only once."""
        record, hands = self._journal.record, self._hands
        match step.action:
            case "plan":
                record("planning.started", revision=state.plans)
                return lambda: hands.plan(state), True
            case "judge-goal":
                record("integration.started", task=GOAL, onto=state.base)
                return lambda: hands.judge_goal(state), True
            case "mend-goal":
                writers = [task for task in state.tasks.values() if task.changes_files]
                id = f"{GOAL}-repair-{len(state.goal_repairs) + 1}"
                facts = {"files": _files_of(writers), "cause": step.reason or "refusal"}
                # It may change reviewed code, and without a review of the whole nobody else would read that.
                reviewers = list(dict.fromkeys(role for task in writers for role in task.manner.reviewers))
                facts |= {"reviewers": reviewers} if reviewers and self._limits.review_rounds is None else {}
                return lambda: record("task.added", task=id, **facts), False
            case "review":
                record("review.started", task=step.task)
                return lambda: hands.review(state, step.task or GOAL), True
            case "deliver":
                return lambda: hands.deliver(state), False
        return self._begin_task(step, state, state.tasks[step.task or ""])

    def _begin_task(self, step: Step, state: State, task: TaskState) -> tuple[Callable[[], object], bool]:
        record, hands = self._journal.record, self._hands
        match step.action:
            case "perform":
                record("step.started", task=task.id)
                return lambda: hands.perform(state, task), True
            case "pass":
                return lambda: record("step.finished", task=task.id, status="done"), False
            case "work" | "strengthen" | "answer":
                blind_to = task.manner.blind_to
                record(
                    "attempt.started",
                    task=task.id,
                    worker=task.worker,
                    attempt=task.attempt + (task.phase != "called"),
                    of=attempts_of(task, self._limits.attempts),
                    start=task.start or (state.without(blind_to) if blind_to else state.head),
                    strengthening=step.action == "strengthen",
                    answering=step.action == "answer",
                )
                started = self.state()
                return lambda: hands.work(started, started.tasks[task.id]), True
            case "integrate":
                record("integration.started", task=task.id, onto=state.head)
                return lambda: hands.integrate(state, task), True
            case "restore" if task.fallback:
                number = task.fallback[1].candidate
                return lambda: record("candidate.restored", task=task.id, candidate=number, cause=step.reason), False
            case "repair" if task.judgement:
                others = [state.tasks[landing.task] for landing in state.landed_since(task.start)]
                # The fault may lie on either side, so a repair may touch both.
                files = _files_of([task, *others], task.judgement.paths)
                cause = "conflict" if task.judgement.verdict == "conflict" else "breakage"
                facts = {"cause": cause, "against": [each.id for each in others], "files": files}
                return lambda: record("repair.created", task=task.id, repair=task.repairs + 1, **facts), False
            case "land":
                return lambda: hands.land(state, task), False
        return lambda: hands.end(task, step.reason or "stopped"), False


def _files_of(tasks: list[TaskState], more: tuple[str, ...] = ()) -> list[str]:
    if not all(task.files for task in tasks):
        return []
    declared = (path for task in tasks for path in (*task.files, *(task.proposal.declared if task.proposal else ())))
    return list(dict.fromkeys([*declared, *more]))
