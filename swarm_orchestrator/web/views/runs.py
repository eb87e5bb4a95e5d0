"""Runs, and one run: its tasks, its steps, its change and its review."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from swarm_orchestrator.board import events, usage
from swarm_orchestrator.board.runs import Run, active_since
from swarm_orchestrator.operations import run_controls, run_progress, run_steps
from swarm_orchestrator.operations.runs import chosen
from swarm_orchestrator.reports.review_page.page import change_page
from swarm_orchestrator.reports.review_page.work import graph
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import Limit
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.pages import page

RUNS, INDEXED, STEPS, EVENTS = 50, 2000, 150, 200
# The page has no origin here, so its script can reach neither the token nor the API.
DOCUMENT_POLICY = (
    "sandbox allow-scripts; default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
SUBJECTS = ("command", "path", "pattern", "summary", "files")


class ShownStep(NamedTuple):
    number: int
    step: run_steps.Step
    subject: str
    arguments: dict[str, str]


@page("/runs")
def runs(frame: Frame, database: Database, limit: Limit = RUNS) -> dict[str, Any]:
    found = [each for each in active_since(database, 0, INDEXED) if not each.is_gone and frame.covers(each.repository)]
    found.sort(key=lambda each: (each.is_going, each.started), reverse=True)
    rows = [(each, _status(each), usage.of_session(database, usage.RUN, each.id)) for each in found[:limit]]
    return {"rows": rows, "more": limit * 2 if found[limit:] else None}


def _status(run: Run) -> str:
    if run.is_going or run.can_resume:
        return "running" if run.is_going else "resumable"
    decision = run.verdict == "needs-review" and run.bundle and run_progress.decision_beside(Path(run.bundle))
    return decision or run.verdict or "abandoned"


@page("/runs/{name}")
def run(
    name: str,
    frame: Frame,
    database: Database,
    tab: Literal["steps", "change", "review", "events"] | None = None,
    worker: str | None = None,
    limit: Limit = STEPS,
) -> dict[str, Any]:
    info = chosen(name, Path())
    state = info.state()
    progress = run_progress.progress(info, state)
    tab = tab or ("review" if progress.result and progress.status != "resumable" else "steps")
    shown: dict[str, Any] = {
        "run": progress,
        "tab": tab,
        "actor": f"run:{progress.id}",
        # It is built by the review page's own escaping.
        "graph": Markup(graph(state)) if len(state.tasks) > 1 else None,
        "active": [each.id for each in state.tasks.values() if each.is_active],
        "spent": usage.of_session(database, usage.RUN, progress.id),
        "changes": "-".join(tree[:8] for _, tree in run_progress.changes(state)),
        "can_resume": not info.is_going and info.directory.can_resume,
        "output": run_controls.output(progress.id) if progress.status == "abandoned" else None,
    }
    if tab == "steps":
        workers = run_steps.workers(progress.id)
        worker = worker if worker in workers else next(iter(workers), None)
        steps = list(enumerate(run_steps.steps(progress.id, worker).get(worker or "", []), 1))
        shown |= {"workers": workers, "worker": worker, "steps": [_shown(*each) for each in steps[-limit:]]}
        shown["more"] = limit * 2 if len(steps) > limit else None
    if tab == "events":
        shown["events"] = events.latest(database, EVENTS, actor=shown["actor"])[::-1]
    return shown


def _shown(number: int, step: run_steps.Step) -> ShownStep:
    arguments: dict[str, str] = {}
    with suppress(ValueError, AttributeError, RecursionError):
        given = json.loads(step.text).items() if step.kind == "call" else ()
        arguments = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given}
    subject = next((arguments[name] for name in SUBJECTS if name in arguments), step.text)
    return ShownStep(number, step, subject, arguments)


@page("/runs/{name}/review")
def review(name: str) -> Response:
    from swarm_orchestrator.operations.review import find_bundle, page_to_open, verified

    bundle = find_bundle(chosen(name, Path()).directory.id, Path())
    return _document(page_to_open(bundle, verified(bundle)).read_bytes())


@page("/runs/{name}/change")
def change(name: str) -> Response:
    return _document(change_page(*run_progress.change_so_far(chosen(name, Path()))))


def _document(html: bytes) -> Response:
    return HTMLResponse(html, headers={"Content-Security-Policy": DOCUMENT_POLICY})
