"""`swarm run`, which is also plain `swarm "task"`."""

import difflib
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from swarm_orchestrator.base.documents import read_text
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.app import IMPLIED, MODULES, is_a_command_line
from swarm_orchestrator.cli.options import concurrency_option, judging_options, work_options

MAX_TASK_BYTES = 1_000_000
ISSUE_PREFIXES = ("gh:", "gl:")


@click.command()
@click.argument("words", nargs=-1, metavar="TASK")
@click.option("-f", "--file", type=click.File("rb"), metavar="FILE", help="Read the task from a file, or - for stdin.")
@click.option("--workflow", metavar="NAME", help="Run a workflow, by name or file. `swarm workflow list` names them.")
@click.option("--plan", type=click.File("rb"), metavar="FILE", help="For a workflow: your specification, or TOML plan.")
@click.option("--dry-run", is_flag=True, help="Show the workflow's graph, and run nothing.")
@concurrency_option
@work_options
@judging_options
@click.pass_context
def run(
    context: click.Context,
    /,
    words: tuple[str, ...],
    file: BinaryIO | None,
    workflow: str | None,
    plan: BinaryIO | None,
    dry_run: bool,
    include_dirty: bool,
    include_prompts: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Make one change on a new branch. `swarm "task"` is the same."""
    if context.obj is IMPLIED and words:
        _refuse_mistyped_command(words[0])
    if workflow is not None:
        from swarm_orchestrator.cli.workflow import start

        text = task_text(words, file, flags["workspace"]) if words or file else ""
        return start(workflow, text, plan, dry_run, (include_dirty, include_prompts), as_json, flags)
    if plan or dry_run:
        raise UsageError(f"{'--plan' if plan else '--dry-run'} goes with --workflow NAME. See `swarm workflow list`.")
    if not words and not file and not as_json and sys.stdin.isatty() and sys.stdout.isatty():
        from swarm_orchestrator.cli.session import hold_session
        from swarm_orchestrator.operations.work import Options

        return hold_session(flags, Options(include_dirty, include_prompts))
    text = task_text(words, file, flags["workspace"])

    from swarm_orchestrator.cli.terminal import show_result, watched
    from swarm_orchestrator.operations.work import Options, run_task

    with watched(flags) as request:
        result = run_task(request, text, Options(include_dirty, include_prompts))
    return show_result(result, as_json)


def _refuse_mistyped_command(first: str) -> None:
    """A task has spaces in it, or is in a script that needs none. One ASCII word is more likely a slip."""
    if is_a_command_line(first.split()):
        raise UsageError(f'That is a command. Type it without the quotes, or if it is a task, use swarm run "{first}".')
    if len(first.split()) != 1 or not first.isascii() or first.startswith(ISSUE_PREFIXES):
        return
    if first in MODULES:
        raise UsageError(f"Put the command first: swarm {first} [OPTIONS].")
    close = difflib.get_close_matches(first, MODULES, n=1)
    suggestion = f"Did you mean `swarm {close[0]}`?" if close else 'For a task, quote it: swarm run "...".'
    raise UsageError(f"There is no command '{first}'. {suggestion}")


def task_text(words: tuple[str, ...], file: BinaryIO | None, workspace: Path) -> str:
    if len(words) > 1:
        raise UsageError('Put the task in quotes, as one argument: swarm "...".')
    if bool(words) == bool(file):
        raise UsageError('Give the task either as an argument, swarm "...", or with -f FILE.')
    return text_of(next(iter(words), None), file, workspace)


def text_of(argument: str | None, file: BinaryIO | None, workspace: Path) -> str:
    if argument and argument.startswith(ISSUE_PREFIXES) and len(argument.split()) == 1:
        from swarm_orchestrator.cli.screen import Screen
        from swarm_orchestrator.operations.pull_requests import issue_text

        text = issue_text(argument, workspace)
        Screen(sys.stderr).show([(f"issue: {text.splitlines()[0]}", "bold")])
        return text
    if file is None:
        return (argument or "").encode(errors="replace").decode()
    return read_text(file.read(MAX_TASK_BYTES + 1), file.name, MAX_TASK_BYTES)
