"""Idle workers, to which the one that judges a change hands batches of its mutants."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.cluster.connection import Cluster
from swarm_orchestrator.cluster.endpoint import Endpoint
from swarm_orchestrator.cluster.jobs import Job, Mutants
from swarm_orchestrator.gates.measurement import Reading
from swarm_orchestrator.gates.suite.protocol import Selection, SuiteRun
from swarm_orchestrator.gates.suite.runs import Helper

# For a helper to unpack the project, install it and build it. Past that, the batch is tried at home.
SETUP_S = 120


class Helpers:
    """Nothing depends on them: whatever one fails to do, its recruiter does."""

    def __init__(
        self,
        job: Job,
        scheduler: Endpoint,
        wait_seconds: float,
        cancellation: Cancellation,
        sandboxes: list[Mapping[str, Any]],
    ) -> None:
        """Each helper's self-test is added to `sandboxes`."""
        self._job, self._cancellation, self._sandboxes = job, cancellation, sandboxes
        self._connect = partial(Cluster, scheduler, wait_seconds, cancellation)
        self._cluster: Cluster | None = None
        self._lock = threading.Lock()
        self._taken: set[str] = set()
        self._tried: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def recruit(self, gate: str, most: int) -> list[Helper]:
        """Each worker is asked once, so one that cannot help costs its time once."""
        with self._lock, suppress(SwarmError):
            cluster = self._cluster = self._cluster or self._connect()
            chosen = [each for each in cluster.idle(self._cancellation) if each not in self._taken][:most]
            self._taken.update(chosen)
            return [partial(self._hand_over, cluster, address, gate) for address in chosen]
        return []

    def _hand_over(self, cluster: Cluster, address: str, gate: str, selection: Selection) -> SuiteRun | None:
        assert selection.deadline is not None
        batch = Mutants(gate, selection.trials, selection.witness, selection.deadline - time.monotonic())
        try:
            reply = cluster.run(replace(self._job, part=batch), self._cancellation, address, batch.seconds + SETUP_S)
        except SwarmError:
            return None
        with self._lock:
            self._sandboxes.extend(reply.sandboxes)
            if reply.trials:
                self._tried[gate][reply.machine] += len(reply.trials.trials)
        return reply.trials

    def credited(self, reading: Reading) -> Reading:
        if reading.gate not in self._tried:
            return reading
        facts = {**reading.measurement.facts, "helpers": dict(self._tried[reading.gate])}
        return replace(reading, measurement=replace(reading.measurement, facts=facts))

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
