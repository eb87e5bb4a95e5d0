"""Server-sent events. Many processes write the database and none can signal this one, so it looks, cheaply."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request
from starlette.responses import StreamingResponse

from swarm_orchestrator.board import events
from swarm_orchestrator.operations.run_index import catch_up
from swarm_orchestrator.store.database import Database, DatabaseUnusable, open_database

BUSY_PAUSE_S, QUIET_PAUSE_S, QUIET_AFTER_S = 0.03, 0.1, 3
JOURNALS_EVERY_S, HEARTBEAT_S = 0.09, 20
BATCH = 500


async def stream(request: Request) -> StreamingResponse:
    last = request.headers.get("last-event-id", "")
    cursor = int(last) if last.isdecimal() and len(last) < 19 else None

    async def from_one_thread() -> AsyncIterator[str]:
        """A connection to the database belongs to the thread that opened it."""
        has_left, thread = threading.Event(), ThreadPoolExecutor(1, "stream")
        kind, is_closing = request.query_params.get("kind"), request.app.state.is_closing
        messages = _messages(cursor, kind, lambda: has_left.is_set() or is_closing())
        try:
            while message := await asyncio.wrap_future(thread.submit(next, messages, "")):
                yield message
        finally:
            has_left.set()
            thread.submit(messages.close)
            thread.shutdown(wait=False)

    return StreamingResponse(from_one_thread(), media_type="text/event-stream")


def _messages(cursor: int | None, kind: str | None, is_over: Callable[[], bool]) -> Generator[str]:
    yield "retry: 1000\n\n"
    try:
        with open_database() as database:
            for has_changed in _changes(database, is_over):
                if not has_changed:
                    yield ":\n\n"
                    continue
                newest = events.newest_id(database)
                # A restored backup takes the ids back.
                cursor = newest if cursor is None else min(cursor, newest)
                while batch := events.after(database, cursor, BATCH, kind=kind):
                    cursor = batch[-1].id
                    yield "".join(f"id: {each.id}\ndata: {json.dumps(each._asdict())}\n\n" for each in batch)
                cursor = max(cursor, newest)
                yield f"id: {cursor}\nevent: changed\ndata: {cursor}\n\n"
    except DatabaseUnusable as error:
        yield f"event: fault\ndata: {json.dumps(str(error))}\n\n"


def _changes(database: Database, is_over: Callable[[], bool]) -> Iterator[bool]:
    """True at first and after each write. False when a heartbeat is due."""
    connection = database.using(events.SCHEMA)
    seen, changed_at, told_at, read_at = None, 0.0, 0.0, 0.0
    while not is_over():
        if (now := time.monotonic()) - read_at > JOURNALS_EVERY_S:
            read_at = now
            catch_up(database)
        # The version counts only what other connections write.
        if seen != (seen := (connection.execute("PRAGMA data_version").fetchone()[0], connection.total_changes)):
            changed_at = told_at = now
            yield True
        elif now - told_at > HEARTBEAT_S:
            told_at = now
            yield False
        time.sleep(BUSY_PAUSE_S if now - changed_at < QUIET_AFTER_S else QUIET_PAUSE_S)
