"""`swarm state`."""

from pathlib import Path

import click

from swarm_orchestrator.cli.board_output import at_the_board, respond
from swarm_orchestrator.cli.options import json_option

file_argument = click.argument("file", type=Path, required=False)


@click.group()
def state() -> None:
    """Back up, restore or prune Swarm's database."""


@state.command()
@file_argument
@json_option
def backup(file: Path | None, as_json: bool) -> None:
    """Copy the database, even while it is in use. Default: into the state directory."""
    from swarm_orchestrator.store.backups import back_up

    path = back_up(file).absolute()
    respond(as_json, "backup", [f"Backed up to {path}"], file=str(path))


@state.command()
@file_argument
@json_option
def restore(file: Path | None, as_json: bool) -> None:
    """Put a backup in the database's place. Default: the newest in the state directory."""
    from swarm_orchestrator.operations import state as operations

    source, kept = operations.restore(file)
    lines = [f"Restored {source}", f"What it replaced is in {kept}"]
    respond(as_json, "restore", lines, file=str(source.absolute()), replaced=str(kept))


@state.command()
@click.option("--days", type=click.IntRange(0, 36_500), default=90, metavar="N", help="Keep this many. Default: 90.")
@json_option
def prune(days: int, as_json: bool) -> None:
    """Remove old events and closed requests, and the worktrees of finished tasks."""
    from swarm_orchestrator.operations import state as operations

    with at_the_board() as (database, caller):
        pruned = operations.prune(database, caller, days)
    counted = f"{pruned.events:,} event(s), {pruned.asks:,} closed request(s), {pruned.agents:,} agent(s)"
    kept = [(f"Kept {path}, which has work that no branch holds.", "yellow") for path in pruned.kept_worktrees]
    respond(as_json, "prune", [f"Removed {counted} and {len(pruned.worktrees)} worktree(s).", *kept], pruned=pruned)
