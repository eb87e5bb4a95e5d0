"""Deleting what shutil cannot."""

import os
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.system.process import Command, run


def remove_by_force(path: Path) -> None:
    """For read-only or very deep directories. Neither program follows the links in them."""
    for argv in (["chmod", "-R", "u+rwX", str(path)], ["rm", "-rf", str(path)]):
        run(Command(argv, path.parent, {"PATH": os.environ.get("PATH", os.defpath)}), Cancellation())
