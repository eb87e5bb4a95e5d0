"""Swarm against the TypeScript product of the same name, on an uncommitted change."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.changes import Change
from benchmarks.product import judge, lend_environments
from benchmarks.tables import table, targets
from benchmarks.timing import BenchmarkError, Timed, cleared_environment, offline, timed

LARGEST_SHARE = 0.5
GATES_COLD, GATES_WARM = "`gates`, cold", "`gates`, second run"
METHOD = """\
Both run in the same working tree with its `.venv` activated, a new HOME for each round, and no network but loopback.
The tree's bytecode is removed before the cold run; the second run keeps it and the HOME, and so Swarm's results for
the base. Swarm's `gates` has `--no-mutation`, and its linters are already installed.
Each verifies its own bundle. Times are medians over rounds."""


@dataclass(frozen=True)
class Measured:
    change: str
    swarm: Sequence[Mapping[str, Timed]]
    peer: Sequence[Mapping[str, Timed]]


def measure(change: Change, swarm: Path, peer: Path, node: Path, repeat: int) -> Measured:
    # Off the clock and with a network, for Swarm to install the project's linters.
    judge(swarm, change, "--no-mutation")
    ours, theirs = [], []
    for _ in range(repeat):
        ours.append(_round(change, swarm, node, "--no-mutation"))
        theirs.append(_round(change, peer, node))
    return Measured(change.name, ours, theirs)


def _round(change: Change, program: Path, node: Path, *options: str) -> dict[str, Timed]:
    for bytecode in list(change.repository.rglob("__pycache__")):
        if not bytecode.is_relative_to(change.venv):
            shutil.rmtree(bytecode)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        scratch = Path(name)
        environment = cleared_environment(scratch / "home", change.venv / "bin", node.parent)
        environment["VIRTUAL_ENV"] = str(change.venv)
        lent = lend_environments(change, scratch / "home")
        confined = offline(Path("/tmp"), scratch, change.repository, lent, holds_a_sandbox=True)

        def run(*arguments: str | Path) -> Timed:
            return timed([*confined, program, *arguments], change.repository, environment)

        runs = {
            GATES_COLD: run("gates", "--bundle", scratch / "cold", *options),
            GATES_WARM: run("gates", "--bundle", scratch / "warm", *options),
            "`--help`": run("--help"),
            "`verify`": run("verify", scratch / "warm"),
        }
    for gates in (runs[GATES_COLD], runs[GATES_WARM]):
        if gates.code != 0:
            raise BenchmarkError(f"{program} did not accept {change.name}: {gates.last_words}")
    return runs


def report(results: Sequence[Measured]) -> str:
    rows, verdicts = [], []
    for result in results:
        for command in result.swarm[0]:
            sides = [[each[command] for each in rounds] for rounds in (result.swarm, result.peer)]
            ours, theirs = (median(run.seconds for run in side) for side in sides)
            ratio = f"{ours / theirs:.2f}x"
            rows.append((result.change, command, _cell(ours, sides[0]), _cell(theirs, sides[1]), ratio))
            if command in (GATES_COLD, GATES_WARM):
                met = ours / theirs <= LARGEST_SHARE
                verdicts.append((f"{command}, {result.change}", f"at most {LARGEST_SHARE}x", ratio, met))
    heading = ["Project", "Command", "Swarm s", "Peer s", "Swarm / peer"]
    return "\n\n".join([table(heading, rows), METHOD, targets(verdicts)])


def _cell(seconds: float, runs: Sequence[Timed]) -> str:
    return f"{seconds:.2f}" + "".join(f" (exit {code})" for code in {each.code for each in runs} - {0})
