"""`swarm revise` and `swarm apply`."""

from pathlib import Path
from typing import Any

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.options import json_option, worker_options, workspace_option
from swarm_orchestrator.cli.output import print_json

APPLIED = {
    "already": "Your checkout already holds {branch}.",
    "fast-forward": "Your branch now ends with the commits of {branch}. Your uncommitted edits are as they were.",
    "uncommitted": "The change on {branch} is merged into your files, uncommitted. Nothing has judged it together "
    "with your own changes: run `swarm gates`.",
}


@click.command()
@click.argument("words", nargs=-1, metavar="[RUN] FEEDBACK")
@workspace_option
@click.option("--bundle", type=Path, metavar="DIR", help="Where to write the bundle.")
@json_option
@click.option("--attempts", type=int, metavar="N", help="Rounds of work and gates. Default: as before.")
@click.option("--yes", is_flag=True, expose_value=False, help="Never stop to ask.")
@worker_options
def revise(words: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Rework a finished run as you say: by default, the latest one here."""
    if len(words) not in (1, 2) or (len(words) == 1 and words[0].isascii() and " " not in words[0]):
        raise UsageError('Give the feedback in quotes: swarm revise RUN "...".')

    from swarm_orchestrator.cli.terminal import show_result, watched
    from swarm_orchestrator.operations import revise as operation
    from swarm_orchestrator.operations.run_directory import RESUMABLE_MODES
    from swarm_orchestrator.operations.runs import chosen

    info = chosen(words[0] if len(words) == 2 else None, flags["workspace"], RESUMABLE_MODES)
    with watched(flags) as request:
        result = operation.revise(request, info, words[-1].encode(errors="replace").decode())
    return show_result(result, as_json)


@click.command()
@click.argument("name", required=False, metavar="[RUN]")
@workspace_option
@click.option("--reviewed", is_flag=True, help="You have read what needs review, and want it anyway.")
@json_option
def apply(name: str | None, workspace: Path, reviewed: bool, as_json: bool) -> None:
    """Bring an accepted run into your checkout, keeping your own edits."""
    from swarm_orchestrator.operations.apply import apply_run
    from swarm_orchestrator.operations.run_directory import RESUMABLE_MODES
    from swarm_orchestrator.operations.runs import chosen

    applied = apply_run(chosen(name, workspace, RESUMABLE_MODES), reviewed)
    if as_json:
        print_json({"schema": "swarm.apply/1", "branch": applied.branch, "how": applied.how})
    else:
        click.echo(APPLIED[applied.how].format(branch=applied.branch))
