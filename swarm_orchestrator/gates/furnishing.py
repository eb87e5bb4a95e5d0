"""Putting into a checkout what git does not hold, without letting it reach a patch."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Command
from swarm_orchestrator.system.sandbox import Access, Sandbox

SETUP_TIMEOUT_S = 1800
MAX_CAUSE_CHARACTERS = 500


def place_files(checkout: Worktree, contents: dict[str, bytes]) -> None:
    placed = []
    for place, data in contents.items():
        path = checkout.path / place
        # The patch decides where the checkout's links lead.
        if os.path.lexists(path) or not Path(os.path.realpath(path)).is_relative_to(checkout.path):
            continue
        with suppress(FileExistsError, NotADirectoryError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            placed.append(place)
    _ignore(checkout, placed)


def run_setup(bench: Bench, checkout: Worktree, env: Mapping[str, str], access: Access, setup: str) -> None:
    set_up(bench.sandbox, bench.cancellation, checkout.path, env, access, setup)
    _ignore(checkout, checkout.git.records("ls-files", "-z", "--others", "--exclude-standard"))


def set_up(
    sandbox: Sandbox, cancellation: Cancellation, path: Path, env: Mapping[str, str], access: Access, setup: str
) -> None:
    command = Command(["/bin/sh", "-c", setup], path, env, timeout_s=SETUP_TIMEOUT_S)
    completed = sandbox.run(command, access, cancellation)
    if completed.exit_code or completed.ending != "exited":
        output = completed.output.decode(errors="replace")
        cause = " ".join(output.split())[-MAX_CAUSE_CHARACTERS:] or completed.ending
        step = sandbox.blame(output) or "Correct `setup` in swarm.toml."
        raise SwarmError(f"The setup command `{setup}` ended with status {completed.exit_code} ({cause}). {step}")


def _ignore(checkout: Worktree, places: Iterable[str]) -> None:
    """An ignored file stays out of a worker's patch, and stays in the checkout between runs."""
    patterns = "".join("\n/" + re.sub(r"([\\*?\[ ])", r"\\\1", place).replace("\n", "?") for place in places)
    if patterns:
        with (checkout.git_directory / "info" / "exclude").open("ab") as file:
            file.write(os.fsencode(patterns + "\n"))
