"""Reading what a runner sends and what its processes note. They hold the project's code, so every line is checked."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from swarm_orchestrator.gates.reported.runner import Place, Request, Results, Row
from swarm_orchestrator.gates.suite.protocol import MALFORMED, how_it_ended
from swarm_orchestrator.system.process import Completed

ROW = TypeAdapter(Row)
LINGER_S = 1
NO_MAP = "it runs in a rewritten form that has no source map"


class Report:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._rows: list[Row] = []
        self._broken: dict[str, str] = {}
        self._cut: dict[str, str] = {}
        self._running: dict[str, None] = {}
        self._raised: dict[str, bool] = {}
        self._covered: defaultdict[str, set[Place]] = defaultdict(set)
        self._spawning: set[str] = set()
        self._tampered: set[str] = set()
        self._foreign: set[str] = set()
        self.is_finished = self._is_garbled = False
        self._blind: dict[str, str] = {}
        self._last_news = time.monotonic()

    def read_result(self, line: bytes) -> None:
        self._is_garbled |= not self._read(line, self._take_result)

    def read_note(self, line: bytes) -> None:
        self._read(line, self._take_note)

    def _read(self, line: bytes, take: Callable[..., None]) -> bool:
        self._last_news = time.monotonic()
        try:
            take(**json.loads(line))
        except MALFORMED:
            return False
        return True

    def _take_result(self, event: str, **fields: Any) -> None:
        match event:
            case "result":
                self._rows.append(ROW.validate_python(fields))
            case "broken":
                self._broken.setdefault(str(fields["file"]), str(fields["detail"]))
            case "cut":
                self._cut[str(fields["file"])] = str(fields["detail"])
            case "finished":
                self.is_finished = True

    def _take_note(self, event: str, **fields: Any) -> None:
        match event:
            case "started":
                self._running[str(fields["id"])] = None
            case "ended":
                self._running.pop(fields["id"], None)
                self._raised[fields["id"]] = bool(fields["raised"])
            case "reached" | "child":
                for scope in fields.get("ids", self._running) or [""]:
                    self._covered[str(scope)].update(self._request.watch[slot] for slot in fields["reached"])
            case "spawned":
                self._spawning.update(fields["ids"] or ["."])
            case "tampered":
                self._tampered.update(map(str, fields["names"]))
            case "foreign":
                self._foreign.add(str(fields["file"]))
            case "blind":
                self._blind[str(fields["file"])] = NO_MAP

    def is_stalled(self) -> bool:
        # Once the results are in, a handle that keeps Node from exiting is not worth waiting for.
        allowed = LINGER_S if self.is_finished else max(map(self._request.patience, self._running or [""]))
        return time.monotonic() - self._last_news > allowed

    def close(self, completed: Completed, is_built: bool) -> Results:
        """`is_built` if the tests may run the source in a form that no map leads back from."""
        ending = how_it_ended(completed)
        stopped = self._stopped_tests(completed, ending)
        files = {row.file for row in stopped}
        problem = None
        if self._is_garbled:
            problem = "something else wrote to the channel that carries its results"
        elif not self.is_finished and not stopped:
            problem = f"{ending} before it had reported on every test"
        unseen = is_built or "." in self._spawning
        rows = [replace(row, starts_processes=unseen or row.id in self._spawning) for row in [*self._rows, *stopped]]
        failed = {row.id for row in rows if row.outcome != "passed"}
        return Results(
            replace(completed, ending="exited") if self.is_finished else completed,
            rows,
            self._broken | {file: detail for file, detail in self._cut.items() if file not in files},
            self._by_scope({row.id for row in rows}),
            self._covered.get("", ()),
            problem,
            unfinished=(".",) if stopped and (self._cut or not self.is_finished) else (),
            forged=tuple(dict.fromkeys(row.id for row in rows if self._raised.get(row.id) and row.id not in failed)),
            tampered=tuple(sorted(self._tampered)),
            foreign=tuple(sorted(self._foreign)),
            unwatched=self._blind,
        )

    def _stopped_tests(self, completed: Completed, ending: str) -> list[Row]:
        """Those that started and were never heard of again."""
        reported = {row.id for row in self._rows}
        places = [id.partition("::")[::2] for id in self._running if id not in reported]
        hung = not self.is_finished and completed.ending != "exited"
        return [
            Row(file, name, "failed", 0, self._cut.get(file, f"The test never finished: {ending}."), None, hung, True)
            for file, name in places
            if completed.ending != "timeout" and (file in self._cut or not self.is_finished)
        ]

    def _by_scope(self, ids: set[str]) -> dict[str, set[Place]]:
        """An older runner does not give its hooks a test's full name. Its file then answers for what it ran."""
        scopes = defaultdict(set)
        for id, places in self._covered.items():
            scopes[id if id in ids else id.partition("::")[0]].update(places)
        return scopes
