"""A run's append-only record, with secrets scrubbed before anything is hashed."""

import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

import swarm_verify
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.ledger import append_line, keep_only, whole_lines
from swarm_orchestrator.base.redaction import Redactor
from swarm_verify import Event as Event

RESERVED_FIELDS = frozenset({"seq", "prev", "type", "time"})


def read_events(directory: Path) -> tuple[list[Event], bytes]:
    """The events so far of a run that may be going or may have been killed, and the lines that hold them."""
    data = whole_lines(directory / swarm_verify.JOURNAL)
    return chained_events(directory, data) if data else [], data


def chained_events(directory: Path, lines: bytes, first: int = 0, head: str | None = None) -> list[Event]:
    try:
        return swarm_verify.read_journal(lines, first, head)[0]
    except swarm_verify.Invalid as error:
        raise SwarmError(f"The record in {directory} is damaged ({error}) Start the run again.") from None


class Journal:
    """Opening one that exists goes on with it. Listeners first hear its past, marked `replayed`."""

    def __init__(self, directory: Path, redactor: Redactor, listeners: Sequence[Callable[[Event], None]] = ()) -> None:
        self.directory = directory
        self.redactor = redactor
        self.path = directory / swarm_verify.JOURNAL
        self.blobs = directory / swarm_verify.BLOBS
        self._listeners = tuple(listeners)
        self._events, data = read_events(directory)
        self._head: str | None = None
        # Re-entrant, because listeners run under it to hear events in order, and may record in turn.
        self._lock = threading.RLock()
        self.blobs.mkdir(parents=True, exist_ok=True)
        lines = data.splitlines()
        if self._is_closed():
            del self._events[-1], lines[-1]
        keep_only(self.path, sum(len(line) + 1 for line in lines))
        for event in self._events:
            for listener in self._listeners:
                listener({**event, "replayed": True})
        if lines:
            self._head = swarm_verify.sha256(lines[-1])
        else:
            self.record(swarm_verify.OPENED, format=swarm_verify.FORMAT)

    @property
    def events(self) -> list[Event]:
        with self._lock:
            return list(self._events)

    def since(self, count: int) -> list[Event]:
        with self._lock:
            return self._events[count:]

    @property
    def head(self) -> str | None:
        """The digest of the last line."""
        return self._head

    def record(self, event_type: str, /, **fields: object) -> Event:
        if RESERVED_FIELDS & fields.keys():
            raise ValueError(f"{event_type} sets {sorted(RESERVED_FIELDS & fields.keys())}, which the journal owns")
        scrubbed = {name: self._scrubbed(value) for name, value in fields.items()}
        with self._lock:
            self._require_open()
            time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            line = swarm_verify.encode_line(len(self._events), self._head, event_type, time, scrubbed)
            try:
                event = swarm_verify.decode_line(line)
            except swarm_verify.Invalid as error:
                raise SwarmError(f"A {event_type} event cannot be recorded: {error} Split the change.") from None
            append_line(self.path, line)
            self._events.append(event)
            self._head = swarm_verify.sha256(line)
            for listener in self._listeners:
                listener(event)
        return event

    def blob(self, data: bytes) -> str:
        """Keep `data`, scrubbed, and return the digest by which events name it."""
        scrubbed = self.redactor.scrub_bytes(data)
        digest = swarm_verify.sha256(scrubbed)
        with self._lock:
            self._require_open()
            # A blob cut short under its own name would make every later bundle invalid.
            (self.directory / "blob.partial").write_bytes(scrubbed)
            (self.directory / "blob.partial").replace(self.blobs / digest)
        return digest

    def close(self) -> None:
        """Record the verdict as the last event. Closing again changes nothing."""
        with self._lock:
            if not self._is_closed():
                self.record(swarm_verify.CLOSED, verdict=swarm_verify.assess(self._events).verdict)

    def _is_closed(self) -> bool:
        return bool(self._events) and self._events[-1]["type"] == swarm_verify.CLOSED

    def _require_open(self) -> None:
        if self._is_closed():
            raise ValueError("The journal is closed")

    def _scrubbed(self, value: object) -> object:
        if isinstance(value, str):
            return self.redactor.scrub(value)
        if isinstance(value, list | tuple):
            return [self._scrubbed(item) for item in value]
        if isinstance(value, Mapping):
            return {self._scrubbed(key): self._scrubbed(item) for key, item in value.items()}
        return value
