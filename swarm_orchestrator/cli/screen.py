"""Lines on a terminal or in a pipe. What others wrote stays text."""

from collections.abc import Iterable
from typing import TextIO

from swarm_orchestrator.cli.output import reader_may_leave
from swarm_verify import printable


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.console = None
        if stream.isatty():
            from rich.console import Console

            self.console = Console(file=stream, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def show(self, lines: Iterable[tuple[str, str]]) -> None:
        encoding = self._stream.encoding
        for text, style in lines:
            safe = printable(text, keep="\t").encode(encoding, "backslashreplace").decode(encoding)
            with reader_may_leave(self._stream):
                if self.console:
                    self.console.print(safe, style=style.strip() or None)
                else:
                    print(safe, file=self._stream, flush=True)
