"""`swarm agent`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.options import json_option
from swarm_orchestrator.cli.output import print_json
from swarm_orchestrator.cli.screen import Screen

if TYPE_CHECKING:
    from swarm_orchestrator.operations.terminals import TerminalInfo

COMMAND_WIDTH = 60


@click.group(invoke_without_command=True)
@click.pass_context
def agent(context: click.Context) -> None:
    """Run agent CLIs and other commands in terminals that outlive yours."""
    if context.invoked_subcommand is None:
        context.invoke(list_terminals)


def _show(found: "list[TerminalInfo]", as_json: bool) -> None:
    if as_json:
        print_json({"schema": "swarm.terminals/1", "terminals": list(map(asdict, found))})
        return
    rows = []
    for each in found:
        status = f"exited {each.exit_code}" if each.status == "exited" else each.status
        name = each.name.ljust(max(len(other.name) for other in found))
        text = f"{name}  {status:<10}  {each.command[:COMMAND_WIDTH]}  in {each.directory}"
        rows.append((text, "" if each.status == "running" else "dim"))
    Screen(sys.stdout).show(rows or [("No terminals yet. Start one: swarm agent start claude", "")])


@agent.command(context_settings={"allow_interspersed_args": False})
@click.argument("argv", nargs=-1, metavar="[COMMAND]...")
@click.option("--name", metavar="NAME", help="Default: the program's name and a number.")
@click.option("--group", metavar="NAME", help="Start this group from your config.")
@click.option("--workspace", type=Path, default=".", metavar="DIR", help="Where to start. Default: here.")
@json_option
def start(argv: tuple[str, ...], name: str | None, group: str | None, workspace: Path, as_json: bool) -> None:
    """Start claude, codex, gemini or any command. What follows its name is its own."""
    from swarm_orchestrator.operations import terminals

    if group and (argv or name):
        raise UsageError("A group brings its own commands and names. Give --group alone.")
    _show(terminals.start_group(group, workspace) if group else [terminals.start(argv, workspace, name)], as_json)


@agent.command("list")
@json_option
def list_terminals(as_json: bool) -> None:
    """Every terminal, and how it ended if it has."""
    from swarm_orchestrator.operations import terminals

    _show(terminals.listed(), as_json)


@agent.command()
@click.argument("name")
def show(name: str) -> None:
    """A terminal's last lines, also after it has ended."""
    from swarm_orchestrator.operations import terminals

    _show([terminals.named(name)], as_json=False)
    Screen(sys.stdout).show((line, "") for line in terminals.screen(name).splitlines())


@agent.command()
@click.argument("name")
def attach(name: str) -> int:
    """Look into a terminal and type there. Ctrl-] leaves it running."""
    from swarm_orchestrator.operations import terminals

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError(f"Attaching needs a terminal. From a script, use `swarm agent show {name}` or `send`.")
    return terminals.attach_here(name)


@agent.command()
@click.argument("name")
@click.argument("text")
@click.option("--no-enter", is_flag=True, help="Do not press Enter after it.")
def send(name: str, text: str, no_enter: bool) -> None:
    """Type TEXT, or with - what is on stdin, and press Enter."""
    from swarm_orchestrator.operations import terminals

    text = sys.stdin.buffer.read().decode(errors="replace").rstrip("\r\n") if text == "-" else text
    terminals.send(name, text, enter=not no_enter)


@agent.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--group", metavar="NAME", help="Every running terminal of this group.")
@click.option("--forget", is_flag=True, help="Take it off the list too.")
def stop(names: tuple[str, ...], group: str | None, forget: bool) -> None:
    """End a terminal and all that it started."""
    from swarm_orchestrator.operations import terminals

    if bool(names) == bool(group):
        raise UsageError("Name either terminals or a --group. `swarm agent list` shows them.")
    for each in terminals.of_group(group) if group else [terminals.named(name) for name in names]:
        if each.status == "running":
            terminals.stop(each.name)
        if forget:
            terminals.forget(each.name)
        click.echo(f"Stopped {each.name}." if each.status == "running" else f"{each.name} had ended already.")
