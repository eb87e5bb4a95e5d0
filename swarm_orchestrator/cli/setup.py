"""`swarm init`, `swarm doctor` and `swarm completion`."""

import sys
from pathlib import Path
from typing import Any

import click

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.cli.options import json_option, workspace_option
from swarm_orchestrator.cli.output import print_json

STYLES = {"ok": "", "fixed": "green", "warning": "yellow", "problem": "red"}


@click.command()
@workspace_option
@click.option("--force", is_flag=True, help="Replace the one that is there.")
def init(workspace: Path, force: bool) -> None:
    """Write a short swarm.toml for this repository."""
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.operations.init import write_config

    file, text = write_config(workspace, force)
    ending = f"Wrote {file}. Commit it, then run `swarm doctor`."
    Screen(sys.stdout).show([*((line, "dim") for line in text.split("\n")), (ending, "")])


@click.command()
@workspace_option
@click.option("--fix", is_flag=True, help="Apply the safe fixes: make the signing key, and keep it private.")
@json_option
def doctor(fix: bool, as_json: bool, **flags: Any) -> int:
    """Check this machine and repository, and say what to fix.

    It prepares the test environment as a run would, but runs no test and calls no model.
    """
    from dataclasses import asdict

    from swarm_orchestrator.cli.terminal import Screen, watched
    from swarm_orchestrator.operations.doctor import checkup

    screen, checks = Screen(sys.stderr if as_json else sys.stdout), []
    with watched({**flags, "bundle": None}, narrated=False) as request:
        for check in checkup(request, fix):
            checks.append(check)
            first, *more = check.message.split("\n")
            more += f"fix: {check.fix}".split("\n") if check.fix else []
            screen.show([(f"{check.status:<9}{check.name:<12}{first}", STYLES[check.status])])
            screen.show((" " * 21 + line, "") for line in more)
    if as_json:
        print_json({"schema": "swarm.doctor/1", "checks": list(map(asdict, checks))})
    return SwarmError.exit_code if any(check.status == "problem" for check in checks) else 0


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
      eval "$(swarm completion bash)"    in ~/.bashrc; likewise for zsh
      swarm completion fish | source     in ~/.config/fish/config.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "swarm", "_SWARM_COMPLETE", f"{shell}_source")
