"""Dask's scheduler and worker, without their HTTP ports, and with jobs that stop when nobody waits for them."""

import asyncio
import logging
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask
from distributed import Scheduler, Worker
from distributed.core import Server, Status
from distributed.utils import get_ip, get_ipv6

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.cluster.endpoint import Endpoint
from swarm_orchestrator.cluster.janitor import cleared_afterwards
from swarm_orchestrator.system.sandbox.scratch import scratch_directory

if TYPE_CHECKING:
    from swarm_orchestrator.cluster.execution import Station

Say = Callable[[str], None]

WATCH_S = 0.1
DASK_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A machine that loses power closes no connection.
    "distributed.scheduler.worker-ttl": "60s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


class _WithoutHttp:
    def start_http_server(self, *_: object, **__: object) -> None:
        """Dask has no setting for this: with no routes and no dashboard it still listens, unencrypted."""


class SwarmScheduler(_WithoutHttp, Scheduler):
    pass


class SwarmWorker(_WithoutHttp, Worker):
    station: "Station"
    say: Say

    def take(self, job: bytes) -> bytes:
        key, cancellation = self.get_current_task(), Cancellation()
        label = str(key).rpartition("-")[2][:8]
        threading.Thread(target=self._watch, args=(key, cancellation), daemon=True).start()
        self.say(f"job {label} started")
        try:
            return pickle.dumps(self.station.execute(pickle.loads(job), cancellation))
        finally:
            cancellation.cancel()
            self.say(f"job {label} ended")

    def _watch(self, key: Any, cancellation: Cancellation) -> None:
        """Dask only marks a running task as cancelled, which it does too when its client goes away."""
        with suppress(Cancelled):
            while (
                self.status == Status.running and key in self.state.tasks and self.state.tasks[key].state != "cancelled"
            ):
                cancellation.sleep(WATCH_S)
            cancellation.cancel()


def serve_scheduler(endpoint: Endpoint, say: Say) -> None:
    with ExitStack() as resources:
        _own_directories(resources)
        options = {**_listening_at(endpoint), "security": endpoint.security(), "dashboard": False}
        _serve(lambda: SwarmScheduler(**options), lambda server: say(f"scheduler at {server.address}"), str(endpoint))


def serve_worker(
    scheduler: Endpoint, own: Endpoint | None, name: str, jobs: int, wait_seconds: float, say: Say
) -> None:
    """Without `own`, it listens on a free port of the interface that leads to the scheduler."""
    from swarm_orchestrator.cluster.execution import Station
    from swarm_orchestrator.cluster.jobs import release

    with ExitStack() as resources:
        station = Station(name, scheduler, _own_directories(resources))

        def make() -> SwarmWorker:
            worker = SwarmWorker(
                str(scheduler),
                name=name,
                nthreads=jobs,
                resources={release(): jobs},
                security=scheduler.security(),
                death_timeout=wait_seconds,
                memory_limit=0,
                dashboard=False,
                **_listening_at(own or _facing(scheduler)),
            )
            worker.station, worker.say = station, say
            return worker

        if not _serve(make, lambda _: say(f"worker {name} joined {scheduler}: {release()}"), str(scheduler)):
            raise SwarmError(f"The scheduler at {scheduler} has gone. Start this worker again once it is back.")


def _facing(scheduler: Endpoint) -> Endpoint:
    """Given no host, Dask listens on every interface, even for a scheduler on loopback that asks for no certificate."""
    if scheduler.is_loopback:
        return replace(scheduler, port=0)
    host = scheduler.host.strip("[]")
    own = f"[{get_ipv6(host, scheduler.port)}]" if ":" in host else get_ip(host, scheduler.port)
    return replace(scheduler, host=own, port=0)


def _listening_at(endpoint: Endpoint) -> dict[str, Any]:
    return {"protocol": endpoint.scheme, "host": endpoint.host, "port": endpoint.port}


def _own_directories(resources: ExitStack) -> Path:
    """One for checkouts, on the disk of the caches that they link to, and one for every temporary file."""
    checkouts = Path(tempfile.mkdtemp(dir=private_directory(state_directory() / "cluster"))).resolve()
    scratch = resources.enter_context(scratch_directory())
    resources.enter_context(cleared_afterwards(checkouts, scratch))
    tempfile.tempdir = str(scratch)
    dask.config.set({**DASK_SETTINGS, "temporary-directory": str(scratch)})
    return checkouts


def _serve(make: Callable[[], Server], on_ready: Callable[[Any], None], address: str) -> bool:
    """Until it ends. True if a signal ended it."""

    async def serve() -> bool:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, stop.set)
        server = make()

        async def live() -> None:
            on_ready(await server)
            await server.finished()

        living = asyncio.create_task(live())
        await asyncio.wait([living, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
        if not living.done():
            living.cancel()
            await asyncio.wait([living])
            await server.close()
        elif error := living.exception():
            raise SwarmError(f"Cannot start with {address}: {error.__cause__ or error}") from None
        return stop.is_set()

    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # It warns of each job that a stopping worker cancels.
    logging.getLogger("distributed.worker.state_machine").setLevel(logging.ERROR)
    return asyncio.run(serve())
