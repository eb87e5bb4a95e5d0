"""`swarm watch` and `swarm lead`."""

import sys
import time

import click

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.cli.screen import Screen

STYLES = {"failed": "red", "notice": "yellow"}


@click.command()
@click.option("--once", is_flag=True, help="One tick, as from cron.")
def watch(once: bool) -> int:
    """Run the watchers without the UI: stalls, crashes, leases, memory, schedules and notices."""
    from swarm_orchestrator.base.config import load_settings
    from swarm_orchestrator.operations.watch import TICK_SECONDS, Done, tick

    load_settings({}, None)
    screen, trouble = Screen(sys.stdout), None
    if not once:
        click.echo(f"Watching, every {TICK_SECONDS:g} seconds. Ctrl-C stops.", err=True)
    while True:
        try:
            done, trouble = tick(), None
        except SwarmError as error:
            if once:
                raise
            done, trouble = [Done("failed", str(error))] * (trouble != str(error)), str(error)
        screen.show((f"{time.strftime('%H:%M:%S')}  {each.message}", STYLES.get(each.kind, "")) for each in done)
        if once:
            return SwarmError.exit_code if any(each.kind == "failed" for each in done) else 0
        time.sleep(TICK_SECONDS)


@click.command()
def lead() -> None:
    """Ask the lead agent now. Its proposals wait in your inbox."""
    from swarm_orchestrator.operations.lead import consult

    lines = [(f"{each.id}  {each.text.splitlines()[0]}", "") for each in consult()]
    Screen(sys.stdout).show(lines or [("It has nothing new to propose.", "")])
