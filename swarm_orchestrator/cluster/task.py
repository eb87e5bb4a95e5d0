"""The one function that Dask is asked to call. The scheduler imports it too, so it loads nothing until it runs."""


def swarm_job(job: bytes) -> bytes:
    from distributed import get_worker

    from swarm_orchestrator.cluster.servers import SwarmWorker

    worker = get_worker()
    assert isinstance(worker, SwarmWorker)
    return worker.take(job)
