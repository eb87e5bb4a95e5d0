"""`swarm demo`."""

import shlex
import sys
from typing import Any

import click

from swarm_orchestrator.cli.options import output_options
from swarm_orchestrator.cli.ui import no_open_option, port_option, run_server


@click.command()
@output_options
@click.option("--ui", is_flag=True, help="Show `swarm ui` on sample data instead.")
@port_option
@no_open_option
def demo(as_json: bool, ui: bool, port: int | None, no_open: bool, **flags: Any) -> int:
    """Watch a scripted worker cheat, get turned back, and then fix a bug."""
    if ui and (as_json or any(flags.values())):
        raise click.UsageError("--ui goes only with --port and --no-open.")
    if not ui and (no_open or port is not None):
        raise click.UsageError("--port and --no-open go only with --ui.")
    if ui:
        run_server(port, no_open, is_sample=True)
        return 0

    from swarm_orchestrator.cli import verify
    from swarm_orchestrator.cli.terminal import Screen, show_result, watched
    from swarm_orchestrator.operations.demo import TASK, run_demo

    notice = "The worker's replies are scripted: no model is called. The sandbox, gates and signature are real."
    Screen(sys.stderr).show([(notice, "yellow"), (f"task: {TASK}", "bold")])
    with watched(flags) as request:
        project, result = run_demo(request)
    exit_code = show_result(result, as_json)
    if as_json or exit_code:
        return exit_code
    check = [str(result.bundle), "--workspace", str(project)]
    Screen(sys.stdout).show([(f"project  {project}", ""), ("", ""), (f"$ swarm verify {shlex.join(check)}", "bold")])
    return verify.main(check)
