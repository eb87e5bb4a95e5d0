"""A connection to a Dask scheduler, on which every wait has a deadline and can be cancelled."""

import pickle
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

import dask
from distributed import Client, KilledWorker

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import ClusterDown, SwarmError
from swarm_orchestrator.cluster import task
from swarm_orchestrator.cluster.endpoint import Endpoint
from swarm_orchestrator.cluster.jobs import Job, Reply, release
from swarm_orchestrator.models import background

Answer = TypeVar("Answer")

CENSUS_S, PARTING_S = 1.0, 2.0
DASK_SETTINGS = {
    # A job carries its repository.
    "distributed.admin.large-graph-warning-threshold": "1 TB",
    # Dask would otherwise send the caller's source lines along, for its dashboard.
    "distributed.diagnostics.computations.nframes": 0,
}


class Cluster:
    """Any number of threads may share it."""

    def __init__(self, endpoint: Endpoint, wait_seconds: float, cancellation: Cancellation) -> None:
        self.endpoint, self._wait_seconds = endpoint, wait_seconds
        dask.config.set(DASK_SETTINGS)
        options = {"timeout": wait_seconds, "set_as_default": False, "direct_to_workers": False}
        self._client = self._ask(lambda: Client(str(endpoint), security=endpoint.security(), **options), cancellation)

    def slots(self, cancellation: Cancellation) -> int:
        """How many of our jobs can run at once. Waits a while for there to be any."""
        deadline = time.monotonic() + self._wait_seconds
        while True:
            workers = self._workers(cancellation)
            if slots := sum(map(_slots, workers.values())):
                return slots
            if time.monotonic() > deadline:
                raise ClusterDown(self._nobody(list(workers.values())))
            cancellation.sleep(CENSUS_S / 10)

    def idle(self, cancellation: Cancellation) -> list[str]:
        """The addresses of the workers that could take a job and have none."""
        busy = self._ask(self._client.processing, cancellation)
        return [
            address for address, each in self._workers(cancellation).items() if _slots(each) and not busy.get(address)
        ]

    def run(self, job: Job, cancellation: Cancellation, on: str | None = None, seconds: float = float("inf")) -> Reply:
        """If its worker dies, the scheduler gives it to another, unless it is to run `on` that one."""
        executor = self._client.get_executor(pure=False, resources={release(): 1}, workers=on and [on])
        future = self._ask(lambda: executor.submit(task.swarm_job, pickle.dumps(job)), cancellation)
        started = counted = time.monotonic()

        def check() -> None:
            nonlocal counted
            cancellation.check()
            if time.monotonic() - counted < CENSUS_S:
                return
            if not on:
                self.slots(cancellation)
            elif on not in self._workers(cancellation) or time.monotonic() - started > seconds:
                raise SwarmError(f"The worker at {on} did not answer in time.")
            counted = time.monotonic()

        try:
            reply: Reply = pickle.loads(background.result_of(future, check))
        except SwarmError:
            self._in_parting(future.cancel)
            raise
        except CancelledError:
            raise ClusterDown(self._silence("the connection was lost")) from None
        except KilledWorker as error:
            raise SwarmError(
                f"{error.allowed_failures + 1} workers died in turn under this job. See their logs, and run this again."
            ) from None
        except Exception as error:
            raise SwarmError(f"The job failed on {self.endpoint} ({error!r}). See the workers' logs.") from error
        return reply

    def close(self) -> None:
        """The scheduler then cancels what is left of this connection's jobs."""
        self._in_parting(lambda: self._client.close(PARTING_S))

    def _workers(self, cancellation: Cancellation) -> dict[str, dict[str, Any]]:
        def ask() -> dict[str, dict[str, Any]]:
            if self._client.status != "running" or not self._client.scheduler:
                raise ConnectionError("the connection was lost")
            return dict(self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"])

        return self._ask(ask, cancellation)

    def _ask(self, question: Callable[[], Answer], cancellation: Cancellation, seconds: float = 0) -> Answer:
        """On a thread that can be left behind: Dask would wait for ever on a scheduler that is frozen."""
        seconds = seconds or self._wait_seconds
        # Dask's own deadline comes first where it has one, since its error names the cause.
        deadline = time.monotonic() + seconds + CENSUS_S

        def check() -> None:
            cancellation.check()
            if time.monotonic() > deadline:
                raise TimeoutError(f"silent for {seconds:g} seconds")

        try:
            return background.result_of(background.start(question), check)
        except SwarmError:
            raise
        except Exception as error:
            raise ClusterDown(self._silence(str(error.__cause__ or "") or str(error))) from None

    def _in_parting(self, farewell: Callable[[], object]) -> None:
        with suppress(SwarmError):
            self._ask(farewell, Cancellation(), PARTING_S)

    def _silence(self, cause: str) -> str:
        trust = ", and that one authority signed its certificate and yours" * bool(self.endpoint.certificates)
        return (
            f"The scheduler at {self.endpoint} does not answer ({cause.rpartition('>: ')[2]}). "
            f"Check that `swarm cluster scheduler` runs there{trust}."
        )

    def _nobody(self, workers: list[dict[str, Any]]) -> str:
        if not workers:
            waited = f"has had no worker for {self._wait_seconds:g} seconds"
            return f"The cluster at {self.endpoint} {waited}. Start one with `swarm cluster worker {self.endpoint}`."
        theirs = next(iter(workers[0]["resources"]), "Dask alone")
        return (
            f"No worker at {self.endpoint} runs {release()}, as this machine does: {workers[0]['name']} runs {theirs}. "
            "Install the same on both, and start the worker again with `swarm cluster worker`."
        )


def _slots(worker: dict[str, Any]) -> int:
    return int(worker["resources"].get(release(), 0))
