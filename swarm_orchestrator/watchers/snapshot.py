"""All that the watchers know."""

from dataclasses import dataclass, field

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.board.asks import Ask
from swarm_orchestrator.board.deeds import Deed
from swarm_orchestrator.board.leases import Lease
from swarm_orchestrator.board.tasks import Task

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0


@dataclass(frozen=True)
class Member:
    """A run, or an agent that hooks have seen."""

    name: str
    state: str
    """As the fleet shows it."""
    last_active: float
    started: float = 0
    repository: str | None = None
    run: str | None = None
    verdict: str | None = None
    tasks: tuple[int, ...] = ()
    terminal: str | None = None
    calls: tuple[str | None, ...] = ()
    """Its latest since it was last prompted, oldest first: a command, or None for any other tool."""
    can_revive: bool = False
    """Swarm started it, and knows how to do so again."""
    is_going: bool = False
    """A run that a process is at, or a crashed agent whose terminal is running."""
    is_paused: bool = False


@dataclass(frozen=True)
class Snapshot:
    settings: Settings = field(default_factory=lambda: Settings.model_validate({}))
    members: tuple[Member, ...] = ()
    leases: tuple[Lease, ...] = ()
    asks: tuple[Ask, ...] = ()
    """Those that wait for a person."""
    ready: tuple[Task, ...] = ()
    """Tasks that nobody holds or is assigned. Gathered only for a lead agent."""
    budgets: tuple[tuple[str, str], ...] = ()
    """Each limit that has been reached: what names it, and its message."""
    may_spend: bool = True
    free_memory_percent: float = 100
    deeds: tuple[Deed, ...] = ()
    """What the watchers have done lately, oldest first, without their notices."""

    def done(self, kind: str, subject: str) -> list[Deed]:
        return [each for each in self.deeds if (each.kind, each.subject) == (kind, subject)]
