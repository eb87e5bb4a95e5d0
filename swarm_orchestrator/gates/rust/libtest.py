"""Reading what Cargo and Rust's test programs print, which is JSON among whatever the tests write."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from swarm_orchestrator.gates.compiled.progress import Program, Progress
from swarm_orchestrator.gates.rust.workspace import message
from swarm_orchestrator.gates.suite.protocol import MALFORMED, Outcome

OUTCOMES: Mapping[str, Outcome] = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
EVENT = '{ "type": '
MARK = re.compile(r"swarm: (starts|exits) (.*)")
# Around each test program, which is "$@", with the options that the `case` chose for it.
STARTER = """\
program=$1
case "$1" in
%s
*) exit 0;;
esac
printf '\\nswarm: starts %%s\\n' "$program"
"$@"
printf '\\nswarm: exits %%s\\n' $?
"""


class Stream:
    def __init__(self, progress: Progress) -> None:
        self.artifacts: list[dict[str, Any]] = []
        self.errors: list[str] = []
        self.complete: set[str] = set()
        self.on_listed: Callable[[str, Mapping[str, Any]], None] = lambda program, test: None
        self.current = ""
        """The key of the program that is speaking."""
        self._progress = progress

    def read(self, line: str) -> None:
        program = self._progress.programs.get(self.current)
        before, found, rest = line.partition(EVENT)
        if mark := MARK.fullmatch(line):
            self._progress.note_news()
            self._marked(mark[1], mark[2], program)
        elif found and self._event(found + rest, program):
            self._progress.note_news()
            self._progress.write(before)
        elif (said := message(line)) and "reason" in said:
            with suppress(*MALFORMED):
                self._from_cargo(said)
        elif line:
            self._progress.write(f"{line}\n")
            if program:
                program.said.add(f"{line}\n".encode(errors="replace"))

    def _marked(self, what: str, value: str, program: Program | None) -> None:
        if what == "exits" and program:
            program.failed = value != "0"
        self.current = value if what == "starts" else ""
        if started := self._progress.programs.get(self.current):
            started.has_started = True

    def _from_cargo(self, said: Mapping[str, Any]) -> None:
        if said["reason"] == "compiler-artifact":
            self.artifacts.append(dict(said))
        elif said["reason"] == "compiler-message" and said["message"]["level"].startswith("error"):
            self.errors.append(str(said["message"].get("rendered") or ""))
            self._progress.write(self.errors[-1])

    def _event(self, text: str, program: Program | None) -> bool:
        try:
            event = json.loads(text)
            kind, what, name = event["type"], str(event["event"]), str(event.get("name"))
            seconds = float(event.get("exec_time", 0))
        except MALFORMED:
            return False
        if kind == "suite" and what in OUTCOMES:
            self.complete.add(self.current)
        elif kind == "test" and what == "discovered":
            self.on_listed(self.current, event)
        elif kind == "test" and program and what == "started":
            program.start(name)
        elif kind == "test" and program and what in OUTCOMES:
            detail = "\n".join(str(event[key]) for key in ("stdout", "message") if key in event)
            program.finish(name, OUTCOMES[what], seconds, detail)
            self._progress.write(f"test {name} ... {what}\n{detail}\n" if detail else f"test {name} ... {what}\n")
        return True
