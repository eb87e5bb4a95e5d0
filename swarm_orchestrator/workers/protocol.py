"""What the controller needs of anything that does a task."""

from dataclasses import dataclass
from typing import Literal, Protocol

CRASHED = "crashed"
"""The cause when a program that only reads is blocked by its own failure, and not by what it read."""


@dataclass(frozen=True)
class Ending:
    status: Literal["done", "blocked", "stopped"]
    summary: str
    """The worker's own words, or why it was stopped and what to do."""
    cause: str | None = None


class Worker(Protocol):
    @property
    def declared(self) -> tuple[str, ...]:
        """The paths and patterns that it may change."""

    @property
    def removes(self) -> str | None:
        """Its reason for removing tests."""

    def work(self, round: int, prompt: str) -> Ending:
        """Asking for a round again goes on where it stopped, or returns how it ended."""
