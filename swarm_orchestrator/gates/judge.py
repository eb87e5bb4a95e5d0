"""The one path through the gates."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from hashlib import sha256
from typing import Any

from swarm_orchestrator.base.errors import Cancelled, ClusterDown, SwarmError, UsageError
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.measurement import Gate, Measurement, Reading


def propose(journal: Journal, number: int, candidate: Candidate, **authorship: Any) -> None:
    digest = sha256(candidate.patch).hexdigest()
    journal.record(
        "candidate.proposed", candidate=number, tree=candidate.tree, patch=digest, paths=candidate.paths, **authorship
    )


def judge(journal: Journal, number: int, candidate: Candidate, gates: Sequence[Gate]) -> None:
    """Run every gate at once and journal what each measured, in a fixed order."""
    for reading in readings(candidate, gates):
        measurement = reading.measurement
        reason = {"reason": measurement.summary} if measurement.status == "could-not-run" else {}
        journal.record(
            "gate.measured",
            candidate=number,
            gate=reading.gate,
            answer=reading.answer,
            status=measurement.status,
            summary=measurement.summary,
            observations=[asdict(observation) for observation in dict.fromkeys(measurement.observations)],
            bond=asdict(measurement.bond) if measurement.bond else None,
            outputs=[journal.blob(output) for output in measurement.outputs],
            milliseconds=round(reading.seconds * 1000),
            **reason,
            **measurement.facts,
        )
    journal.record("candidate.judged", candidate=number)


def readings(candidate: Candidate, gates: Sequence[Gate]) -> Iterator[Reading]:
    with ThreadPoolExecutor(len(gates)) as pool:
        for reading in pool.map(lambda gate: _timed(gate, candidate), gates):
            yield from reading.measurement.parts or [reading]


def _timed(gate: Gate, candidate: Candidate) -> Reading:
    started = time.monotonic()
    try:
        measurement = gate.measure(candidate)
    except (Cancelled, ClusterDown, UsageError):
        raise
    except SwarmError as error:
        measurement = Measurement(str(error), "could-not-run")
    return Reading(gate.name, gate.answer, measurement, time.monotonic() - started)
