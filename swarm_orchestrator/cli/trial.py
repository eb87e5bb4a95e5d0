"""`swarm trial`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from swarm_orchestrator.cli.options import budget_options, endpoint_option, judging_options, task_options
from swarm_orchestrator.cli.output import print_json
from swarm_orchestrator.cli.run import task_text

if TYPE_CHECKING:
    from swarm_verify import Event


@click.command()
@click.argument("words", nargs=-1, metavar="TASK")
@click.option("-f", "--file", type=click.File("rb"), metavar="FILE", help="Read the task from a file, or - for stdin.")
@click.option("--arm", "names", multiple=True, metavar="WHO", help="A model or an agent. Give two or more.")
@endpoint_option
@budget_options
@task_options
@judging_options
def trial(
    words: tuple[str, ...],
    file: BinaryIO | None,
    names: tuple[str, ...],
    include_dirty: bool,
    include_prompts: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Give one task to several models or agents at once, and compare them."""
    text = task_text(words, file, flags["workspace"])

    from swarm_orchestrator.cli.terminal import Screen, watched
    from swarm_orchestrator.operations.trial import run_trial
    from swarm_orchestrator.operations.work import Options
    from swarm_orchestrator.reports.progress import Narrator
    from swarm_orchestrator.reports.trial import exit_code_of, trial_document, trial_lines

    screen = Screen(sys.stderr)

    def listener(index: int) -> "Callable[[Event], None]":
        narrator = Narrator()
        return lambda event: screen.show((f"[{index + 1}] {line}", style) for line, style in narrator.lines(event))

    with watched(flags, narrated=False) as request:
        arms = run_trial(request, text, names, Options(include_dirty, include_prompts), listener)
    if as_json:
        print_json(trial_document(arms))
    else:
        Screen(sys.stdout).show(trial_lines(arms))
    return exit_code_of(arms)
