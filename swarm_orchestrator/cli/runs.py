"""`swarm resume` and `swarm runs`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.cli.options import (
    cluster_options,
    concurrency_option,
    json_option,
    worker_options,
    workspace_option,
    yes_option,
)
from swarm_orchestrator.cli.output import print_json

if TYPE_CHECKING:
    from swarm_orchestrator.operations.runs import RunInfo

TITLE_WIDTH = 60
GRAPH_LINES = 1000
run_argument = click.argument("name", required=False, metavar="[RUN]")


@click.command()
@run_argument
@workspace_option
@click.option("--bundle", type=Path, metavar="DIR", help="Where to write the bundle.")
@json_option
@yes_option
@click.option("-m", "--message", default="", metavar="TEXT", help="Tell this to the workers that were interrupted.")
@concurrency_option
@worker_options
@cluster_options
def resume(name: str | None, message: str, as_json: bool, **flags: Any) -> int:
    """Go on with a run that was interrupted: by default, the latest one here."""
    from swarm_orchestrator.cli.terminal import Screen, show_outcome, show_result, watched
    from swarm_orchestrator.operations import dispatch
    from swarm_orchestrator.operations import runs as operations

    info = operations.to_resume(name, flags["workspace"])
    if info.outcome and not info.outcome.is_unfinished:
        others = [each.directory.id for each in operations.runs_here(flags["workspace"]) if each.status == "resumable"]
        hint = f" An earlier one can go on: swarm resume {others[0]}" if others else ""
        Screen(sys.stderr).show([(f"Run {info.directory.id} has already ended.{hint}", "yellow")])
        return show_outcome(info.outcome, as_json)
    with watched(flags) as request:
        result = dispatch.resume(request, info.directory, message)
    return show_result(result, as_json)


@click.group(invoke_without_command=True)
@click.pass_context
def runs(context: click.Context) -> None:
    """List, show, steer, stop or clear away runs. RUN is any unique part of an id."""
    if context.invoked_subcommand is None:
        context.invoke(list_runs, workspace=Path())


def _facts(info: "RunInfo") -> dict[str, Any]:
    order, document = info.order, info.outcome.document if info.outcome else {}
    own = {"run": info.directory.id, "status": info.status, "mode": order.mode, "title": order.title}
    return own | {"repository": order.repository} | {key: document.get(key) for key in ("verdict", "branch")}


def _row(info: "RunInfo", with_repository: bool) -> tuple[str, str]:
    from swarm_orchestrator.reports.summary import STYLES

    title = " ".join(info.order.title.split())[:TITLE_WIDTH]
    place = f"{Path(info.order.repository).name}: " * with_repository
    text = f"{info.directory.id}  {info.status:<12}  {info.order.mode:<5}  {place}{title}"
    return text.rstrip(": "), STYLES.get(info.status, "")


@runs.command("list")
@workspace_option
@click.option("--all", "everywhere", is_flag=True, help="Those of every repository.")
@json_option
def list_runs(workspace: Path, everywhere: bool, as_json: bool) -> None:
    """This repository's runs, newest first."""
    from swarm_orchestrator.cli.terminal import Screen
    from swarm_orchestrator.operations.runs import runs_here

    found = list(runs_here(None if everywhere else workspace))
    if as_json:
        print_json({"schema": "swarm.runs/1", "runs": list(map(_facts, found))})
    else:
        Screen(sys.stdout).show([_row(each, everywhere) for each in found] or [("No runs yet.", "")])


@runs.command()
@run_argument
@workspace_option
@json_option
def show(name: str | None, workspace: Path, as_json: bool) -> None:
    """Where a run stands, or how it ended."""
    from swarm_orchestrator.cli.terminal import Screen
    from swarm_orchestrator.operations.runs import chosen
    from swarm_orchestrator.reports.graph import graph_lines, status_of

    info = chosen(name, workspace)
    if as_json:
        state = info.state()
        tasks = {id: status_of(task, state) for id, task in state.tasks.items()}
        more = {"tasks": tasks, "result": info.outcome.document if info.outcome else None}
        print_json({"schema": "swarm.run/1", **_facts(info), **more})
        return
    going_on = [(f"next     swarm resume {info.directory.id}", "")] * (info.status == "resumable")
    body = info.outcome.lines if info.outcome else [*graph_lines(info.state(), GRAPH_LINES), *going_on]
    Screen(sys.stdout).show([_row(info, with_repository=True), *body])


@runs.command()
@run_argument
@workspace_option
def stop(name: str | None, workspace: Path) -> None:
    """Stop a run as Ctrl-C would: by default, the latest one that is going here."""
    from swarm_orchestrator.operations import runs as operations

    going = (each for each in operations.runs_here(workspace) if each.is_going and name is None)
    info = next(going, None) or operations.chosen(name, workspace)
    operations.stop(info)
    hint = f" Go on with: swarm resume {info.directory.id}" * info.directory.can_resume
    click.echo(f"Stopped {info.directory.id}.{hint}")


@runs.command()
@click.argument("name", metavar="RUN")
@click.argument("message")
@click.option("--task", metavar="ID", help="Only this task's worker.")
def steer(name: str, message: str, task: str | None) -> None:
    """Tell a running run's workers something. Their work does not land before they have heard it."""
    from swarm_orchestrator.operations import run_controls

    click.echo(f"Sent to {', '.join(run_controls.steer(name, message, task))}.")


@runs.command()
@click.argument("names", nargs=-1, metavar="[RUN]...")
@workspace_option
@click.option("--all", "everywhere", is_flag=True, help="Those of every repository.")
@click.option("--days", type=click.FloatRange(min=0), default=7, help="Spare resumable runs this young. Default: 7.")
@click.option("--bundles", is_flag=True, help="Remove their bundles too, and so the whole run.")
def gc(names: tuple[str, ...], workspace: Path, everywhere: bool, days: float, bundles: bool) -> int:
    """Remove runs' clones, worktrees and conversations. Unmerged work is first saved to a ref."""
    from swarm_orchestrator.cli.terminal import Screen
    from swarm_orchestrator.operations import runs as operations

    screen, failures, cleared = Screen(sys.stdout), 0, 0
    named = [operations.chosen(name, workspace) for name in names]
    for info in named or list(operations.runs_here(None if everywhere else workspace)):
        id = info.directory.id
        if not named and (info.is_going or (info.status == "resumable" and not operations.is_older_than(info, days))):
            screen.show([(f"{id}  kept, since it is {info.status}", "dim")])
            continue
        try:
            refs = operations.collect(info, bundles)
        except SwarmError as error:
            screen.show([(f"{id}  kept. {error}", "red")])
            failures += 1
            continue
        cleared += refs is not None
        screen.show((f"{id}  saved unmerged work to {ref}", "") for ref in refs or ())
    screen.show([(f"Cleared {cleared} run(s)." + " Their bundles stay." * bool(cleared and not bundles), "")])
    return SwarmError.exit_code if failures else 0
