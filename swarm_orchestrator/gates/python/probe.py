"""One start of the probe in a checkout: its job goes in as a file, and its results come back on a pipe."""

import json
import secrets
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.settings import SuiteSettings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.mutation.operators import Mutant
from swarm_orchestrator.gates.python.environment.launch import INJECTED, Launch
from swarm_orchestrator.gates.python.reach_map import ReachMap
from swarm_orchestrator.gates.python.report import Report
from swarm_orchestrator.gates.python.runner import Runner
from swarm_orchestrator.gates.suite.base_cache import kept_shelf
from swarm_orchestrator.gates.suite.protocol import Selection, SuiteRun
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Command

# A trial that starts before the deadline may finish.
GRACE_S = 1.5


def _seconds_left(selection: Selection, otherwise: float) -> float:
    return otherwise if selection.deadline is None else max(0, selection.deadline - time.monotonic())


def _job(root: Path, runner: Runner, selection: Selection, numbers: dict[Mutant, int]) -> dict[str, Any]:
    files = dict.fromkeys(root / name for name in dict.fromkeys(id.partition("::")[0] for id in selection.only or ()))
    trials = [
        {
            "mutants": [
                asdict(each) | {"number": numbers[each], "path": str(root / each.path)} for each in trial.mutants
            ],
            "tests": [(case.id, case.seconds) for case in trial.tests],
        }
        for trial in selection.trials
    ]
    return {
        "runner": runner.name,
        "arguments": runner.arguments,
        "files": [str(file) for file in files if file.exists()],
        "only": selection.only,
        "without": selection.without,
        "rounds": selection.rounds,
        "twice": selection.twice,
        "examine": selection.examine,
        "thorough": selection.thorough,
        "bond": f"test_{secrets.token_hex(5)}" if selection.only is None and selection.bond else None,
        "trials": trials,
        "witness": selection.witness,
        "deadline": time.time() + _seconds_left(selection, 0),
        "terse": bool(trials or selection.mutants or selection.terse),
    }


def run_probe(
    bench: Bench,
    settings: SuiteSettings,
    checkout: Worktree,
    directory: str,
    launch: Launch,
    runner: Runner,
    selection: Selection,
) -> SuiteRun:
    def patience(id: str) -> float:
        return min((selection.patience and selection.patience(id)) or settings.stall_seconds, settings.stall_seconds)

    mutants = [mutant for trial in selection.trials for mutant in trial.mutants]
    job = _job(checkout.path, runner, selection, {mutant: number for number, mutant in enumerate(mutants)})
    shelves = [bench.clone.shelf(tree) for tree in dict.fromkeys((checkout.tree, bench.base_tree))]
    shelves += filter(Path.is_dir, [kept_shelf(bench.base_tree)])
    job["bytecode"] = list(map(str, shelves))
    report = Report(job["bond"], selection.rounds > 1 or selection.twice, patience)
    with tempfile.TemporaryDirectory(prefix="job-", dir=checkout.path.parent) as name:
        scratch = Path(name)
        (scratch / "job.json").write_text(json.dumps(job), encoding="ascii")
        reach = ReachMap.create(scratch / "reach", checkout.path, selection.watch)
        command = Command(
            [str(launch.interpreter), str(INJECTED / "run_tests.py")],
            checkout.path / directory,
            {**launch.env, **reach.env, "SWARM_PROBE_JOB": str(scratch / "job.json")},
            timeout_s=_seconds_left(selection, settings.timeout_minutes * 60) + GRACE_S,
            on_channel=report.read,
            should_stop=report.is_stalled,
        )
        writable, readable = (*launch.access.writable, scratch, shelves[0]), (*launch.access.readable, *shelves[1:])
        access = replace(launch.access, writable=writable, readable=readable)
        run = report.close(bench.sandbox.run(command, access, bench.cancellation))
        outside = reach.reached_outside_tests()
    trials = {mutants[number]: result for number, result in report.trials.items() if 0 <= number < len(mutants)}
    return replace(run, reached_outside=outside, trials=trials)
