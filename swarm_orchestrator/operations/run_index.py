"""Catches the index of runs up with their directories. Runs need no database, so whoever reads the index calls this."""

import os
import time
from contextlib import suppress
from typing import Any

from swarm_orchestrator.base.directories import runs_directory
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import events, runs, usage
from swarm_orchestrator.board.runs import Run
from swarm_orchestrator.board.tenures import Tenure, tenures_of
from swarm_orchestrator.operations.journal_reading import Reading
from swarm_orchestrator.operations.metering import project_of
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.store.database import Database, DatabaseUnusable, open_database, storable
from swarm_verify import JOURNAL

# A file system's clock may be this coarse, and a second change within one tick leaves the same time.
SETTLED_SECONDS = 2.0
MAX_FINDINGS, MAX_TEXT = 50, 2000


def catch_up(database: Database) -> None:
    """With nothing new, this looks at the directory of runs and at each run that is going, and writes nothing."""
    root, stamp = runs_directory(), runs.listing_stamp()
    if runs.is_listed(database, stamp):
        for run in runs.going(database):
            _read(database, RunDirectory(root / run.id), run)
        return
    is_settled = abs(time.time() - stamp / 1e9) > SETTLED_SECONDS
    known = runs.present(database)
    names = {name for name in (os.listdir(root) if stamp else ()) if name.isascii()}  # noqa: PTH208
    for name in sorted(name for name in names | known.keys() if name not in names or known.get(name, True)):
        is_settled &= _read(database, RunDirectory(root / name), runs.get(database, name))
    if is_settled:
        runs.note_listed(database, stamp)


def _read(database: Database, directory: RunDirectory, before: Run | None) -> bool:
    """False for a run that is too new to read."""
    try:
        # First, so that a run that is not going has written all that it will.
        is_going = directory.owner() is not None
        run = before or _new(directory)
        if run is None:
            return not is_going
        reading = Reading(run, directory.path / JOURNAL)
        if is_going:
            run, ending = reading.run._replace(is_going=True, can_resume=False, is_gone=False, verdict=None), None
        else:
            run, ending = _at_rest(reading.run, directory)
    except (OSError, UsageError, TypeError, LookupError, ValueError):
        # One that is damaged, or is a later release's, must not hide the others.
        return True
    if run != before:
        with database.transaction():
            # Another reader may have come first.
            if runs.get(database, run.id) == before:
                _store(database, run, reading, ending)
    return True


def _new(directory: RunDirectory) -> Run | None:
    if (order := directory.order) is None:
        return None
    at, repository = (directory.path / "order.json").stat().st_mtime, project_of(order.repository)
    return Run(directory.id, order.mode, storable(order.title), repository, order.base, at, at)


def _at_rest(run: Run, directory: RunDirectory) -> tuple[Run, dict[str, Any] | None]:
    """With what its `run.ended` says, unless that has been recorded."""
    is_told, is_gone = run.ended_at_byte == run.read_to, not directory.path.exists()
    run = run._replace(is_going=False, can_resume=directory.can_resume, is_gone=is_gone, ended_at_byte=run.read_to)
    document = outcome.document if (outcome := directory.outcome) else {}
    if document:
        run = run._replace(verdict=document["verdict"], bundle=storable(document["bundle"]))
    if is_told:
        return run, None
    findings = [
        f"{each['kind']} {each['path'] or ''}: {each['message']}"[:MAX_TEXT]
        for each in document.get("findings", ())[:MAX_FINDINGS]
    ]
    return run, {
        "mode": run.mode,
        "verdict": run.verdict,
        "branch": run.branch,
        "resumable": run.can_resume,
        "crashed": not document and not is_gone and run.cause != "error",
        "findings": list(map(storable, findings)),
        "causes": list(map(storable, document.get("causes", ()))),
        "usage": document.get("usage"),
        "summary": storable(document.get("summary") or "")[:MAX_TEXT],
    }


def _store(database: Database, run: Run, reading: Reading, ending: dict[str, Any] | None) -> None:
    actor = runs.actor(run.id)
    tenures = tenures_of(database, actor)
    for kind, at, data in reading.news + ([("run.ended", run.last_active, ending)] if ending else []):
        data = {"run": run.id, **({} if kind == "run.progress" else {"title": run.title}), **data}
        task = _board_task(tenures, data.get("task"))
        events.record(database, kind, data, actor=actor, repository=run.repository, task=task, at=at)
    usage.add(database, [call._replace(task=_board_task(tenures, step)) for call, step in reading.calls])
    if reading.calls:
        last = reading.calls[-1][0]
        usage.note_context(database, usage.RUN, run.id, usage.Context(last.at, last.model, sum(last.tokens[:2]), None))
    if ending and ending["usage"]:
        _add_unanswered(database, run, ending["usage"], _board_task(tenures, None))
    runs.keep(database, run, reading.gates)


def _add_unanswered(database: Database, run: Run, whole: dict[str, Any], task: int | None) -> None:
    """A call that was cut off is paid for and has no answer in the journal, so only the run's result counts it."""
    counted = usage.of_session(database, usage.RUN, run.id)
    rest = usage.Tokens(max(0, whole["inputTokens"] - counted.input), max(0, whole["outputTokens"] - counted.output))
    if any(rest):
        cost = None if whole["costMicros"] is None else max(0, whole["costMicros"] - counted.known_micros)
        who = (usage.RUN, run.id, run.model or "unknown")
        usage.add(
            database,
            [usage.Call(f"{run.id} by {run.read_to}", run.last_active, *who, rest, cost, run.repository, task)],
        )


def _board_task(tenures: list[Tenure], step: str | None) -> int | None:
    """A run that holds several of the board's tasks has a step for each, named for it."""
    held = {each.task for each in tenures}
    if len(held) <= 1:
        return next(iter(held), None)
    return next((task for task in held if step == runs.step_for(task)), None)


def index_now(directory: RunDirectory) -> None:
    """For what cannot wait for a reader, as before a journal is removed. It does without a database that fails."""
    with suppress(DatabaseUnusable, OSError), open_database() as database:
        _read(database, directory, runs.get(database, directory.id))
