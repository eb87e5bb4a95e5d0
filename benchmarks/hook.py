"""What the hook adds to each tool call of an agent, against a bare interpreter's start."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.tables import table, targets
from benchmarks.timing import BenchmarkError, cleared_environment

MOST, STORED = 5, 1_000_000
BARE = "`python -c pass`"
COMMAND = "cd tests && python -m pytest -q test_prices.py 2>&1 | tail -20"
RULES = '[[custom]]\ndecision = "ask"\ncommand = "make deploy"\n'
FILL = f"""\
from swarm_orchestrator.board import events
from swarm_orchestrator.store.database import open_database
with open_database() as database, database.transaction():
    for number in range({STORED}):
        facts = {{"tool": "Bash", "command": {COMMAND!r}, "decision": "allow"}}
        events.record(database, "tool.asked", facts, actor=f"claude-{{number // 1000}}", repository="/shop")
"""
METHOD = """\
Medians over rounds in which the commands take turns, from the start of the process to its end. The bare interpreter is
Swarm's own. The hook allows and records a three-part shell command."""


@dataclass(frozen=True)
class Measured:
    seconds: Mapping[str, Sequence[float]]
    cpu_seconds: Mapping[str, Sequence[float]]


def measure(swarm: Path, repeat: int) -> Measured:
    python = swarm.with_name("python")
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        scratch = Path(name)
        new, full, configured = (cleared_environment(scratch / each) for each in ("new", "full", "configured"))
        subprocess.run(["git", "init", "--quiet", scratch / "shop"], env=new, check=True)
        subprocess.run([python, "-c", FILL], env=full, check=True)
        configured["XDG_STATE_HOME"] = f"{full['HOME']}/.local/state"
        (settings := scratch / "configured/.config/swarm").mkdir(parents=True)
        (settings / "rules.toml").write_text(RULES)
        (settings / "config.toml").write_text("budget.daily = { stop = 50 }\n")
        call = {"session_id": "timed", "cwd": f"{scratch}/shop", "hook_event_name": "PreToolUse", "tool_name": "Bash"}
        (scratch / "call").write_text(json.dumps(call | {"tool_input": {"command": COMMAND}}))

        def run(command: Sequence[str | Path], environment: Mapping[str, str]) -> tuple[float, float]:
            with (scratch / "call").open() as stdin:
                started = time.perf_counter()
                process = subprocess.Popen(
                    command, env=environment, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
                )
                _, status, used = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - started
            said = process.communicate()[0].strip()
            if status or said not in (b"", b"{}"):
                raise BenchmarkError(f"{command[0]} failed: {said!r}")
            return seconds, used.ru_utime + used.ru_stime

        hook: list[str | Path] = [swarm, "hook", "claude"]
        cases: dict[str, tuple[list[str | Path], dict[str, str]]] = {
            BARE: ([python, "-c", "pass"], new),
            "The hook, with a new database": (hook, new),
            f"The hook, with {STORED:,} events": (hook, full),
            "The same, with a rules file and a budget": (hook, configured),
        }
        rounds = [{label: run(*case) for label, case in cases.items()} for _ in range(repeat + 1)][1:]
    return Measured(*({label: [each[label][kind] for each in rounds] for label in cases} for kind in (0, 1)))


def report(results: Sequence[Measured]) -> str:
    (result,) = results
    wall, cpu = ({label: median(each) for label, each in kind.items()} for kind in (result.seconds, result.cpu_seconds))
    ratios = {label: each / wall[BARE] for label, each in wall.items()}
    rows = [
        (each, f"{wall[each] * 1000:.0f}", f"{ratios[each]:.1f}x", f"{cpu[each] / cpu[BARE]:.1f}x") for each in wall
    ]
    worst = max(ratios.values())
    verdict = ("Slowest hook / bare interpreter", f"at most {MOST}x", f"{worst:.2f}x", worst <= MOST)
    return "\n\n".join([table(["Command", "ms", "Bare interpreters", "In CPU time"], rows), METHOD, targets([verdict])])
