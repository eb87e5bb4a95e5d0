"""What the new lines of a run's journal add to the index: events for the feed, model calls and gate outcomes."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from swarm_orchestrator.board import usage
from swarm_orchestrator.board.runs import GateOutcome, Run
from swarm_orchestrator.board.transcripts.formats import BAD_RECORD
from swarm_orchestrator.store.database import storable
from swarm_verify import CLOSED, SEVERITY, Event, classify_test, sha256

STEPS = {
    "planning.started": "planning",
    "attempt.started": "attempt {attempt} of {of}",
    "step.started": "started",
    "step.finished": "{status}",
    "review.started": "in review",
    "candidate.proposed": "at the gates",
    "candidate.assessed": "judged: {verdict}",
    "repair.created": "repair {repair}, for a {cause}",
    "task.steered": "steered",
    "task.landed": "landed",
    "task.ended": "{status}: {message}",
    "branch.created": "delivered {branch}",
    "run.halted": "halted: {message}",
}
MAX_STEP = 300


class Reading:
    """Reads on from where `run` stopped. It touches no database, so that nobody waits for it."""

    def __init__(self, run: Run, journal: Path) -> None:
        self.run = run
        self.news: list[tuple[str, float, dict[str, Any]]] = []
        self.calls: list[tuple[usage.Call, str | None]] = []
        """Each with the task of the plan that it was for."""
        self.gates: list[GateOutcome] = []
        self._memory: dict[str, Any] = json.loads(run.memory)
        offset, latest = run.read_to, None
        with suppress(FileNotFoundError, NotADirectoryError), journal.open("rb") as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                with suppress(*BAD_RECORD):
                    event = json.loads(line)
                    # A resumed run takes its closing line away.
                    if event["type"] == CLOSED:
                        break
                    latest = datetime.fromisoformat(event["time"]).timestamp()
                    self._take(event, latest)
                offset += len(line)
        if offset != run.read_to:
            self._set(read_to=offset, memory=json.dumps(self._memory), last_active=latest or run.last_active)

    def _set(self, **fields: Any) -> None:
        self.run = self.run._replace(**fields)

    def _take(self, event: Event, at: float) -> None:
        memory, task = self._memory, event.get("task")
        match event["type"]:
            case "run.started" | "run.resumed":
                is_resumed = event["type"] == "run.resumed"
                self._set(started=self.run.started if is_resumed else at, cause=None, step=None, is_judging=False)
                memory.setdefault("policy", sha256(json.dumps([event.get("base"), event.get("policy")]).encode()))
                self.news.append(("run.started", at, {"mode": self.run.mode, "resumed": is_resumed}))
            case "model.asked":
                name = str(event["model"])
                memory[f"model {task}"] = name if name.startswith("local:") else name.partition(":")[2] or name
                self._set(model=storable(memory[f"model {task}"]))
            case "model.answered":
                self._count(event, at, memory.get(f"model {task}", "unknown"))
            case "agent.reported" if event["kind"] == "usage":
                self._count(event, at, event["model"])
            case "oracle.fixed":
                memory[f"oracle {event['gate']}"] = sha256(json.dumps(event["oracle"]).encode())
            case "integration.started":
                memory["onto"] = event["onto"]
            case "candidate.proposed":
                memory["tree"] = event["tree"]
                self._set(is_judging=True)
            case "candidate.judged":
                self._set(is_judging=False)
            case "gate.measured" if event["status"] != "not-applicable":
                self.gates.append(self._gate_outcome(event, at))
            case "branch.created":
                self._set(branch=storable(event["branch"]), tip=event["commit"])
            case "run.halted" | "run.stopped" | "worker.ended" if event["cause"]:
                self._set(cause=event["cause"])
        is_a_formality = event["type"] == "planning.started" and self.run.mode == "task"
        if (words := STEPS.get(event["type"])) and not is_a_formality:
            text = (f"{task}: " * bool(task and self.run.mode != "task") + words.format_map(event))[:MAX_STEP]
            self._set(step=storable(text))
            self.news.append(("run.progress", at, {"step": event["type"], "task": task, "text": self.run.step}))

    def _count(self, event: Event, at: float, model: str) -> None:
        tokens = usage.Tokens._make(int(event[f"{name}_tokens"]) for name in usage.Tokens._fields)
        run, cost = self.run, event["cost_micros"]
        call = usage.Call(
            f"{run.id} {event['seq']}", at, usage.RUN, run.id, storable(model), tokens, cost, run.repository
        )
        self.calls.append((call, event.get("task")))
        self._set(model=call.model)

    def _gate_outcome(self, event: Event, at: float) -> GateOutcome:
        tests, name = event.get("tests", ()), event["gate"]
        kinds = [each["kind"] for each in event["observations"]]
        kinds += [classify_test(test["base"], test["head"]) for test in tests]
        failed = "refuse" in map(SEVERITY.get, kinds) or "failed" in (event.get("oracle") or {}).get("head", ())
        outcome = event["status"] if event["status"] != "measured" else "failed" if failed else "passed"
        flaky = [
            test["id"] for test in tests if any({"passed", "failed"} <= {*test[side]} for side in ("base", "head"))
        ]
        given = [self._memory.get(key) for key in ("policy", "onto", "tree", f"oracle {name}")]
        # What a worker declared sways the policy gates.
        subject = None if event["answer"] == "policy" else sha256(json.dumps(given).encode())[:16]
        seconds = event["milliseconds"] / 1000 if "milliseconds" in event else None
        place = (self.run.id, event["seq"], at, self.run.repository, storable(name))
        return GateOutcome(*place, subject, outcome, seconds, json.dumps(flaky) if flaky else None)
