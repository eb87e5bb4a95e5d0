"""Gates and tests that gave different answers about the same files."""

import json
from collections import defaultdict
from statistics import median

from swarm_orchestrator.board import runs
from swarm_orchestrator.board.runs import GateOutcome
from swarm_orchestrator.reports.tables import Column, Row, Scope, Table
from swarm_orchestrator.store.database import Database, storable

PROJECT = Column("project", "Project", "path")


def by_gate(database: Database, scope: Scope) -> Table:
    groups: defaultdict[tuple[str, str], list[GateOutcome]] = defaultdict(list)
    for each in runs.gate_outcomes(database, scope.since, scope.repository):
        groups[each.gate, each.repository].append(each)
    flaky = {key: _flaky(outcomes) for key, outcomes in groups.items()}
    rows: list[Row] = []
    for key in sorted(groups, key=lambda key: (-flaky[key] / len(groups[key]), key[::-1])):
        outcomes = [each.outcome for each in groups[key]]
        times = [each.seconds for each in groups[key] if each.seconds is not None]
        counts = len(outcomes), outcomes.count("failed"), outcomes.count("could-not-run"), flaky[key]
        rows.append((*key, *counts, flaky[key] / len(outcomes), median(times) if times else None))
    return Table(
        f"Gates {scope.period}",
        (
            *(Column("gate", "Gate"), PROJECT, Column("runs", "Runs", "count"), Column("failed", "Failed", "count")),
            *(Column("couldNotRun", "Could not run", "count"), Column("flaky", "Flaky", "count")),
            *(Column("flakyShare", "Rate", "share"), Column("medianSeconds", "Median time", "seconds")),
        ),
        rows,
        f"No gate ran {scope.period}. `swarm gates` judges your working tree.",
        notes=("Flaky: the gate, or a test in it, both passed and failed on the same files.",),
        chart="flakyShare",
    )


def by_test(database: Database, scope: Scope) -> Table:
    times: defaultdict[tuple[str, str, str], list[float]] = defaultdict(list)
    for each in runs.gate_outcomes(database, scope.since, scope.repository):
        for test in json.loads(each.flaky_tests or "[]"):
            times[storable(test), each.gate, each.repository].append(each.at)
    return Table(
        f"Flaky tests {scope.period}",
        (
            *(Column("test", "Test"), Column("gate", "Gate"), PROJECT),
            *(Column("flaky", "Flaky", "count"), Column("last", "Last", "time")),
        ),
        [(*key, len(times[key]), max(times[key])) for key in sorted(times, key=lambda key: (-len(times[key]), key))],
        f"No test both passed and failed on the same files {scope.period}.",
        chart="flaky",
    )


def _flaky(outcomes: list[GateOutcome]) -> int:
    passed = {each.subject for each in outcomes if each.outcome == "passed" and each.subject}
    return sum(bool(each.flaky_tests) or (each.outcome == "failed" and each.subject in passed) for each in outcomes)
