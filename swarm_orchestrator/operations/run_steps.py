"""What a run's workers were told, said and did, step by step, for replay. It reads, and may do so while they work."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from swarm_orchestrator.base.ledger import whole_lines
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.controller.notes import conversation_file
from swarm_orchestrator.evidence.fold import Fold
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_verify import Event

MAX_CHARACTERS = 20_000
FOLLOWED_RUNS = 2


@dataclass(frozen=True)
class Step:
    worker: str
    kind: Literal["prompt", "steering", "speech", "call", "ending"]
    text: str
    """For a call, its arguments as JSON. Of an agent CLI's call, only the command or path is known."""
    tool: str | None = None
    result: str | None = None
    """None while the call runs, and for an agent CLI."""
    is_error: bool = False


@dataclass
class _Calls:
    """What the journal says of the workers' calls."""

    current: dict[str, tuple[str, int]] = field(default_factory=dict)
    """Each task's worker and round."""
    rounds: dict[str, dict[int, list[Step]]] = field(default_factory=dict)

    def take(self, event: Event) -> "_Calls":
        if event["type"] == "attempt.started":
            self.current[event["task"]] = event["worker"], event["attempt"]
        is_call = event["type"] == "tool.called" or (event["type"] == "agent.reported" and event["kind"] == "tool")
        if is_call or event["type"] in ("attempt.started", "worker.prompted", "agent.started"):
            worker, round = self.current.get(event["task"], (event["task"], 1))
            steps = self.rounds.setdefault(worker, {}).setdefault(round, [])
            if is_call:
                failed = event.get("outcome", "ok") != "ok"
                steps.append(Step(worker, "call", event["target"], event["tool"], is_error=failed))
        return self


@lru_cache(FOLLOWED_RUNS)
def _calls(directory: Path) -> Fold[_Calls]:
    return Fold(directory, _Calls, _Calls.take)


def workers(name: str) -> list[str]:
    return list(_calls(RunDirectory.named(name).path).now().rounds)


def steps(name: str, only: str | None = None) -> dict[str, list[Step]]:
    """By worker, or for `only` that one. After `swarm runs gc`, only the calls that the journal names are left."""
    directory, scrub = RunDirectory.named(name), Redactor.from_environment().scrub

    def shown(text: str) -> str:
        text = scrub(text)
        return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n[cut short]"

    found = {}
    # A copy, since another request may read on meanwhile.
    for worker, rounds in _calls(directory.path).now().rounds.copy().items():
        if only in (None, worker):
            path = conversation_file(directory.private, worker)
            own = _from_conversation(worker, path, rounds) if path.exists() else [*_in_order(rounds)]
            found[worker] = [replace(it, text=shown(it.text), result=it.result and shown(it.result)) for it in own]
    return found


def _in_order(rounds: dict[int, list[Step]]) -> Iterator[Step]:
    for round in sorted(rounds):
        yield from rounds[round]


def _from_conversation(worker: str, path: Path, journalled: dict[int, list[Step]]) -> list[Step]:
    entries: list[dict[str, Any]] = [json.loads(line) for line in whole_lines(path).splitlines()]
    is_an_agent = not any(each["kind"] == "reply" for each in entries)
    steps: list[Step] = []
    unanswered: list[int] = []
    for entry in entries:
        match entry["kind"]:
            case "anew":
                steps, unanswered = [], []
            case "steer":
                steps.append(Step(worker, "steering", entry["text"]))
            case "told" | "addendum" if not entry.get("is_steering"):
                steps.append(Step(worker, "prompt", entry["text"]))
                steps += journalled.get(entry.get("round") or 0, []) if is_an_agent else []
            case "reply":
                said = entry["message"]
                steps += [Step(worker, "speech", said["text"])] if said["text"].strip() else []
                unanswered = [len(steps) + index for index in range(len(said["calls"]))]
                steps += [Step(worker, "call", call["arguments"], call["name"]) for call in said["calls"]]
            case "result" if unanswered:
                index, result = unanswered.pop(0), entry["result"]
                steps[index] = replace(steps[index], result=result["text"], is_error=result["is_error"])
            case "ending":
                ending = entry["ending"]
                steps.append(Step(worker, "ending", ending["summary"], is_error=ending["status"] != "done"))
    return steps
