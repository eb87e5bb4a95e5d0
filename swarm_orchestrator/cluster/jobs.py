"""What crosses between machines."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import swarm_orchestrator
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.settings import GateSettings
from swarm_orchestrator.cluster.parcel import Parcel
from swarm_orchestrator.gates.measurement import Reading
from swarm_orchestrator.gates.oracle.definition import Oracle
from swarm_orchestrator.gates.suite.protocol import SuiteRun, Trial

# Named one by one, so that a new setting stays on the client until somebody decides that it may leave.
SENT_SETTINGS = {
    *("setup", "tests", "gates", "verify", "detect_gates", "mutation", "mutants", "oracle_minutes", "python"),
    *("isolation", "allow_network", "allow_paths", "allow_env", "memory_mb", "cluster_wait_seconds"),
}


@cache
def release() -> str:
    """Workers offer it as a Dask resource and jobs ask for it, so no job reaches code other than its sender's."""
    package, code = Path(swarm_orchestrator.__file__).parent, sha256()
    for file in sorted(package.rglob("*.py")):
        code.update(file.read_bytes())
    return f"Swarm {swarm_orchestrator.__version__} (code {code.hexdigest()[:12]}) with Dask {version('distributed')}"


@dataclass(frozen=True)
class Mutants:
    gate: str
    trials: tuple[Trial, ...]
    witness: bool
    seconds: float
    """Clocks differ between machines, so this takes the place of a deadline."""


@dataclass(frozen=True)
class Step:
    """A workflow's gate."""

    gate: str
    settings: GateSettings


@dataclass(frozen=True)
class Job:
    """It has no effect but its reply, so it may run twice."""

    parcel: Parcel
    settings: Mapping[str, Any]
    base_tree: str
    tree: str
    declared: tuple[str, ...] | None
    keep_results: bool
    part: Oracle | Step | Mutants | None = None
    """With None, every gate that runs the project's code."""


@dataclass(frozen=True)
class Reply:
    machine: str
    sandboxes: tuple[Mapping[str, Any], ...] = ()
    """The fields of `sandbox.tested`, for each machine that ran code for the job."""
    readings: tuple[Reading, ...] = ()
    trials: SuiteRun | None = None
    error: SwarmError | None = None
