"""The sandbox that a user's settings ask for, and what the journal says of it."""

from typing import Any, NoReturn

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.system.sandbox.access import Allowances
from swarm_orchestrator.system.sandbox.backend import Backend
from swarm_orchestrator.system.sandbox.sandbox import Sandbox


def allowances_of(settings: Settings) -> Allowances:
    paths = tuple(expanded(path).resolve() for path in settings.allow_paths)
    if absent := [path for path in paths if not path.exists()]:
        raise UsageError(f"--allow-path {absent[0]} does not exist.")
    return Allowances(settings.allow_network, paths, settings.allow_env, settings.memory_mb)


def sandbox_record(sandbox: Sandbox, settings: Settings) -> dict[str, Any]:
    """The fields of `sandbox.tested`."""
    allowed = {"network": settings.allow_network, "paths": settings.allow_paths, "env": settings.allow_env}
    return {"backend": sandbox.backend, "probes": sandbox.probes, **allowed}


def closed_sandbox() -> Sandbox:
    """For a machine that is to run none of the project's code, and so needs no sandbox that works."""

    def refuse(*_: object) -> NoReturn:
        raise SwarmError("This step cannot run on a cluster. Run it without --cluster.")

    return Sandbox(Backend("closed", refuse), Allowances())
