"""The connection and its migrations. Standard library only, because every hook opens it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError

WAIT_SECONDS = 15.0
RETRY_SECONDS = 0.005
MAX_ID = 2**63 - 1
"""SQLite refuses to look up a larger number."""
DAMAGE = ("CORRUPT", "NOTADB")


class Schema(NamedTuple):
    """One module's tables. Each migration is a tuple of statements. Add to the end, and never edit a released one."""

    owner: str
    migrations: tuple[tuple[str, ...], ...]


class DatabaseUnusable(SwarmError):
    """Locked, damaged, out of room or written by a newer Swarm."""

    def __init__(self, message: str, is_damaged: bool = False) -> None:
        super().__init__(message)
        self.is_damaged = is_damaged


class Database:
    """One connection, for one thread. Outside `transaction`, each statement commits by itself."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._versions = self._stored_versions()

    def using(self, schema: Schema) -> sqlite3.Connection:
        """The connection, once `schema` is up to date."""
        if self._versions.get(schema.owner, 0) != len(schema.migrations):
            self._migrate(schema)
        return self.connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock at once, so what is read inside stays true. An inner one joins the outer one."""
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.connection.commit()
        except BaseException:
            self.connection.rollback()
            self._versions = {}  # A migration may have been undone with the rest.
            raise

    def shrink(self) -> None:
        """Gives the disk its room back, if that is worth holding up other writers for."""
        free, pages = (self.connection.execute(f"PRAGMA {each}_count").fetchone()[0] for each in ("freelist", "page"))
        if free > pages / 4:
            self.connection.execute("VACUUM")
            self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _stored_versions(self) -> dict[str, int]:
        if not self.connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'versions'").fetchone():
            return {}
        return dict(self.connection.execute("SELECT owner, version FROM versions").fetchall())

    def _migrate(self, schema: Schema) -> None:
        with self.transaction():
            self.connection.execute("CREATE TABLE IF NOT EXISTS versions (owner TEXT PRIMARY KEY, version INTEGER)")
            version, newest = self._stored_versions().get(schema.owner, 0), len(schema.migrations)
            if version > newest:
                raise DatabaseUnusable(f"A newer Swarm wrote the {schema.owner} in {database_file()}. Upgrade Swarm.")
            for migration in schema.migrations[version:]:
                for statement in migration:
                    self.connection.execute(statement)
            self.connection.execute("INSERT OR REPLACE INTO versions VALUES (?, ?)", (schema.owner, newest))
        self._versions[schema.owner] = newest


def storable(text: str) -> str:
    """A file's name or a JSON string can hold half a surrogate pair, which SQLite cannot."""
    return text.encode(errors="replace").decode()


def database_file() -> Path:
    return state_directory() / "swarm.db"


@contextmanager
def open_database(wait_seconds: float = WAIT_SECONDS) -> Iterator[Database]:
    """A fault of the database within the block leaves it as `DatabaseUnusable`."""
    path = database_file()
    if not path.exists():
        private_directory(path.parent)
        os.close(os.open(path, os.O_CREAT, 0o600))
    try:
        with closing(sqlite3.connect(path, timeout=wait_seconds, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            _use_write_ahead_log(connection, wait_seconds)
            yield Database(connection)
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
            raise
        message = f"Swarm's database, {path}, cannot be used: {error}. {_next_step(error)}"
        raise DatabaseUnusable(message, _is(error, *DAMAGE)) from None


def _use_write_ahead_log(connection: sqlite3.Connection, wait_seconds: float) -> None:
    # SQLite does not wait for the lock that this switch needs, and first uses do come together.
    deadline = time.monotonic() + wait_seconds
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if not _is(error, "BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(RETRY_SECONDS)
    connection.execute("PRAGMA synchronous = NORMAL")


def _is(error: sqlite3.Error, *codes: str) -> bool:
    return getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(codes)


def _next_step(error: sqlite3.Error) -> str:
    if _is(error, "BUSY", "LOCKED"):
        return "Another program holds it. Try again when that has finished."
    if _is(error, *DAMAGE):
        return "Restore a backup with `swarm state restore`, or move the file aside to start afresh."
    return "Check that its disk has room and that you may write there."
