"""`swarm parallel` and `swarm plan`."""

import itertools
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.options import concurrency_option, judging_options, work_options, worker_options
from swarm_orchestrator.cli.output import print_json
from swarm_orchestrator.cli.run import text_of

DEFAULT_PLAN = "swarm-plan"


@click.command()
@click.option("--goal", metavar="TEXT", help="What to achieve. A planner divides it into tasks.")
@click.option("-f", "--file", type=click.File("rb"), metavar="FILE", help="Read the goal from a file, or - for stdin.")
@click.option("--plan", "plan_file", type=click.File("rb"), metavar="FILE", help="Run this plan, with no planner.")
@click.option("--ready", is_flag=True, help="Run the board's ready tasks, and mark those that land.")
@click.option("--task", "task_ids", type=int, multiple=True, metavar="ID", help="Run this task from the board.")
@concurrency_option
@work_options
@judging_options
def parallel(
    goal: str | None,
    file: BinaryIO | None,
    plan_file: BinaryIO | None,
    ready: bool,
    task_ids: tuple[int, ...],
    include_dirty: bool,
    include_prompts: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Deliver a goal of several parts as one branch, a commit for each task."""
    if sum(each is not None for each in (goal, file, plan_file)) + ready + bool(task_ids) != 1:
        raise UsageError('Give exactly one of --goal "...", -f FILE, --plan FILE, --ready and --task ID.')

    from swarm_orchestrator.cli.terminal import show_result, watched
    from swarm_orchestrator.controller.plan_file import MAX_FILE_BYTES, read_plan
    from swarm_orchestrator.operations.work import Options, run_goal

    if ready or task_ids:
        from swarm_orchestrator.operations.dispatch import run_tasks

        with watched(flags) as request:
            result = run_tasks(request, task_ids, Options(include_dirty, include_prompts))
        return show_result(result, as_json)
    wanted = (
        read_plan(plan_file.read(MAX_FILE_BYTES + 1), plan_file.name)
        if plan_file
        else text_of(goal, file, flags["workspace"])
    )
    options = Options(include_dirty, include_prompts, Path(plan_file.name) if plan_file else None)
    with watched(flags) as request:
        result = run_goal(request, wanted, options)
    return show_result(result, as_json)


@click.command()
@click.argument("words", nargs=-1, metavar="GOAL")
@click.option("-f", "--file", type=click.File("rb"), metavar="FILE", help="Read the goal from a file, or - for stdin.")
@click.option("-o", "--output", type=Path, metavar="FILE", help=f"Where to write it. Default: {DEFAULT_PLAN}.toml.")
@click.option("--include-dirty", is_flag=True, help="Start from your uncommitted edits too.")
@click.option("--yes", is_flag=True, help="Ask no questions.")
@worker_options
@judging_options
def plan(
    words: tuple[str, ...],
    file: BinaryIO | None,
    output: Path | None,
    include_dirty: bool,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Write a plan for a goal, for you to edit and run with `swarm parallel --plan`."""
    if len(words) + bool(file) != 1:
        raise UsageError('Give the goal either in quotes, swarm plan "...", or with -f FILE.')
    if output and (output.exists() or not output.parent.is_dir()):
        problem = "exists already" if output.exists() else "is in a directory that does not exist"
        raise UsageError(f"{output} {problem}. Name another file with --output.")
    goal = text_of(next(iter(words), None), file, flags["workspace"])

    from swarm_orchestrator.cli.terminal import Screen, question, watched
    from swarm_orchestrator.controller.plan_file import plan_text
    from swarm_orchestrator.operations.work import Options, make_plan
    from swarm_orchestrator.reports.summary import plan_lines

    may_ask = not yes and sys.stdin.isatty() and sys.stderr.isatty()
    with watched(flags, live=not may_ask) as request:
        ask = (lambda text: question(text, request.cancellation)) if may_ask else None
        made, spend = make_plan(request, goal, Options(include_dirty), ask)
    names = (Path(f"{DEFAULT_PLAN}{f'-{number}' * (number > 1)}.toml") for number in itertools.count(1))
    output = output or next(name for name in names if not name.exists())
    output.write_bytes(plan_text(made).encode(errors="replace"))
    if as_json:
        document = {"schema": "swarm.plan/1", "file": str(output.absolute()), **made.structure()}
        print_json(document | {"usage": spend.document()})
    else:
        Screen(sys.stdout).show(plan_lines(made, output, spend))
    return 0
