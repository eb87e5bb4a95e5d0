"""What a gate reports. Severity and verdict are not here: the verifier derives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from swarm_orchestrator.gates.candidate import Candidate

Answer = Literal["policy", "mechanical", "behavioral", "task"]


@dataclass(frozen=True)
class Observation:
    kind: str
    message: str
    """What was seen, and what to do about it."""
    path: str | None = None
    line: int | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Bond:
    planted: str
    """A noun phrase: "a planted failing test"."""
    seen: bool
    refused: bool
    path: str | None = None


@dataclass(frozen=True)
class Measurement:
    summary: str
    status: Literal["measured", "not-applicable", "could-not-run"] = "measured"
    """With could-not-run, the summary gives the cause and the next step."""
    observations: tuple[Observation, ...] = ()
    bond: Bond | None = None
    outputs: tuple[bytes, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Further fields for the journal, as docs/bundle-format.md lists them."""
    parts: tuple["Reading", ...] = ()
    """From a gate that stands for several others: what each of them measured. The journal gets these in its place."""


@dataclass(frozen=True)
class Reading:
    gate: str
    answer: Answer
    measurement: Measurement
    seconds: float


class Gate(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def answer(self) -> Answer: ...

    def measure(self, candidate: Candidate) -> Measurement: ...
