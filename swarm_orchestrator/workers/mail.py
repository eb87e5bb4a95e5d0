"""What a person says to a worker from another process: a file for each message, beside its conversation."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from swarm_orchestrator.base.directories import private_directory


class Mailbox:
    def __init__(self, conversation: Path) -> None:
        self._directory = conversation.with_suffix(".mail")

    def put(self, text: str) -> None:
        letter = private_directory(self._directory) / f"{time.time_ns()}-{os.getpid()}.partial"
        letter.write_bytes(text.encode(errors="replace"))
        letter.replace(letter.with_suffix(".txt"))

    @property
    def has_mail(self) -> bool:
        return any(self._directory.glob("*.txt"))

    def take(self) -> Iterator[str]:
        """Oldest first. Each stays until the caller has dealt with it."""
        for letter in sorted(self._directory.glob("*.txt")):
            yield letter.read_bytes().decode()
            letter.unlink()
