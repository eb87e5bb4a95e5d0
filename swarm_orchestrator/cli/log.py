"""`swarm log`."""

import json
import os
import select
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarm_orchestrator.cli.options import only_workspace_option, project_named
from swarm_orchestrator.cli.output import print_json

if TYPE_CHECKING:
    from swarm_orchestrator.board.events import Event

POLL_SECONDS = 0.1
MOST = 2**62
STYLES = {"rule.hit": "red", "stop.refused": "red", "run.ended": "bold", "tool.done": "dim"}
STYLES |= dict.fromkeys(("ask.opened", "agent.waiting", "budget.reached", "file.collided"), "yellow")
NOTHING = "Nothing has been recorded yet. Runs are, and so are the agents that you start after `swarm hooks install`."


@click.command()
@click.argument("who", required=False, metavar="[AGENT|RUN]")
@click.option("-f", "--follow", is_flag=True, help="Keep printing events as they happen.")
@click.option("-n", "--lines", "count", type=click.IntRange(0, MOST), default=30, metavar="N", help="Default: 30.")
@click.option("--kind", metavar="KIND", help="Only this kind, such as tool.asked, or this family, such as tool.")
@click.option("--task", type=click.IntRange(1, MOST), metavar="ID", help="Only those about this task.")
@only_workspace_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, or with -f one object a line.")
def log(
    who: str | None, follow: bool, count: int, kind: str | None, task: int | None, workspace: Path | None, as_json: bool
) -> None:
    """What agents, runs and people have done, across repositories."""
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.operations.activity import Feed
    from swarm_orchestrator.store.database import open_database

    screen = Screen(sys.stdout)

    def show(found: "list[Event]") -> None:
        screen.show((json.dumps(each._asdict()), "") if as_json else _line(each) for each in found)

    with open_database() as database:
        feed = Feed(database, who, kind, task, project_named(workspace))
        found = feed.latest(count)
        if as_json and not follow:
            print_json({"schema": "swarm.events/1", "events": [each._asdict() for each in found]})
            return
        if count and not found and not as_json:
            click.echo("No event matches." if who or kind or task or workspace else NOTHING, err=True)
        show(found)
        try:
            for _ in _ticks() if follow else ():
                show(feed.news())
        except KeyboardInterrupt:
            return


def _ticks() -> Iterator[None]:
    """Until whoever reads the output has left, as `head` does."""
    # A descriptor of its own, as the screen points the usual one elsewhere once a write fails.
    output = select.poll()
    output.register(os.dup(sys.stdout.fileno()), 0)
    while not any(state & (select.POLLERR | select.POLLHUP) for _, state in output.poll(0)):
        time.sleep(POLL_SECONDS)
        yield


def _line(event: "Event") -> tuple[str, str]:
    from swarm_orchestrator.reports.feed import describe, short_name

    when = time.localtime(event.at)
    clock = time.strftime("%H:%M:%S" if when[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M:%S", when)
    actor = short_name(event.actor or "-")
    about = f"#{event.task} " * bool(event.task) + describe(event)
    project = Path(event.repository).name if event.repository else "-"
    return f"{clock}  {actor:<13}  {project:<10}  {event.kind:<15}  {about}".rstrip(), STYLES.get(event.kind, "")
