"""The server's process: it listens on loopback, and gives the watchers their tick."""

import asyncio
import errno
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

import uvicorn

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.repeating import repeating
from swarm_orchestrator.operations import watch
from swarm_orchestrator.operations.callers import calling, require_person
from swarm_orchestrator.store.database import DatabaseUnusable, database_file, open_database
from swarm_orchestrator.web.access import Keys
from swarm_orchestrator.web.app import application

HOST, USUAL_PORT = "127.0.0.1", 7927
CLOSING_S, LOOKS_FOR_EXIT_S = 3, 0.4


class _Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second, which is much of what an idle server costs."""
        while not await self.on_tick(0):
            await asyncio.sleep(LOOKS_FOR_EXIT_S)


def serve(port: int | None, announce: Callable[[str, str], None], is_sample: bool = False) -> None:
    """Until it is interrupted. `announce` gets the address with the token, and one that works once."""
    if database_file().exists():
        with open_database() as database:
            # Whoever has the token can answer for a person.
            require_person(calling(database), "start the control centre")
    with _listener(port) as listener:
        keys = Keys(listener.getsockname()[1])
        config = uvicorn.Config(
            application(keys, lambda: server.should_exit, is_sample),
            ws="wsproto",
            lifespan="off",
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=CLOSING_S,
        )
        server: _Server = _Server(config)
        # Once it has closed, uvicorn raises the signal again, which would skip the caller's tidying.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, server.handle_exit)
        address = f"http://{HOST}:{keys.port}/"
        with _sample() if is_sample else _watching():
            announce(f"{address}?token={keys.token}", f"{address}?ticket={keys.ticket}")
            server.run([listener])


def _sample() -> AbstractContextManager[None]:
    from swarm_orchestrator.operations.sample import sample_fleet

    return sample_fleet()


def _watching() -> AbstractContextManager[None]:
    def tick() -> None:
        with suppress(DatabaseUnusable):  # Every page says so.
            watch.tick()

    return repeating(tick, watch.TICK_SECONDS)


def _listener(port: int | None) -> socket.socket:
    """The usual port keeps an installed app's address the same. If that is taken, any will do."""
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise
        if port is None:
            return _listener(0)
        problem = "is in use" if error.errno == errno.EADDRINUSE else "is not yours to use"
        raise UsageError(f"Port {port} {problem}. Choose another, or --port 0 for any free one.") from None
    # Connections inherit this. Without it, a response's second packet waits 40 ms for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
