"""What a run needs in order to go on and a bundle leaves out: the words of its plans, checks and workers."""

import base64
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.ledger import Ledger
from swarm_orchestrator.controller.plan import Plan
from swarm_orchestrator.gates.oracle.definition import Oracle, OwnFile
from swarm_orchestrator.workers.protocol import Ending

OUTPUTS, INPUT_FILE = "outputs", "input.diff"


@dataclass(frozen=True)
class Round:
    task: str
    ending: Ending
    work: str | None
    """The name of the patch file that holds the worker's change after it."""


def conversation_file(directory: Path, worker: str) -> Path:
    return directory / "conversations" / f"{worker}.jsonl"


class Notes:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._ledger = Ledger(directory / "notes.jsonl")
        self.plans: dict[int, Plan] = {}
        self.oracles: dict[str, Oracle] = {}
        self.rounds: dict[str, Round] = {}
        self.outputs: dict[str, str] = {}
        """A step's under its id, and each role's on the way there under `ID.ROLE-NUMBER`."""
        self.input_file = directory / INPUT_FILE
        for entry in self._ledger.entries:
            self._take(entry)

    def conversation_file(self, worker: str) -> Path:
        return conversation_file(self._directory, worker)

    def output_file(self, name: str) -> Path:
        return self._directory.parent / OUTPUTS / f"{name}.md"

    def keep_output(self, name: str, text: str) -> None:
        if self.outputs.get(name) != text:
            self.output_file(name).parent.mkdir(exist_ok=True)
            self.output_file(name).write_bytes(f"{text.strip()}\n".encode(errors="replace"))
            self._add(kind="output", name=name, text=text)

    def keep_plan(self, revision: int, plan: Plan) -> None:
        self._add(kind="plan", revision=revision, plan=asdict(plan))

    def keep_oracle(self, oracle: Oracle) -> None:
        def encoded(files: Any) -> dict[str, tuple[str, bool]]:
            return {path: (base64.b64encode(each.content).decode(), each.is_executable) for path, each in files.items()}

        self._add(kind="oracle", oracle=vars(oracle) | {side: encoded(getattr(oracle, side)) for side in _SIDES})

    def keep_round(self, name: str, round: Round) -> None:
        self._add(kind="round", name=name, round=asdict(round))

    def summary(self, rounds: tuple[str, ...]) -> str:
        return "\n\n".join(dict.fromkeys(filter(None, (self.rounds[name].ending.summary.strip() for name in rounds))))

    def rounds_of(self, task: str) -> list[Round]:
        return [round for round in list(self.rounds.values()) if round.task == task]

    def _add(self, **entry: Any) -> None:
        self._take(self._ledger.add(**entry))

    def _take(self, entry: dict[str, Any]) -> None:
        match entry["kind"]:
            case "plan":
                self.plans[entry["revision"]] = Plan.from_stored(entry["plan"])
            case "oracle":
                stored = entry["oracle"]
                files = {
                    side: {path: OwnFile(base64.b64decode(text), runs) for path, (text, runs) in stored[side].items()}
                    for side in _SIDES
                }
                self.oracles[stored["name"]] = Oracle(**stored | files)
            case "output":
                self.outputs[entry["name"]] = entry["text"]
            case "round":
                stored = entry["round"]
                self.rounds[entry["name"]] = Round(stored["task"], Ending(**stored["ending"]), stored["work"])


_SIDES = ("inside", "outside")
