"""Runs in which workers make the change: a task, a goal, a plan, and any of them resumed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.config import validated
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.controller.notes import INPUT_FILE
from swarm_orchestrator.controller.plan import MAX_PROMPT_CHARACTERS, Plan, validate
from swarm_orchestrator.evidence.bundle import check_destination
from swarm_orchestrator.gates.candidate import read_candidate
from swarm_orchestrator.gates.scans.secrets import credentials_in
from swarm_orchestrator.models.protocol import Model
from swarm_orchestrator.models.selection import known_secrets
from swarm_orchestrator.operations.job import Job
from swarm_orchestrator.operations.run import Run, RunRequest, Subject, open_run
from swarm_orchestrator.operations.run_directory import Order, RunDirectory
from swarm_orchestrator.operations.sitting import WORKER_HISTORY, Sitting
from swarm_orchestrator.operations.staffing import Staffing
from swarm_orchestrator.reports.result import Result, Spend
from swarm_orchestrator.system.repository import Repository


@dataclass(frozen=True)
class Options:
    include_dirty: bool = False
    include_prompts: bool = False
    plan_file: Path | None = None
    """It holds the checks, so it is never taken for uncommitted work."""
    input: bytes = b""
    """The user's own change, for a workflow that starts from it."""


def run_task(request: RunRequest, text: str, options: Options, model: Model | None = None) -> Result:
    """`model` stands in for the one that the settings name."""
    plan = Plan.of_one_task(checked("task", text))
    job = Job(plan.goal, plan, True, str(Path.cwd()), options.include_prompts)
    with new_sitting(request, Subject.of(request, may_be_empty=True), job, options, model=model) as sitting:
        return sitting.conduct()


def run_goal(request: RunRequest, goal: str | Plan, options: Options) -> Result:
    text, plan = (goal.goal, goal) if isinstance(goal, Plan) else (checked("goal", goal), None)
    job = Job(text, plan, False, str(Path.cwd()), options.include_prompts)
    with new_sitting(request, Subject.of(request, may_be_empty=True), job, options) as sitting:
        return sitting.conduct()


def make_plan(request: RunRequest, goal: str, options: Options, ask: Callable[[str], str] | None) -> tuple[Plan, Spend]:
    job = Job(checked("goal", goal), None, False, str(Path.cwd()))
    with new_sitting(request, Subject.of(request, may_be_empty=True), job, options, mode="plan") as sitting:
        return sitting.plan_only(ask)


def resume(request: RunRequest, directory: RunDirectory, message: str = "") -> Result:
    """The run keeps its base and its policy. `request.flags` may change who works, and the budget."""
    order = directory.order
    assert order
    job = Job.from_stored(order.details["job"])
    settings = overridden(Settings.model_validate(order.details["settings"]), request.flags)
    subject = Subject(repository_of(order), order.base, settings)
    bundle = request.bundle or (Path(order.details["bundle"]) if order.details["bundle"] else None)
    if bundle:
        check_destination(bundle)
    request = replace(request, bundle=bundle, keep_results=order.mode == "goal")
    staffing = Staffing(settings, job)
    with open_run(request, subject, order.mode, secrets=known_secrets(), resumed=directory) as run:
        _refuse_uncommitted_secrets(run, subject.base)
        directory.keep(replace(order, details=_details(job, settings, bundle)))
        result = Sitting(run, job, settings, staffing.staff(run, request.on_text), request).conduct(message)
    return published(result, job)


def published(result: Result, job: Job) -> Result:
    if not (job.flow and job.flow.opens_a_pull_request):
        return result
    from swarm_orchestrator.operations.pull_requests import opened_for

    return opened_for(result)


def repository_of(order: Order) -> Repository:
    if not Path(order.repository).is_dir():
        raise UsageError(f"The run's repository is no longer at {order.repository}. Put it back first.")
    return Repository.discover(Path(order.repository))


def overridden(settings: Settings, flags: Mapping[str, Any]) -> Settings:
    given = validated({key: value for key, value in flags.items() if value is not None}, "The command line")
    return settings.model_copy(update={key: getattr(given, key) for key in given.model_fields_set})


def checked(noun: str, text: str) -> str:
    if not text.strip():
        raise UsageError(f"The {noun} is empty. Say what to change.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise UsageError(f"The {noun} is longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters.")
    return text.strip()


def _details(job: Job, settings: Settings, bundle: Path | None) -> dict[str, Any]:
    place = str(bundle.absolute()) if bundle else None
    return {"job": asdict(job), "settings": settings.model_dump(mode="json"), "bundle": place}


@contextmanager
def new_sitting(
    request: RunRequest,
    subject: Subject,
    job: Job,
    options: Options,
    *,
    mode: str | None = None,
    title: str | None = None,
    model: Model | None = None,
) -> Iterator[Sitting]:
    settings, repository, mode = subject.settings, subject.repository, mode or ("task" if job.is_one_task else "goal")
    if job.plan:
        validate(job.plan, () if job.sequel.revises else settings.immutable)
    staffing = Staffing(settings, job, model)
    plan_file = options.plan_file.resolve() if options.plan_file else Path()
    own = plan_file.relative_to(repository.root).as_posix() if repository.root in plan_file.parents else None
    dirty = [path for path in repository.dirty_paths() if path != own]
    uncommitted = repository.working_tree_patch(subject.base, own) if options.include_dirty else b""
    with open_run(
        replace(request, keep_results=request.keep_results or mode == "goal"),
        subject,
        mode,
        history=WORKER_HISTORY,
        uncommitted=uncommitted,
        secrets=known_secrets(),
        title=title or job.goal,
        details=_details(job, staffing.settled(), request.bundle),
    ) as run:
        _refuse_uncommitted_secrets(run, subject.base)
        if options.input:
            _refuse_credentials(run, run.base_tree, run.clone.apply(run.base_tree, options.input), "This workflow")
            run.directory.private.mkdir(exist_ok=True)
            (run.directory.private / INPUT_FILE).write_bytes(options.input)
        elif dirty and not job.sequel.tip:
            run.journal.record("workspace.dirty", files=len(dirty), included=options.include_dirty)
        yield Sitting(run, job, settings, staffing.staff(run, request.on_text), request)


def _refuse_uncommitted_secrets(run: Run, committed: str) -> None:
    """Uncommitted work becomes a commit on the branch, and no gate judges the base."""
    if committed != run.base:
        _refuse_credentials(run, run.clone.tree_of(committed), run.base_tree, "--include-dirty")


def _refuse_credentials(run: Run, before: str, after: str, culprit: str) -> None:
    if places := credentials_in(read_candidate(run.clone, before, after), run.journal.redactor):
        raise UsageError(f"{culprit} would commit the credentials in {places[0]}. Remove or git-ignore them.")
