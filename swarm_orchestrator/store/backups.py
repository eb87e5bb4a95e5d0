"""Copies of the database, made and put back while others use it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.ids import new_run_id
from swarm_orchestrator.store.database import DatabaseUnusable, database_file, open_database


def back_up(destination: Path | None = None) -> Path:
    path = destination or _new_backup("backup")
    if path.exists() or not path.parent.is_dir():
        problem = "exists already" if path.exists() else "is in a directory that does not exist"
        raise UsageError(f"{path} {problem}. Name another file.")
    # Under its own name only once it is whole.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".swarm-") as scratch, open_database() as database:
        partial = Path(scratch, "partial")
        partial.touch(0o600)
        with closing(sqlite3.connect(partial)) as copy:
            database.connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        partial.replace(path)
    return path


def restore(source: Path) -> Path:
    """Returns where the database that it replaces has been kept."""
    if not source.is_file() or source.resolve() == database_file().resolve():
        raise UsageError(f"{source} is not a backup. `swarm state backup` makes one.")
    with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as backup:
        if problem := _damage(backup) or _foreignness(backup):
            raise UsageError(f"{source} is not a sound backup of Swarm's database ({problem}), so nothing was changed.")
        kept = _keep_the_present()
        with open_database() as database:
            # Through SQLite, so that programs that have it open see the change.
            backup.backup(database.connection, progress=_give_up_if_busy)
    return kept


def newest_backup() -> Path:
    found = max(
        (state_directory() / "backups").glob("backup-*.db"), key=lambda path: path.stat().st_mtime, default=None
    )
    if found is None:
        raise UsageError(f"There is no backup in {state_directory() / 'backups'}. Name the file to restore.")
    return found


def _keep_the_present() -> Path:
    kept = _new_backup("replaced")
    try:
        with open_database() as database:
            is_sound = not _damage(database.connection)
    except DatabaseUnusable as error:
        if not error.is_damaged:
            raise
        is_sound = False
    if is_sound:
        return back_up(kept)
    for suffix in ("", "-wal", "-shm"):
        if os.path.lexists(part := f"{database_file()}{suffix}"):
            Path(part).replace(f"{kept}{suffix}")
    return kept


def _give_up_if_busy(status: int, *_: int) -> None:
    """Python would otherwise try again for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise SwarmError("Another program holds the database, so nothing was restored. Try again when it has finished.")


def _damage(connection: sqlite3.Connection) -> str | None:
    try:
        finding = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        finding = str(error)
    return None if finding == "ok" else " ".join(finding.split())


def _foreignness(connection: sqlite3.Connection) -> str | None:
    columns = [row[1] for row in connection.execute("PRAGMA table_info(versions)")]
    return None if columns == ["owner", "version"] else "it has none of Swarm's tables"


def _new_backup(stem: str) -> Path:
    return private_directory(state_directory() / "backups") / f"{stem}-{new_run_id()}.db"
