"""Dev servers, each on a port of its own, and stopped by their id and never by a pattern."""

import errno
import os
import secrets
import shlex
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.board import leases
from swarm_orchestrator.board.expiry import expire, is_running, process_facts
from swarm_orchestrator.board.leases import Lease
from swarm_orchestrator.board.scrubbing import scrubbed
from swarm_orchestrator.operations.callers import require_person
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.system.detached import start_program
from swarm_orchestrator.system.process_tree import MARKER_VARIABLE, ProcessTree

LOOPBACKS = ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"))
GRACE_SECONDS, POLL_SECONDS = 5.0, 0.03
TAIL_BYTES = 256_000


class Server(NamedTuple):
    id: int
    port: int
    holder: str
    command: str
    directory: str
    repository: str | None
    pid: int
    since: float


def start_server(
    database: Database, caller: str, argv: Sequence[str], directory: Path, port: int | None = None
) -> Server:
    """It runs as the user, outside the sandbox. It learns its port from $PORT, or from `{port}` in its arguments."""
    expire(database)
    marker, place = secrets.token_hex(8), str(directory.resolve())
    worktree = leases.worktree_at(database, place)
    terms: dict[str, Any] = {"repository": main_worktree(place), "task": worktree and worktree.task, "seconds": None}
    with database.transaction():
        port = _free_port(database, port)
        words = [word.replace("{port}", str(port)) for word in argv]
        env = {"PORT": str(port), MARKER_VARIABLE: marker, "PYTHONUNBUFFERED": "1"}
        # The port's lease gives the server its id.
        reserved = leases.acquire(database, "port", port, caller, **terms)
        with log_file(reserved.id).open("wb") as log:
            try:
                process = start_program(words, directory, env, None, log, log)
            except OSError as error:
                raise UsageError(f"Cannot start {words[0]} in {place}: {error.strerror}.") from None
        facts = process_facts(process.pid)
        leases.describe(database, reserved, facts)
        data = facts | {"port": port, "command": shlex.join(words), "directory": place, "marker": marker}
        return _server(leases.acquire(database, "process", reserved.id, caller, data=data, **terms))


def wait_until_listening(database: Database, server: Server, seconds: float) -> bool:
    """Raises, with its last words, if it ends instead."""
    lease, deadline = leases.holder_of(database, "process", server.id), time.monotonic() + seconds
    while lease and is_running(lease):
        if (is_listening := _is_listening(server.port)) or time.monotonic() >= deadline:
            return is_listening
        time.sleep(POLL_SECONDS)
    if lease:
        _end(database, lease, server.holder)
    said = "".join(f"\n  {line}" for line in output_of(server.id, 10))
    raise SwarmError(f"`{server.command}` ended at once. A server has to stay in the foreground.{said}")


def servers(database: Database, repository: str | None = None) -> list[Server]:
    expire(database)
    return [_server(each) for each in leases.current(database, "process", repository)]


def stop_server(database: Database, caller: str, server_id: int) -> Server:
    """Asks it to stop, and then ends whatever is left of all that it started."""
    if (lease := leases.holder_of(database, "process", server_id)) is None:
        raise UsageError(f"No server {server_id} is running. `swarm proc list` shows their ids.")
    if lease.holder != caller:
        require_person(caller, f"stop a server that {lease.holder} started")
    _end(database, lease, caller)
    return _server(lease)


def output_of(server_id: int, lines: int) -> list[str]:
    """It stays after the server has ended."""
    if not (log := log_file(server_id)).is_file():
        raise UsageError(f"There is no output of a server {server_id}. `swarm proc list` shows their ids.")
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        return scrubbed(file.read().decode(errors="replace")).splitlines()[-lines:]


def log_file(server_id: int) -> Path:
    return private_directory(state_directory() / "servers") / f"{server_id}.log"


def _end(database: Database, lease: Lease, by: str) -> None:
    # Once it has gone, its id may be a stranger's.
    leader = lease.data["pid"] if is_running(lease) else None
    tree, deadline = ProcessTree.started_earlier(lease.data["marker"], leader), time.monotonic() + GRACE_SECONDS
    tree.refresh()
    if leader:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGTERM)
        while is_running(lease) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
    tree.kill()
    with database.transaction():
        for each in leases.held_by(database, lease.holder):
            if each.id in (lease.id, int(lease.name)):
                leases.release(database, each, by)


def _free_port(database: Database, wanted: int | None) -> int:
    held = {int(each.name): each for each in leases.current(database, "port")}
    if wanted in held:
        raise leases.Held(held[wanted])
    free = next((each for each in ([wanted] if wanted else leases.PORTS) if each not in held and _can_bind(each)), None)
    if free is None:
        raise UsageError(
            f"Port {wanted or f'{leases.PORTS[0]} to {leases.PORTS[-1]}'} is in use, or is not yours to use."
        )
    return free


def _can_bind(port: int) -> bool:
    for family, address in LOOPBACKS:
        try:
            with socket.socket(family) as probe:
                # As servers do, so that a port just given up counts as free.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform == "linux")
                probe.bind((address, port))
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                return False
    return True


def _is_listening(port: int) -> bool:
    for _, address in LOOPBACKS:
        with suppress(OSError), socket.create_connection((address, port), timeout=1):
            return True
    return False


def _server(lease: Lease) -> Server:
    facts = (lease.data["command"], lease.data["directory"], lease.repository, lease.data["pid"], lease.since)
    return Server(int(lease.name), lease.data["port"], lease.holder, *facts)
