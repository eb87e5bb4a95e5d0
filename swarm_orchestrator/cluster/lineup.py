"""The lineup of a run that has a cluster: scans stay here, and whatever runs the project's code is a job."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.base.settings import GateSettings, Settings
from swarm_orchestrator.cluster.connection import Cluster
from swarm_orchestrator.cluster.jobs import SENT_SETTINGS, Job, Step
from swarm_orchestrator.cluster.parcel import Parcel
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.lineup import Lineup
from swarm_orchestrator.gates.measurement import Answer, Gate, Measurement, Reading
from swarm_orchestrator.gates.oracle.definition import Oracle
from swarm_orchestrator.gates.oracle.gate import OracleGate
from swarm_orchestrator.gates.scans.secrets import credentials_in


@dataclass(frozen=True)
class _RemoteGates:
    """Only the worker needs the toolchains, so only it says which gates there are. This name shows if none reports."""

    send: Callable[[Candidate], Sequence[Reading]]
    name: str = "cluster"
    answer: Answer = "behavioral"

    def measure(self, candidate: Candidate) -> Measurement:
        return Measurement("", parts=tuple(self.send(candidate)))


class RemoteLineup(Lineup):
    def __init__(
        self, bench: Bench, settings: Settings, redactor: Redactor, pool: Executor, cluster: Cluster, journal: Journal
    ) -> None:
        if bench.included:
            raise UsageError(
                f".worktreeinclude gives the tests {min(bench.included)}, and no untracked file leaves this machine. "
                "Run this without --cluster."
            )
        super().__init__(bench, settings, redactor, pool)
        self._cluster, self._journal = cluster, journal

    def warm_up(self) -> None:
        """The suite is what the cluster is there to spare this machine."""

    def running(self, candidate: Candidate) -> Sequence[Gate]:
        return [_RemoteGates(self._send)]

    def further_gates(self, settings: Mapping[str, GateSettings]) -> Sequence[Gate]:
        return [
            _RemoteGates(partial(self._send, part=Step(name, own)), gate.name, gate.answer)
            for name, own in settings.items()
            for gate in Lineup.further_gates(self, {name: own})
        ]

    def oracle_gate(self, oracle: Oracle) -> OracleGate:
        gate = super().oracle_gate(oracle)
        gate.elsewhere = lambda candidate: self._send(candidate, oracle)[0].measurement
        return gate

    def _send(self, candidate: Candidate, part: Oracle | Step | None = None) -> list[Reading]:
        """One machine runs both the base and the change, so that no difference between machines is held against it."""
        if places := credentials_in(candidate, self._redactor):
            advice = "Remove or git-ignore it, or judge this change here with --cluster ''."
            raise SwarmError(
                f"The change was not sent to the cluster, since {places[0]} may hold credentials. {advice}"
            )
        parcel = Parcel.of(self._bench.clone, [candidate.base_tree, candidate.tree])
        settings = self._settings.model_dump(include=SENT_SETTINGS)
        job = Job(
            parcel, settings, candidate.base_tree, candidate.tree, candidate.declared, self._bench.keep_results, part
        )
        reply = self._cluster.run(job, self._bench.cancellation)
        for sandbox in reply.sandboxes:
            self._journal.record("sandbox.tested", **sandbox)
        if reply.error:
            raise type(reply.error)(f"On the worker {reply.machine}: {reply.error}")
        return [replace(each, measurement=_from(reply.machine, each.measurement)) for each in reply.readings]


def _from(machine: str, measurement: Measurement) -> Measurement:
    where = f"On the worker {machine}: " * (measurement.status == "could-not-run")
    return replace(measurement, summary=where + measurement.summary, facts={**measurement.facts, "machine": machine})
