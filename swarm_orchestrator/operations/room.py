"""Stopping a run before a full disk costs it an answer, or passes for a fault of the change."""

import tempfile
from pathlib import Path

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.ledger import keep_spare_room
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.system.disks import full_disk, is_full
from swarm_verify import Event

# Before work is paid for, and before measurements are believed: a linter that cannot start is only a gap.
NEEDS_ROOM = ("model.asked", "agent.started", "candidate.judged")


def watch_room(directory: RunDirectory, event: Event) -> None:
    if event["type"] not in NEEDS_ROOM or event.get("replayed"):
        return
    if place := full_disk([directory.path, Path(tempfile.gettempdir())]):
        raise SwarmError(is_full(place))
    if event["type"] == "model.asked":
        keep_spare_room(directory.private)
