"""`python -m benchmarks.board`: the board's commands, on a small board and on a much-used one."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import click

from benchmarks.tables import table
from benchmarks.timing import cleared_environment, cpu_ms
from swarm_orchestrator.board import agents, asks, events, tasks
from swarm_orchestrator.store.database import open_database

SIZES, ROUNDS, SPAN_SECONDS = ((40, 1000), (10_000, 1_000_000)), 5, 180 * 86_400
BARE = "python -c pass"
# Each round has a task {n} and a request {n} of its own.
EACH_ROUND = (
    BARE,
    "swarm task add Another",
    "swarm task list",
    "swarm task list --json",
    "swarm task show {n}",
    "swarm task edit {n} --priority 1",
    "swarm task claim {n}",
    "swarm task handoff {n} Later",
    "swarm task claim {n} --json",
    "swarm task done {n} --override Fine",
    "swarm inbox",
    "swarm answer {n} yes",
    "swarm send claude-one Hello",
    "swarm search ledger",
    "swarm proc list",
)
LABELS = {"swarm task claim {n} --json": "`swarm task claim N`, with its worktree there"}
FIRST, LAST = "swarm search first", ("swarm state backup", "swarm state restore", "swarm state prune")


def _fill(repository: str, task_count: int, event_count: int) -> None:
    """Half the tasks need another, and one event in fifty is an incident. All of those hold the word searched for."""
    start = time.time() - SPAN_SECONDS
    with open_database() as database, database.transaction():
        agents.seen(database, "claude", "one", "idle")
        for _ in range(2 * ROUNDS):
            asks.open_ask(database, "question", "claude-one", "Go on?")
        for number in range(1, task_count + 1):
            needs = [number - 1] * (number > ROUNDS and number % 2 == 0)
            tasks.add(database, repository, f"Mend ledger {number}", "person", body="Some words. " * 40, needs=needs)
            asks.open_ask(database, "handoff", "claude-one", "Half is done.", repository=repository, task=number)
        for number in range(event_count):
            kind, at = "tool.asked" if number % 50 else "rule.hit", start + SPAN_SECONDS * number / event_count
            data = {"tool": "Bash", "command": f"pytest -q ledger -k {number}"}
            events.record(database, kind, data, actor="a", repository=repository, task=number % task_count + 1, at=at)


def _measure(home: Path, task_count: int, event_count: int) -> dict[str, float]:
    environment, repository = cleared_environment(home), home / "shop"
    os.environ.clear()
    os.environ.update(environment)
    subprocess.run(["git", "init", "--quiet", repository], check=True)
    commit = "git -c user.name=Swarm -c user.email=swarm@localhost commit --quiet --allow-empty -m Start"
    subprocess.run(commit.split(), cwd=repository, check=True)
    _fill(str(repository), task_count, event_count)
    first = {"The first search, which builds the index": cpu_ms(FIRST, repository)}
    rounds = [[cpu_ms(each.format(n=n), repository) for each in EACH_ROUND] for n in range(1, ROUNDS + 1)]
    labels = [LABELS.get(each, f"`{each.format(n='N')}`") for each in EACH_ROUND]
    medians = dict(zip(labels, map(median, zip(*rounds, strict=True)), strict=True))
    return medians | first | {f"`{each}`": cpu_ms(each, repository) for each in LAST}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        small, large = (_measure(Path(scratch).resolve() / str(size[0]), *size) for size in SIZES)
    bare = large[f"`{BARE}`"]
    rows = [(name, f"{small[name]:,.0f}", f"{large[name]:,.0f}", f"{large[name] / bare:.0f}x") for name in small]
    click.echo(table(["Command", "Small, ms", "Much used, ms", "Bare interpreters"], rows))
