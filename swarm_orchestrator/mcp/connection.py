"""The one agent at the other end of the pipe."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

import anyio.to_thread
from mcp.server.mcpserver.exceptions import ToolError

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.board import agents, leases
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.expiry import kept_alive
from swarm_orchestrator.operations.callers import Session, calling
from swarm_orchestrator.store.database import Database, open_database

Answer = TypeVar("Answer")
PROGRAM = "mcp"
SESSION: ContextVar[Session | None] = ContextVar("session", default=None)
"""The one that the present call names, if it does."""


class Connection:
    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace.resolve()
        self._session = secrets.token_hex(8)
        self._own_name: str | None = None
        self._kept_alive: set[str] = set()
        self._resources = ExitStack()

    @contextmanager
    def board(self) -> Iterator[tuple[Database, str]]:
        """The database, and the agent's name. The SDK shows the agent only the text of a `ToolError`."""
        try:
            with open_database() as database:
                yield database, self._caller(database)
        except (SwarmError, OSError) as error:
            raise ToolError(str(error)) from None

    async def at_length(self, work: Callable[[Database, str, Cancellation], Answer]) -> Answer:
        """For a call that takes a while, and stops when the agent cancels it or goes."""
        cancellation = Cancellation()

        def call() -> Answer:
            with self.board() as (database, caller):
                return work(database, caller, cancellation)

        try:
            return await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
        finally:
            cancellation.cancel()

    def close(self) -> None:
        self._resources.close()
        if self._own_name:
            with suppress(SwarmError), open_database() as database:
                agents.seen(database, PROGRAM, self._session, "ended")
                leases.run_out(database, self._own_name)

    def _caller(self, database: Database) -> str:
        """Never a person. An agent that is not known gets a name of its own, and keeps it."""
        name = self._own_name or calling(database, SESSION.get())
        if name in (self._own_name, PERSON):
            # This process stands for it: its parent may be a shell or an editor, whose other children are a person's.
            place = {"directory": str(self.workspace), "repository": main_worktree(self.workspace)}
            name = self._own_name = agents.seen(database, PROGRAM, self._session, "idle", pid=os.getpid(), **place).name
        agent = agents.named(database, name)
        if agent and agent.pid in (None, os.getpid()) and name not in self._kept_alive:
            # No hook reports its activity, so its claims last while it is connected.
            self._kept_alive.add(name)
            self._resources.enter_context(kept_alive(name))
        return name
