"""`swarm cluster`."""

import os
import socket
import sys

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.options import cluster_tls_option
from swarm_orchestrator.cli.screen import Screen


@click.group()
def cluster() -> None:
    """Run the scheduler or a worker that --cluster sends jobs to."""


@cluster.command()
@click.argument("address", default="tcp://127.0.0.1:8786")
@cluster_tls_option
def scheduler(address: str, cluster_tls: str | None) -> None:
    """Listen at ADDRESS, and give each job to a worker. Default: tcp://127.0.0.1:8786."""
    from swarm_orchestrator.base.config import load_settings
    from swarm_orchestrator.cluster.endpoint import Endpoint

    endpoint = Endpoint.named_in(load_settings({"cluster": address, "cluster_tls": cluster_tls}, None))
    from swarm_orchestrator.cluster.servers import serve_scheduler

    serve_scheduler(endpoint, _say)


@cluster.command()
@click.argument("address")
@cluster_tls_option
@click.option("--name", help="What journals call it. Default: the host's name and the process id.")
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Jobs at once. Default: 1.")
@click.option("--listen", metavar="ADDRESS", help="Where the scheduler collects replies. Default: a free port.")
def worker(address: str, cluster_tls: str | None, name: str | None, jobs: int, listen: str | None) -> None:
    """Judge changes for the scheduler at ADDRESS."""
    from swarm_orchestrator.base.config import load_settings
    from swarm_orchestrator.cluster.endpoint import Endpoint

    settings = load_settings({"cluster": address, "cluster_tls": cluster_tls}, None)
    endpoint, own = Endpoint.named_in(settings), Endpoint.of(listen, settings.cluster_tls) if listen else None
    if own and own.scheme != endpoint.scheme:
        raise UsageError(f"--listen must be a {endpoint.scheme}:// address, as the scheduler's is.")
    from swarm_orchestrator.cluster.servers import serve_worker

    name = name or f"{socket.gethostname()}-{os.getpid()}"
    serve_worker(endpoint, own, name, jobs, settings.cluster_wait_seconds, _say)


def _say(line: str) -> None:
    Screen(sys.stdout).show([(line, "")])
