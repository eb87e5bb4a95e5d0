"""`swarm hooks`, and the help for `swarm hook`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from swarm_orchestrator.cli.options import json_option
from swarm_orchestrator.cli.output import print_json

if TYPE_CHECKING:
    from swarm_orchestrator.operations.hooks import Step

PROGRAMS = click.Choice(["claude", "codex", "gemini"])
agents_argument = click.argument("agents", type=PROGRAMS, nargs=-1)


@click.group()
def hooks() -> None:
    """Put Claude Code, Codex and Gemini CLI under the rules and gates."""


@hooks.command()
@agents_argument
@click.option("--statusline", is_flag=True, help="Also set Claude Code's status line, unless you have one.")
@json_option
def install(agents: tuple[str, ...], statusline: bool, as_json: bool) -> None:
    """Register the hook and the MCP server: by default, with each CLI that is here."""
    from swarm_orchestrator.operations import hooks as operations

    steps = operations.install(agents, statusline)
    programs = {step.program for step in steps}
    notes = [
        each.fix or each.message for each in operations.coverage() if each.program in programs and not each.is_whole
    ]
    notes += ["For a status line in Claude Code too, add --statusline."] * operations.offers_a_status_line()
    _show(steps, [*notes, "Agents take this up when they next start. `swarm hooks uninstall` undoes it."], as_json)


@hooks.command()
@agents_argument
@json_option
def uninstall(agents: tuple[str, ...], as_json: bool) -> None:
    """Take out what `install` added, and nothing else."""
    from swarm_orchestrator.operations import hooks as operations

    steps = operations.uninstall(agents)
    _show(steps, ["Swarm was not registered."] * (not steps), as_json)


def _show(steps: Sequence["Step"], notes: Sequence[str], as_json: bool) -> None:
    from swarm_orchestrator.cli.screen import Screen

    if as_json:
        print_json({"schema": "swarm.hooks/1", "steps": [step._asdict() for step in steps]})
    rows = [f"{step.program:<8}{step.what:<13}{step.outcome:<12}{step.file}" for step in steps if not as_json]
    Screen(sys.stderr if as_json else sys.stdout).show((line, "") for line in (*rows, *notes))


@click.command()
@click.argument("agent", type=PROGRAMS)
def hook(agent: str) -> None:
    """Answer one hook call from stdin. The agent CLIs run this."""
    from swarm_orchestrator.hook import program

    program.main(agent)
