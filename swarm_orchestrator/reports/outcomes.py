"""What became of the branches that runs and tasks delivered, as git tells it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from swarm_orchestrator.board import runs, tasks, usage
from swarm_orchestrator.reports.tables import Column, Row, Scope, Table, grouping_column
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.system.fates import MainLine
from swarm_orchestrator.system.git import Git, GitError

FATES = ("merged", "reverted", "open", "dropped", "unknown")
COMMIT_DIGITS = 12


class Change(NamedTuple):
    title: str
    project: str
    model: str | None
    verdict: str | None
    cost_micros: int | None
    run: str | None
    branch: str | None
    base: str
    tip: str
    started: float
    bundle: str | None = None
    fate: str = "unknown"
    commit: str | None = None


def outcomes(database: Database, scope: Scope, by: str) -> Table:
    by_project: defaultdict[str, list[Change]] = defaultdict(list)
    for change in _changes(database, scope):
        by_project[change.project].append(change)
    changes = sorted((each for group in by_project.values() for each in _traced(group)), key=lambda each: -each.started)
    counts = Counter(each.fate for each in changes)
    summary = ", ".join(f"{counts[fate]:,} {fate}" for fate in FATES if counts[fate])
    notes = (f"{summary}. This reads the default branch as it was last fetched.",) * bool(changes)
    empty = f'No run or task delivered a branch {scope.period}. `swarm "task"` makes one.'
    cost = Column("costMicros", "Cost", "money")
    if by == "change":
        columns = (
            *(Column("change", "Change"), Column("project", "Project", "path"), Column("started", "Started", "time")),
            *(Column("verdict", "Verdict"), Column("fate", "Fate"), Column("commit", "By commit"), cost),
        )
        rows: list[Row] = [
            (each.title, each.project, each.started, each.verdict, each.fate, each.commit, each.cost_micros)
            for each in changes
        ]
        return Table(f"What became of changes {scope.period}", columns, rows, empty, notes=notes)
    groups: defaultdict[str, list[Change]] = defaultdict(list)
    for change in changes:
        groups[getattr(change, by) or "(none)"].append(change)
    return Table(
        f"What became of changes, by {by}, {scope.period}",
        (
            grouping_column(by),
            *(Column(name, name.capitalize(), "count") for name in ("changes", *FATES)),
            *(Column("mergedShare", "Kept", "share"), cost),
        ),
        [_row(key, groups[key]) for key in sorted(groups, key=lambda key: -len(groups[key]))],
        empty,
        _row("Total", changes) if changes else None,
        notes,
        "merged",
    )


def _changes(database: Database, scope: Scope) -> Iterator[Change]:
    delivered = set()
    for run in runs.active_since(database, scope.since):
        if run.tip and scope.repository in (None, run.repository):
            delivered |= {run.tip, run.id}
            cost = usage.of_session(database, usage.RUN, run.id)
            about = (run.title, run.repository, run.model, run.verdict, cost.cost_micros if cost.calls else None)
            yield Change(*about, run.id, run.branch, run.base, run.tip, run.started, run.bundle)
    costs = {task: total.cost_micros for (task,), total in usage.grouped(database, ("task",))}
    for task in tasks.listed(database, scope.repository, ("done", "review")):
        if task.tip and task.base and task.updated >= scope.since and not delivered & {task.tip, task.run}:
            verdict = "override" if task.override else task.verdict
            about = (f"#{task.id} {task.title}", task.repository, None, verdict, costs.get(task.id))
            yield Change(*about, None, task.branch, task.base, task.tip, task.created)


def _traced(changes: list[Change]) -> list[Change]:
    """They are all of one project."""
    root = Path(changes[0].project)
    try:
        line = MainLine(Git(root), min(each.started for each in changes) - 1) if root.is_dir() else None
    except GitError:
        line = None
    return [_with_fate(each, line) for each in changes] if line else changes


def _with_fate(change: Change, line: MainLine) -> Change:
    patch = b""
    with suppress(OSError):
        patch = (Path(change.bundle) / "patch.diff").read_bytes() if change.bundle else b""
    if fate := line.fate(change.tip, change.base, change.run, change.started, patch):
        return change._replace(fate="merged" if fate.is_merged else "reverted", commit=fate.commit[:COMMIT_DIGITS])
    return change._replace(fate="open" if f"refs/heads/{change.branch}" in line.branches else "dropped")


def _row(label: str, changes: list[Change]) -> Row:
    counts, costs = Counter(each.fate for each in changes), [each.cost_micros for each in changes]
    cost = sum(filter(None, costs)) if any(each is not None for each in costs) else None
    return label, len(changes), *(counts[fate] for fate in FATES), counts["merged"] / len(changes), cost
