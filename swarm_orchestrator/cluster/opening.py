"""The way in for a client."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.cluster.endpoint import Endpoint

if TYPE_CHECKING:
    from swarm_orchestrator.cluster.connection import Cluster


@contextmanager
def open_cluster(settings: Settings, cancellation: Cancellation) -> Iterator["Cluster"]:
    """One that has a worker for our jobs, so that a run fails before it has paid for anything."""
    endpoint = Endpoint.named_in(settings)
    from swarm_orchestrator.cluster.connection import Cluster

    # Each failure reaches the user as one sentence, which Dask's tracebacks would bury.
    warnings.filterwarnings("ignore", module="distributed")
    for name in ("distributed", "distributed.client", "tornado"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    with closing(Cluster(endpoint, settings.cluster_wait_seconds, cancellation)) as cluster:
        cluster.slots(cancellation)
        yield cluster
