"""What an ecosystem gives the lineup. One object serves one base, from many threads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.measurement import Gate
from swarm_orchestrator.gates.suite.protocol import Suite
from swarm_orchestrator.gates.suite.source import Source
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access

Watch = Sequence[tuple[str, int]]
"""Statements, by path and line."""


@dataclass(frozen=True)
class Project:
    suite: Suite
    """Named `tests`, or `tests:DIRECTORY`. The lineup tells apart those of different ecosystems."""
    source: Source
    directory: str = ""


@dataclass(frozen=True)
class Observer:
    """Sees which statements an unknown command runs."""

    env: Mapping[str, str]
    reached: Callable[[], Iterable[int]]
    """Once the command has ended: indexes into what was watched."""


class Ecosystem(Protocol):
    """Made as `Ecosystem(bench, settings)`. Inherit from this for the defaults, and add a row to `languages.py`."""

    def has_tests(self, tree: str) -> bool:
        """One without tests has no suite in a repository where another has some."""

    def projects(self, candidate: Candidate | None) -> Sequence[Project]:
        """Those that `candidate` can affect, new ones included, or with None all of the base's.

        The lineup keeps the first that it gets of each name, with the runs that it has made.
        """

    def static_gates(self, candidate: Candidate) -> Iterable[Gate]:
        """Named so that no other ecosystem's can clash."""

    def test_commands(self, checkout: Worktree) -> Iterable[str]:
        """How a worker would run the tests, from the repository's root."""

    def workplace(self, checkout: Worktree) -> tuple[dict[str, str], Access]:
        """Make `checkout` runnable, and say what any command in it needs. Several ecosystems' PATHs are joined."""

    def usurpers(self, candidate: Candidate) -> Iterable[str]:
        """Changed files, other than tests and runner config, that would load in place of a runner or into it."""
        return ()

    def is_shipped(self, candidate: Candidate, path: str) -> bool:
        """Is it surely the product's code, even if an oracle names its directory to a test runner?"""
        return False

    def observer(self, checkout: Worktree, directory: Path, watch: Watch) -> Observer | None:
        """`directory` is new and writable. With None, reach is found by making each statement crash."""
        return None

    def failed_to_build(self, output: bytes) -> bool:
        """Does an unknown command's output show that the code did not compile?"""
        return False
