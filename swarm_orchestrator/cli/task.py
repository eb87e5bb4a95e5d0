"""`swarm task`."""

import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board.tasks import STATUSES, TYPES, UNFINISHED, Task
from swarm_orchestrator.cli.board_output import at_the_board, respond
from swarm_orchestrator.cli.options import json_option, together, workspace_option
from swarm_orchestrator.operations import tasks as operations
from swarm_orchestrator.operations.callers import board_at
from swarm_orchestrator.reports.board import history_line, next_step, task_lines, task_row

SHOWN = 50
id_argument = click.argument("task_id", type=int, metavar="ID")


def _listed(convert: Callable[[str], Any]) -> Callable[..., list[Any] | None]:
    """An option that is repeated or has commas in it. Given as "", it is the empty list."""

    def parse(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[Any] | None:
        try:
            return (
                [convert(part.strip()) for each in given for part in each.split(",") if part.strip()] if given else None
            )
        except ValueError:
            raise click.BadParameter("give the ids of tasks, such as 3,4.") from None

    return parse


field_options = together(
    click.option("-b", "--body", metavar="TEXT", help="What to do, in full."),
    click.option("-t", "--type", type=click.Choice(TYPES), help="Default: task."),
    click.option("-p", "--priority", type=int, metavar="0-4", help="0 is the most urgent. Default: 2."),
    click.option("--needs", multiple=True, callback=_listed(int), metavar="IDS", help="Tasks that come first."),
    click.option(
        "--files", multiple=True, callback=_listed(str), metavar="GLOBS", help="What a run may change for it."
    ),
    click.option("--oracle", metavar="CMD", help="A check that must fail before the work and pass after it."),
    json_option,
)


def _show(task: Task, as_json: bool, *more: str) -> None:
    respond(as_json, "task", [task_row(task), *more], task=task)


@click.group(invoke_without_command=True)
@click.pass_context
def task(context: click.Context) -> None:
    """Keep a board of tasks that you, your agents and Swarm's runs take from."""
    if context.invoked_subcommand is None:
        context.invoke(list_tasks, workspace=Path())


@task.command()
@click.argument("title")
@field_options
@click.option("--assign", "assignee", metavar="AGENT", help="Keep it for this agent.")
@workspace_option
def add(title: str, workspace: Path, as_json: bool, **fields: Any) -> None:
    """Put a task on the board."""
    with at_the_board() as (database, caller):
        _show(operations.add_task(database, caller, board_at(workspace), title, **fields), as_json)


@task.command()
@id_argument
@click.option("--title", metavar="TEXT")
@field_options
def edit(task_id: int, as_json: bool, **changes: Any) -> None:
    """Change a task. An empty value clears --needs, --files or --oracle."""
    if all(value is None for value in changes.values()):
        raise UsageError("Say what to change, such as --title or --priority.")
    with at_the_board() as (database, caller):
        _show(operations.edit_task(database, caller, task_id, **changes), as_json)


@task.command("import")
@click.argument("source")
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Only the issues with this label.")
@workspace_option
@json_option
def import_tasks(source: str, labels: tuple[str, ...], workspace: Path, as_json: bool) -> None:
    """Add tasks from a Markdown or .eml file, from gh:#42, or from all open issues with gh."""
    from swarm_orchestrator.operations import intake

    repository, issues = board_at(workspace), re.fullmatch(r"gh(?::#?([1-9]\d{0,9})?)?", source)
    if labels and (not issues or issues[1]):
        raise UsageError("--label chooses among all the open issues: swarm task import gh --label NAME.")
    with at_the_board() as (database, caller):
        if issues:
            imported = intake.import_issues(database, caller, repository, int(issues[1] or 0) or None, labels)
        else:
            with _opened(source) as file:
                imported = intake.import_file(
                    database, caller, repository, source, file.read(intake.MAX_FILE_BYTES + 1)
                )
    summary = f"Added {len(imported.added)} task(s)." + f" {len(imported.known)} were there." * bool(imported.known)
    respond(as_json, "import", [*map(task_row, imported.added), summary], **imported._asdict())


def _opened(source: str) -> BinaryIO:
    if source != "-" and not Path(source).is_file():
        raise UsageError(f"{source} is not a file. Name a Markdown or .eml file, gh:#42, or gh.")
    return sys.stdin.buffer if source == "-" else Path(source).open("rb")


@task.command("list")
@click.option("-s", "--status", "statuses", type=click.Choice(STATUSES), multiple=True, help="Default: unfinished.")
@click.option("-t", "--type", type=click.Choice(TYPES))
@click.option("-n", "--limit", type=click.IntRange(0, 10**9), metavar="N", help=f"0 for all. Default: {SHOWN}.")
@click.option("--all", "everywhere", is_flag=True, help="Those of every repository.")
@workspace_option
@json_option
def list_tasks(
    statuses: tuple[str, ...], type: str | None, limit: int | None, everywhere: bool, workspace: Path, as_json: bool
) -> None:
    """This repository's tasks, the most urgent first. With --json, all of them."""
    from swarm_orchestrator.board.tasks import counts

    repository, most = None if everywhere else board_at(workspace), (limit or -1) if as_json or limit == 0 else limit
    with at_the_board() as (database, _):
        found = operations.list_tasks(database, repository, tuple(dict.fromkeys(statuses or ())), type, most or SHOWN)
        totals = counts(database, repository)
    summary = ", ".join(f"{count:,} {status}" for status, count in totals.items() if count)
    is_cut = len(found) == (most or SHOWN) < sum(totals[each] for each in statuses or UNFINISHED)
    footer = (
        summary + ". See the rest with --limit 0." * is_cut or 'No tasks yet. Add one: swarm task add "..."',
        "dim",
    )
    respond(as_json, "tasks", [*(task_row(each, everywhere) for each in found), footer], tasks=found, counts=totals)


@task.command()
@id_argument
@json_option
def show(task_id: int, as_json: bool) -> None:
    """A task, its last handoff and its history."""
    with at_the_board() as (database, _):
        detail = operations.show_task(database, task_id)
    lines = [*task_lines(detail.task, detail.handoff, detail.needs), "", *map(history_line, detail.history)]
    respond(as_json, "task", lines, **detail._asdict())


@task.command()
@click.argument("task_id", type=int, required=False, metavar="[ID]")
@click.option("--here", is_flag=True, help="Work in this checkout, with no worktree.")
@workspace_option
@json_option
def claim(task_id: int | None, here: bool, workspace: Path, as_json: bool) -> None:
    """Take a task, by default the most urgent ready one, and get a worktree for it."""
    from swarm_orchestrator.operations.claims import claim_task

    with at_the_board() as (database, caller):
        claimed = claim_task(database, caller, task_id, workspace, here)
    taken = claimed.task
    going = f"cd {shlex.quote(taken.worktree)}, work, then " if taken.worktree else ""
    lines = [*task_lines(taken, claimed.handoff), *claimed.notes]
    respond(as_json, "task", [*lines, f"next      {going}swarm task done {taken.id}"], **claimed._asdict())


@task.command()
@id_argument
@json_option
def release(task_id: int, as_json: bool) -> None:
    """Give up a claim. The worktree stays, for whoever is next."""
    from swarm_orchestrator.operations.claims import release_task

    with at_the_board() as (database, caller):
        _show(release_task(database, caller, task_id), as_json)


@task.command()
@id_argument
@click.argument("note")
@click.option("--to", metavar="AGENT", help="Assign it to this agent, and tell it.")
@json_option
def handoff(task_id: int, note: str, to: str | None, as_json: bool) -> None:
    """Give up a claim, with a note on what is done and what is left."""
    from swarm_orchestrator.operations.claims import hand_off

    with at_the_board() as (database, caller):
        _show(hand_off(database, caller, task_id, note, to), as_json)


@task.command()
@id_argument
@click.option("--override", "reason", metavar="WHY", help="As a person, call it done without the gates.")
@workspace_option
@json_option
def done(task_id: int, reason: str | None, workspace: Path, as_json: bool) -> int:
    """Run the gates on a claimed task, and finish it if they pass."""
    from swarm_orchestrator.operations import claims

    with at_the_board() as (database, caller):
        if reason is not None:
            _show(claims.override_task(database, caller, task_id, reason), as_json)
            return 0

        from swarm_orchestrator.cli.terminal import watched
        from swarm_orchestrator.reports.result import result_document
        from swarm_orchestrator.reports.summary import summary_lines

        with watched({"workspace": workspace, "bundle": None}) as request:
            finished, result = claims.finish_task(database, caller, task_id, request)
    lines = [*summary_lines(result), "", task_row(finished), next_step(finished)]
    respond(as_json, "task", lines, task=finished, result=result_document(result))
    return result.exit_code


@task.command()
@id_argument
@click.argument("assignee", required=False, metavar="[AGENT]")
@json_option
def assign(task_id: int, assignee: str | None, as_json: bool) -> None:
    """Keep a task for one agent, and tell it. With no agent, open it to all."""
    with at_the_board() as (database, caller):
        _show(operations.assign_task(database, caller, task_id, assignee), as_json)


@task.command()
@id_argument
@json_option
def drop(task_id: int, as_json: bool) -> None:
    """Decide against a task. It no longer holds up those that need it."""
    with at_the_board() as (database, caller):
        _show(operations.drop_task(database, caller, task_id), as_json)


@task.command()
@id_argument
@json_option
def reopen(task_id: int, as_json: bool) -> None:
    """Put a task back that is done, dropped or in review."""
    with at_the_board() as (database, caller):
        _show(operations.reopen_task(database, caller, task_id), as_json)
