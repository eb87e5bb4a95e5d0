"""`swarm workflow`, and `swarm run --workflow`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.options import json_option, workspace_option
from swarm_orchestrator.cli.output import print_json
from swarm_orchestrator.cli.run import text_of

if TYPE_CHECKING:
    from swarm_orchestrator.controller.plan import Plan
    from swarm_orchestrator.controller.workflow import Workflow
    from swarm_orchestrator.system.repository import Repository


def start(
    name: str,
    text: str,
    plan: BinaryIO | None,
    dry_run: bool,
    includes: tuple[bool, bool],
    as_json: bool,
    flags: dict[str, Any],
) -> int:
    from swarm_orchestrator.cli.terminal import show_result, watched
    from swarm_orchestrator.controller.plan_file import MAX_FILE_BYTES, read_plan
    from swarm_orchestrator.operations.work import Options
    from swarm_orchestrator.operations.workflows import prepare, run_workflow

    given: Plan | str | None = None
    if plan:
        is_a_plan = plan.name.endswith(".toml")
        given = read_plan(plan.read(MAX_FILE_BYTES + 1), plan.name) if is_a_plan else text_of(None, plan, Path())
    with watched(flags, narrated=not dry_run) as request:
        prepared = prepare(request, name, text, given)
        if dry_run:
            return _show(prepared.workflow, prepared.plan, as_json, prepared.subject.settings.review_model)
        result = run_workflow(request, prepared, Options(*includes, Path(plan.name) if plan else None))
    return show_result(result, as_json)


def _show(workflow: "Workflow", plan: "Plan", as_json: bool, review_model: str | None = None) -> int:
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.reports.workflow import workflow_document, workflow_lines

    if as_json:
        print_json(workflow_document(workflow, plan))
    else:
        Screen(sys.stdout).show(workflow_lines(workflow, plan, review_model))
    return 0


def _repository(workspace: Path) -> "Repository | None":
    from swarm_orchestrator.system.repository import Repository

    with suppress(UsageError):
        return Repository.discover(workspace)
    return None


@click.group(invoke_without_command=True)
@click.pass_context
def workflow(context: click.Context) -> None:
    """List or show workflows. Run one with `swarm run --workflow NAME`."""
    if context.invoked_subcommand is None:
        context.invoke(list_workflows, workspace=Path())


@workflow.command("list")
@workspace_option
@json_option
def list_workflows(workspace: Path, as_json: bool) -> None:
    """Yours, the built-in ones, and this repository's."""
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.operations.workflows import catalogue

    listed = catalogue(_repository(workspace))
    if as_json:
        print_json({"schema": "swarm.workflows/1", "workflows": [each._asdict() for each in listed]})
        return
    width = max(len(each.name) for each in listed)
    Screen(sys.stdout).show(
        (f"{each.name:<{width}}  {each.origin:<10}  {each.problem or each.description}", "yellow" * bool(each.problem))
        for each in listed
    )


@workflow.command()
@click.argument("name")
@click.option("--source", is_flag=True, help="Print its file, as a start for your own.")
@click.option("--dry-run", is_flag=True, expose_value=False, hidden=True)
@workspace_option
@json_option
def show(name: str, source: bool, workspace: Path, as_json: bool) -> None:
    """Check a workflow, and show its graph. NAME may be a file."""
    from swarm_orchestrator.operations.workflows import find

    repository = _repository(workspace)
    found = find(name, repository)
    checked = found.read(repository)
    if source:
        from swarm_orchestrator.base.documents import read_text
        from swarm_orchestrator.controller.workflow_file import MAX_FILE_BYTES
        from swarm_verify import printable

        click.echo(printable(read_text(found.text(), name, MAX_FILE_BYTES), keep="\n\t"), nl=False)
    else:
        _show(checked, checked.plan("the request"), as_json)
