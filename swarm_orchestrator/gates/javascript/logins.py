"""A package manager notes where each package came from, with any login in that address. Tests must not read it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from swarm_orchestrator.gates.javascript.declared import LOCKS

RECORDS = (".modules.yaml", ".pnpm/lock.yaml", ".package-lock.json", ".yarn-integrity", ".yarn-state.yml")
LOGIN = re.compile(rb"(https?://)[^/@\s\"']+@")


def forget_logins(root: Path) -> None:
    """In an installation of ours."""
    for record in (root.resolve() / name for name in (*LOCKS, *(f"node_modules/{each}" for each in RECORDS))):
        if record.is_file() and record.resolve() == record:
            record.write_bytes(LOGIN.sub(rb"\1", record.read_bytes()))


def holding_logins(directories: Iterable[Path]) -> Iterator[Path]:
    """In the user's own node_modules, which is not ours to edit."""
    records = (directory / name for directory in directories for name in RECORDS)
    return (each for each in records if each.is_file() and os.access(each, os.R_OK) and LOGIN.search(each.read_bytes()))
