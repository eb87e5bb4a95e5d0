"""`python -m benchmarks.spend`: the commands for spend and activity, on a new machine and on a much-used one."""

import json
import os
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import click

from benchmarks.tables import table
from benchmarks.timing import cleared_environment, cpu_ms
from swarm_orchestrator.base.directories import config_directory, state_directory
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.board import agents, budgets, events, usage
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.operations import fleet, metering, run_index
from swarm_orchestrator.operations.run_directory import Order, Outcome, RunDirectory
from swarm_orchestrator.store.database import Database, open_database

EVENTS, CALLS, RUNS, AGENTS = 1_000_000, 1_000_000, 3000, 50
SESSIONS, CALLS_A_SESSION, SPAN_SECONDS = 400, 100, 90 * 86_400
MODEL, ROUNDS = "claude-opus-5-6", 5
BARE = "python -c pass"
COMMANDS = (BARE, "swarm statusline", "swarm status", "swarm log", "swarm report spend", "swarm report spend --by task")
REPORTS = ("swarm report gates", "swarm report waiting", "swarm report audit --format jsonl --days 90")


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat()


def _write_transcripts(home: Path) -> int:
    """As Claude Code writes them: two lines for a reply, and a longer one for the tool's result."""
    folder = home / ".claude/projects/shop"
    folder.mkdir(parents=True)
    result = json.dumps({"type": "user", "message": {"content": "a line of output\n" * 300}})
    for session in range(SESSIONS):
        with (folder / f"s{session}.jsonl").open("w") as file:
            for call in range(CALLS_A_SESSION):
                counts = {"input_tokens": 5, "cache_read_input_tokens": 1000 * call, "output_tokens": 300}
                message = {"id": f"{session}-{call}", "model": MODEL, "usage": counts, "content": ["word " * 200]}
                when = _stamp(time.time() - SPAN_SECONDS * session / SESSIONS - call)
                reply = {"type": "assistant", "sessionId": f"s{session}", "cwd": "/shop", "timestamp": when}
                line = json.dumps(reply | {"message": message})
                print(line, line, result, sep="\n", file=file)
    return sum(each.stat().st_size for each in folder.iterdir())


def _write_runs() -> None:
    redactor = Redactor.from_environment()
    for number in range(RUNS):
        directory = RunDirectory.new()
        directory.path.mkdir()
        directory.keep(Order("gates", "/shop", "0" * 40))
        journal = Journal(directory.path, redactor)
        journal.record("run.started", base="0" * 40, policy={})
        journal.record("candidate.proposed", tree=str(number))
        for gate in ("syntax", "lint", "types", "tests"):
            journal.record("gate.measured", gate=gate, answer="mechanical", status="measured", observations=[])
        directory.keep(Outcome({"verdict": "accepted", "bundle": ""}, [], 0))


def _fill(database: Database, home: Path) -> None:
    start, kinds = time.time() - SPAN_SECONDS, ["tool.asked", "tool.done"] * 49 + ["agent.waiting", "agent.stopped"]
    with database.transaction():
        for number in range(EVENTS):
            at, data = start + SPAN_SECONDS * number / EVENTS, {"tool": "Bash", "command": f"pytest -q -k {number}"}
            events.record(database, kinds[number % 100], data, actor=f"a{number // 200}", repository="/shop", at=at)
        tokens, step = usage.Tokens(9000, 100), SPAN_SECONDS / CALLS
        usage.add(
            database,
            (usage.Call(f"{n:07}", start + step * n, "codex", f"c{n // 100}", "m", tokens, 1) for n in range(CALLS)),
        )
        for number in range(AGENTS):
            transcript = str(home / f".claude/projects/shop/s{number}.jsonl")
            agents.seen(database, "claude", f"s{number}", "working", pid=os.getpid(), transcript=transcript)


def _call_ms(call: Callable[[], object], rounds: int = 25) -> float:
    times = []
    for _ in range(rounds):
        started = time.process_time()
        call()
        times.append((time.process_time() - started) * 1000)
    return median(times)


def _commands() -> list[float]:
    return [median(cpu_ms(command) for _ in range(ROUNDS)) for command in (*COMMANDS, *REPORTS)]


def measure(home: Path) -> str:
    config_directory().mkdir(parents=True)
    (config_directory() / "config.toml").write_text("[budget]\ndaily.stop = 1e6\nweekly.stop = 1e6\n")
    new = _commands()
    megabytes = _write_transcripts(home) / 1e6
    _write_runs()
    os.utime(state_directory() / "runs", (0, time.time() - 60))
    with open_database() as database:
        _fill(database, home)
        agent = agents.seen_since(database, 0)[0]
        calls = {
            f"First import of {megabytes:.0f} MB of transcripts": _call_ms(
                lambda: metering.count_all_spend(database), 1
            ),
            f"First index of {RUNS:,} runs": _call_ms(lambda: run_index.catch_up(database), 1),
            "Catching up the runs, with nothing new": _call_ms(lambda: run_index.catch_up(database)),
            "Looking at every transcript, with nothing new": _call_ms(lambda: metering.count_all_spend(database)),
            "A hook's look at its own transcript, with nothing new": _call_ms(
                lambda: metering.count_spend(database, agent)
            ),
            "A hook's budget check": _call_ms(lambda: budgets.check(database, agent.name)),
            f"A snapshot of {AGENTS} agents": _call_ms(lambda: fleet.snapshot(database)),
        }
    used = _commands()
    rows = [
        (f"`{command}`", f"{small:.0f}", f"{small / new[0]:.1f}x", f"{large:,.0f}", f"{large / used[0]:.1f}x")
        for command, small, large in zip((*COMMANDS, *REPORTS), new, used, strict=True)
    ]
    inside = [(name, f"{ms:,.2f}" if ms < 10 else f"{ms:,.0f}") for name, ms in calls.items()]
    header = ["Command", "New, ms", "Bare interpreters", "Much used, ms", "Bare interpreters"]
    return "\n\n".join([table(header, rows), table(["Within a process, much used", "ms"], inside)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        environment = cleared_environment(Path(scratch))
        os.environ.clear()
        os.environ.update(environment)
        click.echo(measure(Path(scratch)))
