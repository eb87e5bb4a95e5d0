"""Runs commands under one backend."""

import os
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.system.disks import RoomWatch
from swarm_orchestrator.system.process import Command, Completed, Limits, not_started, run
from swarm_orchestrator.system.sandbox.access import Access, Allowances
from swarm_orchestrator.system.sandbox.backend import Backend, Confinement
from swarm_orchestrator.system.sandbox.blame import blame
from swarm_orchestrator.system.sandbox.environment import standing_environment
from swarm_orchestrator.system.sandbox.scratch import scratch_directory
from swarm_orchestrator.system.sandbox.toolchain import find_toolchain
from swarm_orchestrator.system.sandbox.view import StandingView

UNCONFINED = Backend("none", lambda command, confinement, resources: command)
PRIVATE_DIRECTORIES = {"HOME": "home", "TMPDIR": "tmp"}
MAX_START_FAILURE_BYTES = 5000
KERNEL_DIRECTORIES = ("/proc", "/dev")


class Sandbox:
    """Get one from `open_sandbox`. Any number of threads may share it."""

    def __init__(self, backend: Backend, allowances: Allowances) -> None:
        toolchain = find_toolchain()
        self.backend = backend.name
        self.allowances = allowances
        self.probes: dict[str, bool] = {}
        self.environment = standing_environment(toolchain, allowances.env)
        self._backend = backend
        self._view = StandingView.of(toolchain, allowances.paths)
        self._limits = Limits(memory_bytes=allowances.memory_mb * 2**20) if allowances.memory_mb else Limits()
        self._granted: set[Path] = set()
        self._lock = threading.Lock()

    def hide(self, secrets: Iterable[Path]) -> None:
        """From every later command, even inside a directory that it is granted."""
        with self._lock:
            known = dict.fromkeys([*self._view.secrets, *(path.resolve() for path in secrets)])
            self._view = replace(self._view, secrets=tuple(known))

    def run(self, command: Command, access: Access, cancellation: Cancellation, measures: bool = True) -> Completed:
        """A command that `measures` raises OSError if it ran into a full disk, as its outcome then means nothing."""
        # Backends separate their settings with NUL bytes, so one inside a value would add a setting.
        if any("\0" in text for text in (str(command.cwd), *command.env, *command.env.values())):
            return not_started(command, "embedded null byte", 0)
        self._granted.update(path.resolve() for path in (*access.writable, *access.readable))
        with ExitStack() as resources:
            scratch = resources.enter_context(scratch_directory())
            private = {variable: scratch / name for variable, name in PRIVATE_DIRECTORIES.items()}
            for directory in private.values():
                directory.mkdir()
            env = {**{variable: str(path) for variable, path in private.items()}, **self.environment, **command.env}
            view = self._view.with_access(replace(access, writable=(*access.writable, *private.values())))
            confinement = Confinement(view, access.network or self.allowances.network, scratch)
            watch = RoomWatch((scratch.parent, *access.writable))
            heard = command.on_channel and watch.overhearing(command.on_channel)
            wrapped = self._backend.wrap(replace(command, env=env, on_channel=heard), confinement, resources)
            completed = run(wrapped, cancellation, self._limits)
            if measures and completed.exit_code:
                watch.check(completed.output)
        pattern = self._backend.start_failure
        is_brief_failure = completed.exit_code != 0 and len(completed.output) <= MAX_START_FAILURE_BYTES
        if is_brief_failure and pattern and (failure := pattern.fullmatch(completed.output)):
            return not_started(command, failure[1].decode(errors="replace"), completed.seconds)
        return completed

    def blame(self, output: str) -> str | None:
        """One sentence, if the failure that printed `output` looks caused by the sandbox."""
        if self._backend is UNCONFINED:
            return None
        withheld = os.environ.keys() - self.environment.keys() - PRIVATE_DIRECTORIES.keys()
        return blame(output, network=self.allowances.network, hides=self._could_be_allowed, withheld=withheld)

    def shows(self, path: Path) -> bool:
        """Can every command read it?"""
        return self._view.shared.mode(path.resolve()) != "hidden"

    def may_show(self, path: Path) -> bool:
        """Not keys, Swarm's own directories or the kernel's."""
        return not any(map(path.resolve().is_relative_to, (*self._view.secrets, *map(Path, KERNEL_DIRECTORIES))))

    def _could_be_allowed(self, path: Path) -> bool:
        if not os.access(path, os.F_OK) or any(map(path.is_relative_to, KERNEL_DIRECTORIES)):
            return False
        real = path.resolve()
        was_shown = not self._granted.isdisjoint((real, *real.parents)) or self._view.shared.mode(real) != "hidden"
        return not was_shown and not any(map(real.is_relative_to, self._view.secrets))
