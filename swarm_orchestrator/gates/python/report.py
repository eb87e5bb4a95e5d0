"""Reading what the probe sends. It shares a process with the project's code, so every line is checked."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from swarm_orchestrator.gates.measurement import Bond
from swarm_orchestrator.gates.suite.protocol import MALFORMED, Case, SuiteRun, TrialResult, how_it_ended
from swarm_orchestrator.system.process import Completed

CASE = TypeAdapter(Case)


class Report:
    def __init__(self, planted_name: str | None, repeats: bool, patience: Callable[[str], float]) -> None:
        self._planted_name, self._repeats, self._patience = planted_name, repeats, patience
        self._collected: dict[str, None] = {}
        self._running: dict[str, None] = {}
        self._cases: dict[str, Case] = {}
        self._bonds: list[tuple[str, bool, bool]] = []
        self._forged: list[str] = []
        self.trials: dict[int, TrialResult] = {}
        self._foreign: list[str] = []
        self._tampered: list[str] = []
        self._ready = self._finished = self._garbled = False
        self._last_news = time.monotonic()

    def read(self, line: bytes) -> None:
        self._last_news = time.monotonic()
        try:
            self._take(**json.loads(line))
        except MALFORMED:
            self._garbled = True

    def is_stalled(self) -> bool:
        # Once the results are in, a thread that keeps the interpreter from exiting is not worth waiting for.
        allowed = 2 if self._finished else max(map(self._patience, self._running or [""]))
        return time.monotonic() - self._last_news > allowed

    def _is_planted(self, id: str) -> bool:
        return self._planted_name is not None and self._planted_name in id

    def _take(self, event: str, **fields: Any) -> None:
        match event:
            case "collected":
                self._collected[str(fields["id"])] = None
            case "ready":
                self._ready = True
            case "uncollected":
                self._add({**fields, "id": fields["path"], "path": fields["path"].split("::")[0], "is_file": True})
            case "started":
                self._running[str(fields["id"])] = None
            case "result":
                self._result(fields)
            case "round":
                self._fail_running("The test ended the process that ran it.")
            case "trial":
                self.trials[int(fields["number"])] = TrialResult(fields["outcome"], fields.get("witness"))
            case "process":
                self._foreign += map(str, fields.get("foreign", ()))
                self._tampered += map(str, fields.get("tampered", ()))
            case "finished":
                self._finished = True

    def _result(self, fields: dict[str, Any]) -> None:
        id, passed = fields["id"], fields["outcome"] == "passed"
        was_running = self._running.pop(id, True) is None
        if self._is_planted(id):
            self._bonds.append((id, bool(fields.get("planted_ran")), fields["outcome"] == "failed"))
            return
        unexpected = not was_running or id not in self._collected or (id in self._cases and not self._repeats)
        if passed and (fields.get("raised") or unexpected):
            self._forged.append(id)
        self._add(fields)

    def _add(self, fields: dict[str, Any]) -> None:
        case = CASE.validate_python({**fields, "outcomes": [fields["outcome"]]})
        earlier = self._cases.get(case.id)
        if earlier and not self._repeats and earlier.outcome != case.outcome == "failed":
            self._forged.append(case.id)
        self._cases[case.id] = replace(earlier, outcomes=earlier.outcomes + case.outcomes) if earlier else case

    def _fail_running(self, detail: str, hung: bool = False) -> None:
        for id in self._running:
            if not self._is_planted(id):
                failure = {"outcome": "failed", "detail": detail, "ended_the_run": True, "hung": hung}
                self._add({"id": id, "path": id.partition("::")[0], **failure})
        self._running.clear()

    def close(self, completed: Completed) -> SuiteRun:
        ending = how_it_ended(completed)
        blamed_a_test = any(not self._is_planted(id) for id in self._running) and completed.ending != "timeout"
        if blamed_a_test:
            self._fail_running(f"The test never finished: {ending}.", hung=completed.ending != "exited")
        unfinished = tuple(id for id in self._collected if id not in self._cases and not self._is_planted(id))
        problem = None
        if self._garbled:
            problem = "something else wrote to the channel that carries its results"
        elif not self._ready:
            problem = f"{ending} before any test was collected"
        elif not blamed_a_test and (unfinished or not self._finished):
            problem = f"{ending} with {len(unfinished)} collected test(s) not run" if unfinished else f"{ending} early"
        elif not blamed_a_test and any(map(self._is_planted, self._collected)) and not self._bonds:
            problem = "it never ran a test that was planted in it"
        return SuiteRun(
            self._cases,
            completed.output,
            completed.seconds,
            problem,
            unfinished,
            self._bond(),
            tuple(dict.fromkeys(self._forged)),
            tuple(sorted(set(self._tampered))),
            tuple(sorted(set(self._foreign))),
            hides_failure=completed.exit_code == 0 and any(failed for *_, failed in self._bonds),
        )

    def _bond(self) -> Bond | None:
        if not any(map(self._is_planted, self._collected)):
            return None
        ran = [(id, failed) for id, did_run, failed in self._bonds if did_run]
        escaped = [id.partition("::")[0] for id, failed in ran if not failed]
        return Bond("a planted failing test", bool(ran), bool(ran) and not escaped, escaped[0] if escaped else None)
