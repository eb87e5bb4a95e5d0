"""What a gate that runs code is given."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.sandbox import Sandbox

Answer = TypeVar("Answer")

# For the pool that gates share. Most of these threads only wait for a process or for each other.
MAX_THREADS = 64


@dataclass(frozen=True)
class _Question:
    key: Hashable
    compute: Callable[[], Any] = field(compare=False)


@dataclass(frozen=True)
class Bench:
    clone: PrivateClone
    base_tree: str
    sandbox: Sandbox
    cancellation: Cancellation
    included: Mapping[str, bytes] = field(default_factory=dict)
    """The user's untracked files that every checkout gets, by path."""
    keep_results: bool = False
    """Cache the change's results as a base's are."""
    origin: "Bench | None" = None
    """The run's own, when the base here is one that workers have added to."""

    @property
    def trusted(self) -> "Bench":
        """For what only the user's commit may decide: what is installed with a network, and what caches keep."""
        return self.origin or self

    def shared(self, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        """Computed once in a run, however many heads ask. So `compute` may use only the trusted bench."""
        return cast(Answer, self.trusted._answer(_Question(key, compute)))

    @once
    def _answer(self, question: _Question) -> Any:
        return question.compute()
