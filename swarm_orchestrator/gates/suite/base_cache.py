"""A base's results, kept between runs in the user's cache, where no sandboxed code can write."""

import contextlib
import os
import shutil
import tempfile
import time
from functools import cache
from hashlib import sha256
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter

from swarm_orchestrator.base.directories import cache_directory, private_directory
from swarm_orchestrator.gates.suite.protocol import SuiteRun

# Tests that depend on the date go stale without any change to the tree.
MAX_AGE_S = 12 * 3600
MAX_SHELF_BYTES = 100_000_000


@cache
def _codec() -> TypeAdapter[list[SuiteRun]]:
    return TypeAdapter(list[SuiteRun], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


def _path(key: str) -> Path:
    return cache_directory() / "base-results" / f"{sha256(key.encode()).hexdigest()}.json"


def _is_fresh(path: Path) -> bool:
    return time.time() - path.stat().st_mtime < MAX_AGE_S


def load(key: str) -> SuiteRun | None:
    try:
        return _codec().validate_json(_path(key).read_bytes())[0] if _is_fresh(_path(key)) else None
    except (OSError, ValueError):
        return None


def store(key: str, run: SuiteRun) -> None:
    """A cache that cannot be written costs time, never a verdict."""
    # A test that hung or was killed may have met a busy machine, and would hide a new failure while it is kept.
    if run.problem or run.had_additions or any(case.ended_the_run or case.hung for case in run.cases.values()):
        return
    with contextlib.suppress(OSError, ValueError):
        directory = private_directory(_path(key).parent)
        with tempfile.TemporaryDirectory(dir=directory) as partial:
            Path(partial, "run").write_bytes(_codec().dump_json([run]))
            Path(partial, "run").replace(_path(key))
        for old in directory.glob("*.json"):
            if not _is_fresh(old):
                old.unlink()


def kept_shelf(tree: str) -> Path:
    """What an earlier run of `tree` compiled, if this exists."""
    return cache_directory() / "base-shelves" / tree


def keep_shelf(tree: str, shelf: Path) -> None:
    """Sandboxed code filled `shelf` and may still write there, so no link in it is followed."""
    kept, room = kept_shelf(tree), MAX_SHELF_BYTES
    with contextlib.suppress(OSError):
        if kept.exists() or not (files := [each for each in os.scandir(shelf) if each.is_file(follow_symlinks=False)]):
            return
        with tempfile.TemporaryDirectory(dir=private_directory(kept.parent)) as partial:
            for file in files:
                with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as source:
                    room -= Path(partial, file.name).write_bytes(source.read(min(room, file.stat().st_size)) or b"")
            Path(partial).rename(kept)
        for old in kept.parent.iterdir():
            if not _is_fresh(old):
                shutil.rmtree(old)
