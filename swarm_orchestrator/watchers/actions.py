"""What a watcher can propose. None of these finishes a task or answers a request."""

from dataclasses import dataclass
from typing import NamedTuple


class Cause(NamedTuple):
    """An action is carried out once for its cause, however many ticks propose it."""

    kind: str
    subject: str
    occasion: str = ""


@dataclass(frozen=True)
class Notify:
    topic: str
    subject: str
    occasion: str
    title: str
    message: str
    repository: str | None = None

    @property
    def cause(self) -> Cause:
        return Cause("notice", f"{self.topic} {self.subject}", self.occasion)


@dataclass(frozen=True)
class Nudge:
    cause: Cause
    agent: str
    task: int
    text: str


@dataclass(frozen=True)
class Revive:
    cause: Cause
    member: str
    run: str | None


@dataclass(frozen=True)
class StartScheduled:
    cause: Cause
    schedule: str


@dataclass(frozen=True)
class Consult:
    cause: Cause


@dataclass(frozen=True)
class Withdraw:
    ask: int
    cause: None = None


@dataclass(frozen=True)
class ExpireLeases:
    cause: None = None


@dataclass(frozen=True)
class SetPause:
    run: str
    is_on: bool
    cause: None = None


Action = Notify | Nudge | Revive | StartScheduled | Consult | Withdraw | ExpireLeases | SetPause
