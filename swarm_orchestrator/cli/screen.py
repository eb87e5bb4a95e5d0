"""Lines on a terminal or in a pipe. What others wrote stays text."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from swarm_verify import printable


@contextmanager
def reader_may_leave(stream: TextIO) -> Iterator[None]:
    """A closed pipe or terminal costs the rest of the output, and neither the work nor the exit code.

    So does a log of the progress that has no more room.
    """
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO) and stream is not sys.stderr:
            raise
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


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
