"""Following a run's journal from outside, at the cost of its new lines alone."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from swarm_orchestrator.evidence.journal import chained_events
from swarm_verify import JOURNAL, MIB, Event, sha256

Value = TypeVar("Value")


class Fold(Generic[Value]):
    """For showing a run. No verdict rests on it, since a line that it has read is not checked again."""

    def __init__(self, directory: Path, start: Callable[[], Value], step: Callable[[Value, Event], Value]) -> None:
        self._directory, self._start, self._step, self._lock = directory, start, step, threading.Lock()
        self._rewind()

    def _rewind(self) -> None:
        self._value, self._count, self._size, self._last = self._start(), 0, 0, b""

    def now(self) -> Value:
        with self._lock:
            with suppress(FileNotFoundError), (self._directory / JOURNAL).open("rb") as file:
                file.seek(self._size - len(self._last))
                # A resumed run takes its closing line away.
                if file.read(len(self._last)) != self._last:
                    self._rewind()
                while self._read_on(file):
                    pass
                return self._value
            return self._start()

    def _read_on(self, file: BinaryIO) -> bool:
        file.seek(self._size)
        lines = list(takewhile(lambda line: line.endswith(b"\n"), file.readlines(MIB)))
        if lines:
            data, head = b"".join(lines), sha256(self._last[:-1]) if self._last else None
            self._value = reduce(self._step, chained_events(self._directory, data, self._count, head), self._value)
            self._count, self._size, self._last = self._count + len(lines), self._size + len(data), lines[-1]
        return bool(lines)
