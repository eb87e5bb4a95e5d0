"""Bare `swarm` on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import click

from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.cli.terminal import Screen, watched
from swarm_orchestrator.operations.run import RunRequest, Subject
from swarm_orchestrator.operations.session import Session
from swarm_orchestrator.operations.staffing import require_staff
from swarm_orchestrator.operations.work import Options
from swarm_orchestrator.reports.result import Result, headline
from swarm_orchestrator.reports.summary import STYLES, cost_text, verdict_lines

HISTORY_LINES = 1000
HELP = """\
Type a task. Each one that passes the gates becomes a commit on one branch; your checkout is never touched.
  Ctrl-C          interrupt the worker, and steer it
  /revise TEXT    rework the last task
  /diff           what the branch holds
  /undo           take the last commit off it
  /log            the tasks so far, their verdicts and the cost
  /quit           or Ctrl-D"""
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


class Prompt:
    def __init__(self, session: Session, flags: dict[str, Any]) -> None:
        self._session, self._flags, self._screen = session, flags, Screen(sys.stdout)

    def loop(self) -> None:
        self._say(HELP, "dim")
        while (line := _typed("\nswarm> ")) not in (None, "/quit", "/exit"):
            try:
                self._obey(line or "")
            except SwarmError as error:
                self._say(str(error), "red")
        self._log()
        if self._session.branch:
            self._say(f"branch   {self._session.branch}\nnext     swarm apply {self._session.landed[-1].result.run}")

    def _obey(self, line: str) -> None:
        command, _, rest = line.partition(" ")
        match command:
            case "":
                return
            case "/help" | "?":
                self._say(HELP, "dim")
            case "/diff":
                diff = self._session.diff().decode(errors="replace") or "Nothing has landed yet."
                # Not splitlines, with which one added line could pass for several of any kind.
                lines = diff.replace("\r\n", "\n").removesuffix("\n").split("\n")
                self._screen.show((text, DIFF_STYLES.get(text[:1], "")) for text in lines)
            case "/undo":
                undone = self._session.undo()
                self._say(f"Undid `{undone.text[:60]}`. It is kept as refs/swarm/undone/{undone.result.run}.")
            case "/log" | "/cost":
                self._log()
            case "/revise":
                self._work(lambda request: self._session.revise(request, rest))
            case _ if command.count("/") == 1 and command.startswith("/"):
                raise UsageError(f"There is no {command}. /help lists the commands.")
            case _ if not rest and line.isascii():
                raise UsageError("One word is not much of a task. /help lists the commands.")
            case _:
                self._work(lambda request: self._session.run(request, line))

    def _work(self, start: Callable[[RunRequest], Result]) -> None:
        result = self._watch(start)
        while result.is_unfinished:
            self._say("\n".join(result.assessment.causes).replace(" Go on with `swarm resume`.", ""), "yellow")
            self._say("Say what to do differently, press Enter to go on, or type /drop.", "dim")
            if (message := _typed("steer> ", on_interrupt="/drop")) in (None, "/drop"):
                self._say(f"Dropped. Its edits are kept: swarm resume {result.run}")
                return
            result = self._watch(partial(self._session.steer, message=message or ""))
        self._screen.show(verdict_lines(result))
        landed = f"On {result.branch}." if result.branch else "Nothing landed; /revise can take it further."
        self._say(f"\n{landed} Run {result.run}. So far: {cost_text(self._session.spend)}", "dim")

    def _watch(self, start: Callable[[RunRequest], Result]) -> Result:
        with watched(dict(self._flags), is_streaming=True) as request:
            return start(request)

    def _log(self) -> None:
        for turn in self._session.turns:
            state = "undone" if turn.is_undone else headline(turn.result.assessment)
            self._say(f"{state:<18} {' '.join(turn.text.split())[:80]}", STYLES[turn.result.assessment.verdict])
        if self._session.turns:
            self._say(f"cost     {cost_text(self._session.spend)}")

    def _say(self, text: str, style: str = "") -> None:
        self._screen.show((line, style) for line in text.split("\n"))


def _typed(prompt: str, on_interrupt: str = "") -> str | None:
    """None at the end of input. A line that ends in a backslash goes on in the next."""
    try:
        text = input(prompt)
        while text.endswith("\\"):
            text = f"{text[:-1]}\n{input('...... ')}"
    except (EOFError, KeyboardInterrupt) as interruption:
        click.echo()
        return None if isinstance(interruption, EOFError) else on_interrupt
    return text.encode(errors="replace").decode().strip()


@contextmanager
def _history() -> Iterator[None]:
    try:
        import readline
    except ImportError:  # Some builds of Python leave it out.
        yield
        return
    path, scrub = private_directory(state_directory()) / "history", Redactor.from_environment().scrub
    # Without this, each line of a pasted task would start a run.
    readline.parse_and_bind("set enable-bracketed-paste on")
    with suppress(OSError):
        readline.read_history_file(path)
    yield
    for index in range(readline.get_current_history_length()):
        readline.replace_history_item(index, scrub(readline.get_history_item(index + 1) or ""))
    readline.set_history_length(HISTORY_LINES)
    readline.write_history_file(path)


def hold_session(flags: dict[str, Any], options: Options) -> int:
    if flags["bundle"] or flags["oracle"]:
        raise UsageError('--bundle and --oracle belong to one task. Give it: swarm "..."')
    with watched(dict(flags), narrated=False) as request:
        subject = Subject.of(request)
    require_staff(subject.settings)
    with _history():
        Prompt(Session(subject, options), flags).loop()
    return 0
