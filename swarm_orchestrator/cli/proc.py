"""`swarm proc`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.cli.board_output import at_the_board, respond
from swarm_orchestrator.cli.options import json_option, workspace_option

if TYPE_CHECKING:
    from swarm_orchestrator.operations.processes import Server

id_argument = click.argument("server_id", type=click.IntRange(1, 10**18), metavar="ID")


def _row(server: "Server") -> str:
    return f"{server.id:>4}  http://localhost:{server.port}  {server.holder}  {server.command}  ({server.directory})"


@click.group(invoke_without_command=True)
@click.pass_context
def proc(context: click.Context) -> None:
    """Run a dev server on a port of its own, and stop it by its id."""
    if context.invoked_subcommand is None:
        context.invoke(list_servers, workspace=Path())


@proc.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: a free one from 4100.")
@click.option(
    "--wait", type=click.FloatRange(min=0), default=10, metavar="SECONDS", help="For it to listen. Default: 10."
)
@json_option
def start(command: tuple[str, ...], port: int | None, wait: float, as_json: bool) -> None:
    """Start COMMAND here. It gets its port as $PORT, and in place of {port}."""
    from swarm_orchestrator.operations import processes

    with at_the_board() as (database, caller):
        server = processes.start_server(database, caller, command, Path(), port)
        listening = processes.wait_until_listening(database, server, wait)
    warning = [(f"It is not listening yet. Does it use $PORT or {{port}}? See: swarm proc logs {server.id}", "yellow")]
    lines = [_row(server), *warning * (not listening), f"Stop it with: swarm proc stop {server.id}"]
    respond(as_json, "server", lines, server=server, listening=listening)


@proc.command("list")
@click.option("--all", "everywhere", is_flag=True, help="Those of every repository.")
@workspace_option
@json_option
def list_servers(everywhere: bool, workspace: Path, as_json: bool) -> None:
    """The servers that are running."""
    from swarm_orchestrator.operations.processes import servers

    with at_the_board() as (database, _):
        found = servers(database, None if everywhere else main_worktree(workspace))
    respond(as_json, "servers", list(map(_row, found)) or ["No server is running."], servers=found)


@proc.command()
@id_argument
@click.option("-n", "--lines", type=click.IntRange(min=1), default=50, metavar="N", help="Default: 50.")
def logs(server_id: int, lines: int) -> None:
    """The end of a server's output."""
    from swarm_orchestrator.operations.processes import output_of

    respond(False, "logs", output_of(server_id, lines))


@proc.command()
@id_argument
@json_option
def stop(server_id: int, as_json: bool) -> None:
    """Stop a server and all that it started, and free its port."""
    from swarm_orchestrator.operations.processes import stop_server

    with at_the_board() as (database, caller):
        server = stop_server(database, caller, server_id)
    respond(as_json, "server", [f"Stopped {server.id}. Port {server.port} is free."], server=server)
