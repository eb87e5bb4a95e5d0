"""Runs."""

from pathlib import Path
from typing import Literal

import swarm_verify
from swarm_orchestrator.operations import run_controls, run_steps, runs
from swarm_orchestrator.operations.run_progress import RunProgress, progress
from swarm_orchestrator.web.calls import Done, Folder, operation


@operation("POST", "/runs")
def start_run(
    repository: Folder,
    text: str,
    mode: Literal["task", "goal"] = "task",
    workflow: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    max_cost: float | None = None,
    oracle: str | None = None,
) -> Done:
    """Start a run, in a process that outlives the server."""
    flags = {"agent": agent, "model": model, "max_cost": max_cost, "oracle": oracle}
    if workflow:
        run = run_controls.start_workflow(repository, workflow, text, flags)
    else:
        run = (run_controls.start_goal if mode == "goal" else run_controls.start_task)(repository, text, flags)
    return Done("The run has started.", f"/runs/{run}")


@operation("GET", "/runs/{run}")
def show_run(run: str) -> RunProgress:
    """Where a run stands, or how it ended."""
    info = runs.chosen(run, Path())
    return progress(info, info.state())


@operation("GET", "/runs/{run}/steps")
def replay_run(run: str) -> dict[str, list[run_steps.Step]]:
    """What each of its workers was told, said and did."""
    return run_steps.steps(run)


@operation("POST", "/runs/{run}/steer")
def steer_run(run: str, message: str, task: str | None = None) -> Done:
    """Tell the workers something, or the worker of one task."""
    return Done(f"Sent to {', '.join(run_controls.steer(run, message, task))}.")


@operation("POST", "/runs/{run}/stop")
def stop_run(run: str) -> Done:
    """Stop it as Ctrl-C would. Its work is kept."""
    runs.stop(runs.chosen(run, Path()))
    return Done("The run has stopped.")


@operation("POST", "/runs/{run}/resume")
def resume_run(run: str, message: str = "", max_cost: float | None = None) -> Done:
    """Go on with a run that was interrupted."""
    return Done("The run goes on.", f"/runs/{run_controls.resume(run, message, {'max_cost': max_cost})}")


@operation("POST", "/runs/{run}/approve")
def approve_run(
    run: str, decision: Literal["approved", "rejected"] = "approved", note: str = "", key: str | None = None
) -> Done:
    """Approve or reject a needs-review result, with your SSH key."""
    from swarm_orchestrator.operations.approve import decide
    from swarm_orchestrator.operations.review import find_bundle, verified

    bundle = find_bundle(runs.chosen(run, Path()).directory.id, Path())
    approval = decide(verified(bundle), decision, note, key, swarm_verify.approval_beside(bundle))
    return Done(f"{decision.capitalize()}, and signed by {approval.approver}.")


@operation("POST", "/runs/{run}/pull-request")
def open_pull_request(run: str, base: str | None = None, remote: str | None = None, draft: bool = False) -> Done:
    """Push its branch, and open a pull request with your own gh or glab."""
    from swarm_orchestrator.operations.pull_requests import offer

    address = offer(runs.chosen(run, Path()), remote, base, None, draft).publish()
    return Done(f"Opened {address}", address if address.startswith("https://") else None)
