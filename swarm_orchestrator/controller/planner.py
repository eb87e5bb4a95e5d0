"""A read-only planner's plan, which goes back to it until it can be run."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pydantic import Field

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.controller import briefs
from swarm_orchestrator.controller.checks import Checks
from swarm_orchestrator.controller.notes import Notes, Round
from swarm_orchestrator.controller.plan import Plan, Task, fused, require_coverage, validate
from swarm_orchestrator.controller.plan_file import CheckTable, TaskTable, plan_in_text
from swarm_orchestrator.controller.readers import Paused, Reader, Readers, unless_paused
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.steps import Failed
from swarm_orchestrator.controller.workflow import PLANNER, expanded, outline
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.workers.protocol import Ending
from swarm_orchestrator.workers.role import Role
from swarm_orchestrator.workers.tools import Ask, Finish, Read, Search, Tool

MAX_ROUNDS = 4
BLOCKED = "The planner found no way to the goal. Read its reason, then settle that or reword the goal."


class Submit(Tool):
    """Hand in the plan. A task's `title` is its commit's subject. A requirement's `files` maps paths to contents."""

    requirements: list[CheckTable] = Field(default_factory=list)
    tasks: list[TaskTable]

    def ending(self) -> Ending:
        return Ending("done", self.model_dump_json())


@dataclass(frozen=True)
class Planner:
    goal: str
    settings: Settings
    readers: Readers
    checks: Checks
    notes: Notes
    journal: Journal
    ask: Callable[[str], str] | None = None

    def make(self, state: State) -> None:
        """A goal's plan, or a revision of it."""
        parts = [f"Goal:\n{self.goal}"]
        parts += [briefs.for_revision(self.notes, state, self.journal.events)] if state.plans else []
        try:
            name = f"{PLANNER}-{state.plans}" if state.plans else PLANNER
            self._negotiate(
                name, name, parts, state, lambda plan: self._revised(plan, state) if state.plans else self._first(plan)
            )
        except Paused as pause:
            self.journal.record("run.halted", cause=pause.cause, message=str(pause), planning=True)
        except Failed as failure:
            self.journal.record("plan.abandoned", message=str(failure))

    def expand(self, state: State, step: Task) -> None:
        """Fill in a workflow's tasks, unless an earlier sitting did."""
        workflow = self.notes.plans[state.plans - 1]
        if not any(task.manner.kind == "each" for task in workflow.tasks):
            return

        def fitted(plan: Plan) -> Plan:
            plan = self._first(plan)
            validate(whole := expanded(workflow, plan), self.settings.immutable)
            self.notes.keep_output(step.id, self.journal.redactor.scrub(outline(plan)))
            return whole

        parts = briefs.for_step(workflow, step, self.notes)
        self._negotiate(f"{step.id}.{PLANNER}", step.id, parts, state, fitted, step)

    def _negotiate(
        self,
        name: str,
        task: str,
        parts: list[str],
        state: State,
        fitted: Callable[[Plan], Plan],
        step: Task | None = None,
    ) -> None:
        role, model = (
            Role(PLANNER, (Read, Search, *[Ask] * bool(self.ask), Submit, Finish)),
            step.manner.model if step else None,
        )
        rounds = MAX_ROUNDS if step is None or step.manner.retries is None else step.manner.retries + 1
        with self.readers.open(name, task, role, state.head, model=model, ask=self.ask, knows_the_tests=True) as reader:
            prompt = reader.first_prompt(parts, self.goal, briefs.AS_TOML)
            for round in range(1, rounds + 1):
                ending = unless_paused(reader.worker.work(round, prompt))
                if ending.status != "done":
                    self.notes.keep_round(f"{name}/{round}", Round(task, ending, None))
                    raise Failed(ending.status, BLOCKED if ending.status == "blocked" else ending.summary)
                try:
                    plan = fitted(self._read(ending, reader))
                    oracles = [] if state.plans and not step else self.checks.examine(plan)
                except UsageError as error:
                    reason = str(error)
                    self.journal.record("plan.rejected", task=task, reason=reason[:500])
                    prompt = f"That plan cannot be run. {reason}\nPut this right and hand in the whole plan again."
                else:
                    self.checks.fix(oracles, plan, state.plans)
                    return
        advice = "Reword the goal, write the plan yourself, or try a stronger --model."
        raise Failed("stopped", f"The planner gave no valid plan in {rounds} tries. {reason} {advice}")

    def _read(self, ending: Ending, reader: Reader) -> Plan:
        if reader.is_a_program:
            plan = plan_in_text(ending.summary)
            return Plan(self.goal, plan.tasks, tuple(replace(each, author="model") for each in plan.requirements))
        if not ending.summary.startswith('{"requirements":'):
            raise UsageError("You finished without one. Call `submit`.")
        given = Submit.model_validate_json(ending.summary)
        requirements = tuple(each.requirement("model") for each in given.requirements)
        return Plan(self.goal, tuple(each.task() for each in given.tasks), requirements)

    def _first(self, plan: Plan) -> Plan:
        self._validate(plan)
        return fused(plan)

    def _revised(self, rest: Plan, state: State) -> Plan:
        """What has landed stays, and so do the requirements: a planner may not plan its way round a check."""
        earlier = self.notes.plans[state.plans - 1]
        landed = [task for task in earlier.tasks if state.tasks[task.id].phase == "landed"]
        started = {event["task"] for event in self.journal.events if event["type"] == "attempt.started"}
        new = [task for task in rest.tasks if task not in landed]
        if not new:
            raise UsageError("It has no task that is still to do.")
        if used := [task.id for task in new if task.id in started]:
            raise UsageError(f"The id '{used[0]}' belongs to a task that has already run. Give the new task a new one.")
        plan = replace(earlier, tasks=(*landed, *new))
        self._validate(plan)
        return plan

    def _validate(self, plan: Plan) -> None:
        validate(plan, self.settings.immutable)
        require_coverage(plan)
        if bare := [task.id for task in plan.tasks if not task.files]:
            raise UsageError(f"Task '{bare[0]}' lists no `files`.")
