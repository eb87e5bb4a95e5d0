"""Reads each transcript from where the last reading stopped. Reading anything twice changes no total."""

import json
import os
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from swarm_orchestrator.board import usage
from swarm_orchestrator.board.rates import Rates, cost_micros
from swarm_orchestrator.board.transcripts.formats import BAD_RECORD, FORMATS, Compacted, Format, Record, Seen
from swarm_orchestrator.store.database import Database, Schema, storable

SCHEMA = Schema(
    "transcripts",
    (
        (
            """CREATE TABLE transcripts (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, read_to INTEGER NOT NULL,
               checksum INTEGER NOT NULL, memory TEXT NOT NULL) WITHOUT ROWID""",
        ),
    ),
)
CHECKED_BYTES, BUFFER_BYTES = 1024, 1 << 20
# Hooks wait for the write lock, so no transaction holds more calls than this.
BATCH = 2000
MAX_NAME, MAX_PATH = 200, 4096


class Importer(NamedTuple):
    database: Database
    rates: Rates
    repository_of: Callable[[str], str | None]
    """From the directory that an agent worked in."""
    task_of: Callable[[str, str, float], int | None]
    """From a program, a session and a time."""

    def read_session(self, program: str, session: str, transcript: str) -> None:
        """One session's transcript, and those of its subagents."""
        if form := FORMATS.get(program):
            self._read_changed(program, [transcript, *_files(form.helpers(transcript, session), form)])

    def read_all(self) -> None:
        for program, form in FORMATS.items():
            self._read_changed(program, [path for root in form.directories() for path in _files(str(root), form)])

    def _read_changed(self, program: str, paths: Iterable[str]) -> None:
        connection, changed = self.database.using(SCHEMA), []
        for path in paths:
            with suppress(OSError, ValueError):
                status = os.stat(path)  # noqa: PTH116 - there are thousands, and a Path costs more than the call.
                stamp = f"{status.st_size} {status.st_mtime_ns}"
                query = "SELECT 1 FROM transcripts WHERE path = ? AND stamp = ?"
                if (
                    stat.S_ISREG(status.st_mode)
                    and not connection.execute(query, (os.fsencode(path), stamp)).fetchone()
                ):
                    changed.append((status.st_mtime_ns, path, stamp))
        # Oldest first, so that a call belongs to the session that made it and not to a fork.
        for _, path, stamp in sorted(changed):
            with suppress(OSError), Path(path).open("rb", BUFFER_BYTES) as file:
                self._read(program, path, stamp, file)

    def _read(self, program: str, path: str, stamp: str, file: BinaryIO) -> None:
        connection, form, key = self.database.using(SCHEMA), FORMATS[program], os.fsencode(path)
        known = connection.execute("SELECT * FROM transcripts WHERE path = ?", (key,)).fetchone()
        is_continued = known and known["checksum"] == _checksum(file, known["read_to"])
        offset, memory = (known["read_to"], json.loads(known["memory"])) if is_continued else (0, {})
        file.seek(offset)
        calls: dict[str, Seen] = {}
        latest: dict[tuple[str, type], Seen | Compacted] = {}
        for line in [file.read()] if path.endswith(".json") else file:
            # A last line without its end may be whole, or still being written. It is read now and again next time.
            offset += len(line) if line.endswith(b"\n") and not path.endswith(".json") else 0
            for each in _parsed(line, form, memory, path):
                if isinstance(each, Seen):
                    calls[each.id] = max(each, calls.get(each.id, each), key=lambda seen: sum(seen.tokens[:2]))
                if isinstance(each, Compacted) or not each.is_aside:
                    latest[each.session, type(each)] = each
            if len(calls) >= BATCH:
                usage.add(self.database, [self._priced(program, each) for each in calls.values()])
                calls.clear()
        priced = [self._priced(program, each) for each in calls.values()]
        contexts = [(_text(each.session), self._context(each)) for each in latest.values()]
        place = (key, stamp, offset, _checksum(file, offset), json.dumps(memory))
        with self.database.transaction():
            usage.add(self.database, priced)
            for session, context in contexts:
                usage.note_context(self.database, program, session, context)
            connection.execute("INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?)", place)

    def _priced(self, program: str, seen: Seen) -> usage.Call:
        model, session = _text(seen.model), _text(seen.session)
        card = self.rates.card(seen.provider, model, _text(seen.tier), seen.at)
        cost = cost_micros(card, seen.tokens, seen.written_for_an_hour, seen.searches) if card else None
        repository = self.repository_of(_text(seen.directory, MAX_PATH)) if seen.directory else None
        task = self.task_of(program, session, seen.at)
        return usage.Call(
            _text(f"{program} {seen.id}"), seen.at, program, session, model, seen.tokens, cost, repository, task
        )

    def _context(self, last: Seen | Compacted) -> usage.Context:
        if isinstance(last, Compacted):
            return usage.Context(last.at, None, last.tokens, None)
        model = _text(last.model)
        window = last.window or (self.rates.card(last.provider, model, _text(last.tier), last.at) or {}).get("window")
        return usage.Context(last.at, model, last.tokens.input + last.tokens.output, window)


def forget_places(database: Database) -> None:
    """The next reading starts every transcript afresh."""
    database.using(SCHEMA).execute("DELETE FROM transcripts")


def _parsed(line: bytes, form: Format, memory: Record, path: str) -> list[Seen | Compacted]:
    for mark in form.marks:
        if mark in line:
            with suppress(*BAD_RECORD):
                found = form.read(json.loads(line.decode(errors="replace")), memory, path)
                return [each for each in found if isinstance(each.session, str) and each.tokens != usage.Tokens()]
            break
    return []


def _files(root: str, form: Format) -> Iterator[str]:
    for directory, _, names in os.walk(root):
        yield from filter(form.is_transcript, (f"{directory}/{name}" for name in names))


def _checksum(file: BinaryIO, offset: int) -> int:
    """Of the bytes before `offset`, which are others if the file has been rewritten or cut short."""
    file.seek(max(0, offset - CHECKED_BYTES))
    return zlib.crc32(file.read(min(offset, CHECKED_BYTES)))


def _text(value: object, most: int = MAX_NAME) -> str:
    return storable(str(value)[:most])
