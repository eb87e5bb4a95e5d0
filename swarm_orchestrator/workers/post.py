"""What another program is given when it is made a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.workers.conversation import Conversation
from swarm_orchestrator.workers.protocol import Worker
from swarm_orchestrator.workers.role import ENGINEER, Role
from swarm_orchestrator.workers.scribe import Scribe
from swarm_orchestrator.workers.shell import SandboxedShell


@dataclass(frozen=True)
class Post:
    name: str
    role: Role
    worktree: Worktree
    shell: SandboxedShell
    files: tuple[str, ...]
    """What it may change. Empty for a reader, whose worktree is read-only and whose whole answer is wanted."""
    has_new_edits: Callable[[], bool]
    talk: Conversation
    scribe: Scribe
    budget: Budget
    on_text: Callable[[str], None] | None

    @property
    def special_role(self) -> list[str]:
        """A program knows how to be an engineer, and has to be told to be anything else."""
        return [self.role.text.strip()] * (bool(self.files) and self.role.name != ENGINEER.name)


class Agent(Protocol):
    def worker(self, post: Post) -> Worker: ...
