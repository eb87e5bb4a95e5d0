"""From the settings to the models and the agent that do a run's work, and the budget that they share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.base.ledger import Ledger
from swarm_orchestrator.base.money import MICROS_PER_DOLLAR
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.board import budgets
from swarm_orchestrator.controller.hiring import Staff
from swarm_orchestrator.controller.plan import Plan
from swarm_orchestrator.controller.workflow import has_workers
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.models.ladder import ladder_for
from swarm_orchestrator.models.protocol import Model
from swarm_orchestrator.models.selection import open_model
from swarm_orchestrator.operations import spending_limits
from swarm_orchestrator.operations.job import Job
from swarm_orchestrator.operations.run import Run
from swarm_orchestrator.operations.worker_rules import WorkerRules, rules_for_a_run
from swarm_orchestrator.reports.result import Spend
from swarm_orchestrator.workers.command import PREFIX, AgentCommand

if TYPE_CHECKING:
    from swarm_orchestrator.workers.agents.agent import CliAgent


def _agent_named(name: str) -> "AgentCommand | CliAgent":
    if name.startswith(PREFIX):
        return AgentCommand.parse(name)
    from swarm_orchestrator.workers.agents.agent import CliAgent

    return CliAgent.parse(name)


def _needs_workers(job: Job) -> bool:
    if not job.flow or not job.plan:
        return True
    repairs = any(step.manner.kind == "gate" and step.manner.retries != 0 for step in job.plan.tasks)
    return bool(job.flow.reviewers) or repairs or has_workers(job.plan)


class Staffing:
    """Made before the run opens, so that a mistake costs nothing and the SDK loads beside the first checkout."""

    def __init__(self, settings: Settings, job: Job | None, model: Model | None = None) -> None:
        """With no job, there is only a change to review."""
        self._settings, self._is_scripted = settings, model is not None
        self._job = job or Job("", None, True, "")
        self._run: Run | None = None
        max_cost = None if settings.max_cost is None else round(settings.max_cost * MICROS_PER_DOLLAR)
        self._budget = Budget(settings.max_tokens, max_cost, settings.max_wall_minutes * 60)
        steps = job.plan.tasks if job and job.plan else ()
        has_work = job is not None and _needs_workers(job)
        self._agent = _agent_named(settings.agent) if settings.agent and has_work and not model else None
        has_readers = job is not None and (job.plan is None or job.flow is not None)
        is_wanted = has_work and (not self._agent or (has_readers and (settings.model or settings.local_endpoint)))
        self._models = [model] if model else self._open_models() if is_wanted else []
        named = dict.fromkeys([settings.review_model, *(step.manner.model for step in steps)])
        self._named = {name: self._open(name) for name in named if name}
        names = [each.name for each in (*([] if model else self._models), *self._named.values())]
        self._rules = rules_for_a_run(settings, names + [settings.agent or ""] * bool(self._agent))
        is_paid = self._agent or any(not name.startswith("local:") for name in names)
        self._is_limited = is_paid and bool(budgets.limits())
        if self._is_limited:
            spending_limits.admit()

    def _open_models(self) -> list[Model]:
        settings = self._settings
        if settings.auto_model and settings.model_ladder:
            return list(map(self._open, settings.model_ladder))
        named = self._open(settings.model)
        names = ladder_for(named.name, is_a_ceiling=bool(settings.model)) if settings.auto_model else [named.name]
        return [named if name == named.name else self._open(name) for name in names]

    def _open(self, name: str | None) -> Model:
        endpoint, protocol = self._settings.local_endpoint, self._settings.tool_protocol
        return open_model(
            name, local_endpoint=endpoint, budget=self._budget, on_retry=self._on_retry, tool_protocol=protocol
        )

    def settled(self) -> Settings:
        """With the model named, so that a resumed run does not pick another."""
        if not self._models or self._is_scripted:
            return self._settings
        return self._settings.model_copy(update={"model": self._models[-1].name})

    def staff(self, run: Run, on_text: Callable[[str], None] | None = None) -> Staff:
        self._run, job = run, self._job
        self._budget.keep_in(Ledger(run.directory.private / "spend.jsonl"))
        self._budget.pause = run.directory.pause
        if self._is_limited:
            self._budget.outer_limit = spending_limits.Watch(run.journal)
        listing, agent = run.clone.listing(run.base_tree), self._agent
        if isinstance(agent, AgentCommand):
            agent = agent.located(
                Path(job.typed_in), lambda word: word.removeprefix("./") in listing, run.bench.sandbox
            )
        elif agent:
            agent.admit(run.journal, run.bench.sandbox)
        order = run.directory.order
        rules = WorkerRules(self._rules, run.bench.sandbox, run.id, main_worktree(order.repository) if order else None)
        return Staff(self._models, agent, self._budget, job.include_prompts, on_text, rules, self._named)

    def _on_retry(self, reason: str, seconds: float) -> None:
        if self._run:
            self._run.journal.record("model.retried", reason=reason, wait_ms=round(seconds * 1000))


def require_staff(settings: Settings) -> None:
    """Raises now, before anything is typed or spent, if nobody could do a task."""
    Staffing(settings, Job("", Plan.of_one_task(""), True, ""))


def spend_of(run: Run, staff: Staff) -> Spend:
    events = run.journal.events
    asked = [event["model"] for event in events if event["type"] == "model.asked"]
    reported = [each["model"] for each in events if each["type"] == "agent.reported" and each["kind"] == "usage"]
    names = dict.fromkeys(asked + reported or [model.name for model in staff.models[:1]])
    budget, name = staff.budget, ", ".join(names) or None
    cost = None if staff.agent and not reported else budget.cost_micros
    return Spend(name, budget.spent.input_tokens, budget.spent.output_tokens, cost, bool(staff.agent))
