"""Finding a workflow, filling in its blanks, and running it."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.controller.plan import Plan, validate
from swarm_orchestrator.controller.workflow import Workflow, with_plan, with_specification
from swarm_orchestrator.controller.workflow_file import MAX_FILE_BYTES, read_workflow
from swarm_orchestrator.operations.job import Flow, Job
from swarm_orchestrator.operations.run import RunRequest, Subject
from swarm_orchestrator.operations.work import Options, checked, new_sitting, published
from swarm_orchestrator.operations.workflow_folders import workflow_files
from swarm_orchestrator.reports.result import Result
from swarm_orchestrator.system.repository import Repository
from swarm_orchestrator.workers.role import OVERRIDES, built_in_text

OWN_CHANGE = "Your change"


@dataclass(frozen=True)
class Found:
    name: str
    origin: str
    """built-in, user, repository or file."""
    path: Path

    def text(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                return file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise UsageError(f"The workflow {self.path} cannot be read: {error.strerror}.") from None

    def read(self, repository: Repository | None, base: str = "HEAD") -> Workflow:
        """Roles come from the base commit, as they do in the run."""

        def has_role(role: str) -> bool:
            own = repository.read(base, f"{OVERRIDES}/{role}.md") if repository and not built_in_text(role) else None
            return bool((built_in_text(role) and role != "agent") or (own and own.strip()))

        source = self.path.relative_to(Path.cwd()) if self.path.is_relative_to(Path.cwd()) else self.path
        return read_workflow(self.text(), self.name, str(source), has_role, self.origin != "repository")


def available(repository: Repository | None) -> Iterator[Found]:
    """Of two with one name, the first counts: a cloned repository cannot change what a known name does."""
    for origin, path in workflow_files(repository.root if repository else None):
        yield Found(path.stem, origin, path)


class Listed(NamedTuple):
    name: str
    origin: str
    description: str
    problem: str | None
    """Why it cannot be run by its name."""


def catalogue(repository: Repository | None) -> list[Listed]:
    listed: list[Listed] = []
    for found in available(repository):
        first = next((each for each in listed if each.name == found.name), None)
        try:
            problem = f"Hidden by the {first.origin} one of this name." if first else None
            listed.append(Listed(found.name, found.origin, found.read(repository).description, problem))
        except UsageError as error:
            listed.append(Listed(found.name, found.origin, "", str(error)))
    return listed


def find(name: str, repository: Repository | None) -> Found:
    if "/" in name or name.endswith(".toml"):
        return Found(Path(name).stem, "file", expanded(name).absolute())
    known = list(available(repository))
    if found := next((each for each in known if each.name == name), None):
        return found
    names = list(dict.fromkeys(each.name for each in known))
    close = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean `{close[0]}`?" if close else f"There are {', '.join(names)}."
    raise UsageError(f"There is no workflow '{name}'. {hint}")


@dataclass(frozen=True)
class Prepared:
    """A workflow that is ready to run. Nothing has been spent."""

    workflow: Workflow
    plan: Plan
    subject: Subject


def prepare(request: RunRequest, name: str, text: str, given: Plan | str | None = None) -> Prepared:
    """`given` is the user's own plan or specification."""
    subject = Subject.of(request, may_be_empty=True)
    workflow = find(name, subject.repository).read(subject.repository, subject.base)
    if not text.strip() and given:
        text = (
            given.goal if isinstance(given, Plan) else checked("specification", given).partition("\n")[0].lstrip("# ")
        )
    if not text.strip() and not workflow.needs_a_request:
        text = OWN_CHANGE if workflow.takes_input else workflow.description or workflow.name
    plan = workflow.plan(checked("request", text))
    if isinstance(given, Plan):
        validate(given, subject.settings.immutable)
        plan = with_plan(plan, given)
    elif given is not None:
        plan = with_specification(plan, checked("specification", given))
    validate(plan, subject.settings.immutable)
    return Prepared(workflow, plan, subject)


def run_workflow(request: RunRequest, prepared: Prepared, options: Options) -> Result:
    workflow, plan, subject = prepared.workflow, prepared.plan, prepared.subject
    if workflow.takes_input:
        options = replace(options, include_dirty=False, input=subject.repository.working_tree_patch(subject.base))
        if not options.input:
            raise UsageError(
                "Nothing differs from the base, so there is nothing to verify. For commits, pass --base REF."
            )
    if workflow.opens_a_pull_request:
        from swarm_orchestrator.operations.pull_requests import require_a_way_to_publish

        if options.include_dirty:
            raise UsageError("A pull request would hold your uncommitted work unjudged. Drop --include-dirty.")
        require_a_way_to_publish(subject.repository, subject.base)
    flow = Flow(workflow.name, workflow.reviewers, workflow.rounds, workflow.opens_a_pull_request)
    job = Job(plan.goal, plan, False, str(Path.cwd()), options.include_prompts, flow=flow)
    with new_sitting(request, subject, job, options) as sitting:
        result = sitting.conduct()
    return published(result, job)
