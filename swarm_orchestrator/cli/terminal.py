"""Showing a run: live on a terminal, plain lines anywhere else."""

import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.cli.output import print_json
from swarm_orchestrator.cli.screen import Screen as Screen
from swarm_orchestrator.operations.run import RunRequest
from swarm_orchestrator.operations.run_directory import Outcome
from swarm_orchestrator.reports.progress import Narrator
from swarm_orchestrator.reports.result import Result, result_document
from swarm_orchestrator.reports.summary import summary_lines
from swarm_verify import Event, printable

POLL_S = 0.1
SPEECH_WIDTH = 72
NO_ANSWER = "The user leaves this to you. Choose, and say what you chose in the task's prompt."
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Speech:
    """A worker's words as they arrive, a line at a time so that the spinner below them stays whole."""

    def __init__(self, screen: Screen) -> None:
        self._screen, self._pending = screen, ""

    def add(self, text: str) -> None:
        *lines, self._pending = (self._pending + text).split("\n")
        if len(self._pending) > SPEECH_WIDTH and " " in self._pending:
            line, _, self._pending = self._pending.rpartition(" ")
            lines.append(line)
        self._screen.show((f"  {line}", "") for line in lines)

    def flush(self) -> None:
        if self._pending:
            self.add("\n")


@contextmanager
def watched(
    flags: dict[str, Any], narrated: bool = True, live: bool = True, is_streaming: bool = False
) -> Iterator[RunRequest]:
    """The request that `flags` make, with its progress shown and Ctrl-C wired to stop it in good order."""
    screen, narrator, cancellation = Screen(sys.stderr), Narrator(), Cancellation()
    with ExitStack() as resources:
        console = screen.console if narrated and live else None
        spinner = resources.enter_context(console.status(narrator.activity)) if console else None

        speech = Speech(screen)

        def on_event(event: Event) -> None:
            speech.flush()
            screen.show(narrator.lines(event))
            if spinner and not event.get("replayed"):
                from rich.text import Text

                lines = [(narrator.activity, ""), *narrator.graph()]
                spinner.update(Text("\n").join(Text(printable(text), style) for text, style in lines))

        @contextmanager
        def terminal(text: str) -> Iterator[Callable[[float], str | None]]:
            with ExitStack() as asking:
                if spinner:
                    spinner.stop()
                    asking.callback(spinner.start)
                _show_question(text)
                yield _typed_line

        for number in STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN or number == signal.SIGINT:
                resources.callback(signal.signal, number, signal.signal(number, lambda *_: cancellation.cancel()))
        workspace, base = flags.pop("workspace", Path()), flags.pop("base", "HEAD")
        may_wait, is_attended = not flags.pop("yes", False), sys.stdin.isatty() and sys.stderr.isatty()
        try:
            yield RunRequest(
                workspace,
                base,
                flags.pop("bundle"),
                flags,
                [on_event] * narrated,
                cancellation,
                on_text=speech.add if is_streaming else None,
                terminal=terminal if is_attended else None,
                may_wait=may_wait,
            )
        except SwarmError:
            # The terminal sends Ctrl-C to git as well, whose failure is then no news.
            if cancellation.cancelled:
                raise Cancelled from None
            raise


def _show_question(text: str) -> None:
    Screen(sys.stderr).show([("", ""), *((line, "bold") for line in text.splitlines())])
    print("> ", end="", file=sys.stderr, flush=True)


def _typed_line(seconds: float) -> str | None:
    """Ctrl-C only sets a flag here, so a plain read would wait for ever."""
    if not select.select([sys.stdin], [], [], seconds)[0]:
        return None
    line = sys.stdin.buffer.readline()
    time.sleep(seconds * (not line))  # At the end of input, which would otherwise be read in a busy loop.
    return line.decode(errors="replace").strip()


def question(text: str, cancellation: Cancellation) -> str:
    _show_question(text)
    while (line := _typed_line(POLL_S)) is None:
        cancellation.check()
    return line or NO_ANSWER


def show_outcome(outcome: Outcome, as_json: bool) -> int:
    if as_json:
        print_json(outcome.document)
    else:
        Screen(sys.stdout).show(outcome.lines)
    return outcome.exit_code


def show_result(result: Result, as_json: bool) -> int:
    return show_outcome(Outcome(result_document(result), list(summary_lines(result)), result.exit_code), as_json)
