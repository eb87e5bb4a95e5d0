"""What an ecosystem provides so that `ReportedSuite` can judge one project's tests."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.suite.protocol import Outcome, Role
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Completed

Place = tuple[str, int]
"""A path from the repository's root, and a line."""


@dataclass(frozen=True)
class Request:
    seconds: float
    """The limit for the whole run."""
    patience: Callable[[str], float]
    """How long a test, by its id, may take before it counts as hung."""
    only: Mapping[str, tuple[str, ...]] | None = None
    """Test names by file. No names means all in that file or directory. It does no harm to run more."""
    without: frozenset[str] = frozenset()
    """Ids that an earlier run has decided, before one of them ended it."""
    watch: tuple[Place, ...] = ()
    """The statements to measure coverage for. With none, measure nothing."""
    bond: str | None = None
    """The name of the planted test, whose files are in the checkout."""
    bail: bool = False
    """It is enough to know of one failure."""
    twice: bool = False
    """Run each test twice in one process, if the runner can."""


@dataclass(frozen=True)
class Row:
    file: str
    """From the repository's root."""
    name: str
    """Groups and name joined by `::`, then any parameters or subtest in square brackets."""
    outcome: Outcome
    seconds: float = 0
    detail: str = ""
    line: int | None = None
    """Found from the file's text if the runner does not say."""
    hung: bool = False
    ended_the_run: bool = False
    starts_processes: bool = False
    """It may run the project's code where coverage does not see it."""
    examples: tuple[str, ...] | None = None
    """As in `Case`."""

    @property
    def id(self) -> str:
        return f"{self.file}::{self.name}"


@dataclass(frozen=True)
class Results:
    completed: Completed
    rows: Sequence[Row] = ()
    broken: Mapping[str, str] = field(default_factory=dict)
    """Files or directories (`.` for the root) whose tests did not compile or load, each with the error."""
    covered: Mapping[str, Collection[Place]] = field(default_factory=dict)
    """What ran, by the narrowest known of: a row's id, a test file, a directory of them, or `.` for the whole run."""
    covered_loading: Collection[Place] = ()
    """What ran while no test did."""
    problem: str | None = None
    """Why the run did not start or finish, in words that follow "The tests did not run: ". Not for `broken`."""
    unfinished: tuple[str, ...] = ()
    """Ids or files that never had their turn because a test ended the run, or `.` if they are not known."""
    forged: tuple[str, ...] = ()
    tampered: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()
    hides_failure: bool = False
    uncounted: Collection[Place] = ()
    unwatched: Mapping[str, str] = field(default_factory=dict)
    build_seconds: float = 0
    had_additions: bool = False
    """These eight are as in `SuiteRun`."""


class Runner(Protocol):
    """Inherit from this for the defaults."""

    @property
    def directory(self) -> str:
        """The project's place in the repository; empty for its root."""

    def identity(self) -> str:
        """Changes whenever the same tree could give other results: the toolchain's version, the dependencies."""

    def run(self, checkout: Worktree, request: Request) -> Results:
        """Checkouts are reused, and keep their ignored files. Raises a SwarmError if the toolchain is missing."""

    def warm(self, checkout: Worktree) -> AbstractContextManager[None]:
        """Inside this, `run` is called for one mutant after another, and may keep a process between the calls."""
        return nullcontext()

    def bond(self, checkout: Worktree, name: str) -> Mapping[str, bytes]:
        """New files that add one failing test, whose row has `name` (lower-case letters and digits) in its id."""

    def role(self, path: str, change: FileChange) -> Role:
        """`path` is either of the change's paths. A source file that also holds tests is `source`."""

    def observations(self, candidate: Candidate) -> Iterable[Observation]:
        """What shows in the change itself, such as new dependencies."""
        return ()

    def is_isolated(self, path: str) -> bool:
        """Do the tests of this file share their process, or their modules, with no other file's?"""
        return False

    def holds_inline_tests(self, path: str) -> bool:
        """Is this file, which defines tests, source as well? Then `splice` must be able to part the two."""
        return False

    def splice(self, path: str, code: bytes, tests: bytes) -> bytes:
        """The source file `code`, with the tests of its other version `tests` in place of its own."""
        return code
