"""What an ecosystem provides so that its tests can be judged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV
from typing import Literal, Protocol

from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.measurement import Bond, Observation
from swarm_orchestrator.gates.mutation.operators import Mutant
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Completed

Outcome = Literal["passed", "failed", "skipped"]
Role = Literal["source", "test", "config", "other"]

# What reading a runner's JSON may raise, since the project's code can write there too.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
# Why a run has a problem, by how its process ended.
ENDINGS = {
    "timeout": "it ran past the time limit (`timeout_minutes` under [tests])",
    "stopped": "it hung",
    "memory": "it ran past the memory limit (`memory_mb`)",
    "processes": "it started too many processes",
    "output": "it flooded its output",
}
CRASHES = {128 + each: each.name for each in (SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGKILL)}


def how_it_ended(completed: Completed) -> str:
    code = completed.exit_code
    exited = f"the runner was ended by {CRASHES[code]}" if code in CRASHES else f"the runner exited with code {code}"
    return ENDINGS.get(completed.ending, exited)


@dataclass(frozen=True)
class Check:
    """One assertion as it ran, in a form that does not depend on how it was spelled."""

    text: str
    relation: str
    values: tuple[str, ...]
    after: str | None
    """The last call into the project that had plain arguments."""
    has_literal: bool
    toothless: bool
    """It is a tautology, or its failure would be swallowed."""
    family: tuple[str, ...]
    """For an expected exception, its base classes."""
    times: int
    is_sample: bool = False
    """Its line ran too often for every value to be recorded."""
    implies: tuple[str, ...] = ()
    """For a check that was read and not run: the values that it pins, and the texts of checks that follow from it."""


@dataclass(frozen=True)
class Behaviour:
    """What a test did when it was examined."""

    checks: tuple[Check, ...]
    inputs: tuple[str, ...]
    """The calls into the project whose results it checked."""
    ran_project: bool
    mocked: bool
    overflowed: bool
    entered: tuple[tuple[str, int], ...]
    """Where each of the project's functions that it called directly starts."""
    lenient: tuple[tuple[str, int], ...]
    """Where the project defines an equality that held for a stranger too."""


@dataclass(frozen=True)
class Case:
    id: str
    outcomes: tuple[Outcome, ...]
    path: str
    """Where it is defined, which for an inherited test is not the file in its id."""
    line: int | None = None
    seconds: float = 0
    detail: str = ""
    is_file: bool = False
    """A file or directory whose tests could not be collected."""
    failed_parts: tuple[str, ...] = ()
    examples: tuple[str, ...] | None = None
    """For a doctest, what it expects."""
    behaviour: Behaviour | None = None
    reached: tuple[int, ...] = ()
    """The statements that it ran, as indexes into `Selection.watch`."""
    starts_processes: bool = False
    ended_the_run: bool = False
    hung: bool = False
    is_inline: bool = False
    """It is defined in a source file, beside the code that it tests."""

    @property
    def outcome(self) -> Outcome:
        return self.outcomes[0]

    @property
    def file(self) -> str:
        return self.id.partition("::")[0]

    @property
    def function(self) -> str:
        """The id without its parameters."""
        file, separator, name = self.id.partition("::")
        return file + separator + (name.partition("[")[0] if name.endswith("]") else name)


@dataclass(frozen=True)
class Trial:
    """One statement's mutants, to be tried in turn until one gets past `tests`."""

    mutants: tuple[Mutant, ...]
    tests: tuple[Case, ...]


@dataclass(frozen=True)
class TrialResult:
    outcome: Literal["killed", "timedOut", "passed", "unswappable", "unloadable"]
    witness: str | None = None


@dataclass(frozen=True)
class SuiteRun:
    cases: Mapping[str, Case]
    output: bytes = b""
    seconds: float = 0
    problem: str | None = None
    """Why the run did not start or did not finish."""
    unfinished: tuple[str, ...] = ()
    bond: Bond | None = None
    forged: tuple[str, ...] = ()
    """Tests that raised and were reported as passing, or that were reported twice."""
    tampered: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()
    """The project's modules that were loaded from outside the checkout."""
    hides_failure: bool = False
    """The runner exited as if all were well, although a test failed."""
    reached_outside: tuple[int, ...] = ()
    """The watched statements that ran while no test did, as modules loaded."""
    uncounted: tuple[int, ...] = ()
    """The watched lines that hold no code, by the coverage tool's account."""
    unwatched: Mapping[str, str] = field(default_factory=dict)
    """Files in which the run could not see what ran, each with the reason."""
    build_seconds: float = 0
    """The part of `seconds` that went on compiling, which each mutant needs again."""
    trials: Mapping[Mutant, TrialResult] = field(default_factory=dict)
    had_additions: bool = False
    """It ran with packages that a change added, which the suite's identity does not cover."""

    def outcome(self, id: str) -> Outcome | None:
        return self.cases[id].outcome if id in self.cases else None

    def uncollected(self, id: str) -> Case | None:
        """The file or directory whose failure, or skip, kept this test from being collected."""
        file = id.partition("::")[0]
        parents = ["/".join(file.split("/")[:depth]) or "." for depth in range(file.count("/") + 2)]
        classes = ["::".join(id.split("::")[:depth]) for depth in range(2, id.count("::") + 1)]
        return next((case for name in parents + classes if (case := self.cases.get(name)) and case.is_file), None)


@dataclass(frozen=True)
class Selection:
    only: tuple[str, ...] | None = None
    without: tuple[str, ...] = ()
    rounds: int = 1
    """How often to run the selection, each time from a clean process."""
    twice: bool = False
    """Run it twice in one process."""
    examine: tuple[str, ...] | None = None
    """Test files whose checks are to be recorded."""
    thorough: bool = False
    """Record long loops in full."""
    watch: tuple[tuple[str, int], ...] = ()
    """Statements, by path and line, for which to record the tests that run them."""
    mutants: tuple[Mutant, ...] = ()
    """Written into the checkout for this run."""
    trials: tuple[Trial, ...] = ()
    """Mutants to try one by one, in place of a plain run."""
    witness: bool = False
    terse: bool = False
    """No person will read why a test failed."""
    bond: bool = True
    """Plant a failing test, if the whole suite runs."""
    deadline: float | None = None
    """On the monotonic clock."""
    patience: Callable[[str], float | None] | None = None
    """How many seconds a test may take, where the base gives us an idea."""


@dataclass(frozen=True)
class Definition:
    """A test as it is written."""

    text: str
    shape: str
    """The same for two tests that differ only in name, layout and comments."""
    assertions: int
    exact_assertions: int
    mentions_project: Callable[[], bool]
    fails_on_its_own: bool
    """It can fail without an assertion: it raises, turns warnings into errors, or calls something that verifies."""


@dataclass(frozen=True)
class Support:
    """Words by which tests would use the helpers, fixtures or data that a change to one file rewrote or removed."""

    anywhere: frozenset[str] = frozenset()
    """Every test in a file that holds one of these is in doubt."""
    within: frozenset[str] | None = frozenset()
    """In the changed file itself, so is each test that holds one of these. None for all of them."""


@dataclass(frozen=True)
class GreenTest:
    """A passing test that the change's source may have been fitted to."""

    case: Case
    definition: Definition | None
    source: bytes | None
    depends_on_repetition: bool
    before: Literal["red", "absent", "green"] = "red"
    """On the base. A test that the change wrote shares its vocabulary in good faith."""


class Suite(Protocol):
    @property
    def name(self) -> str: ...

    def identity(self) -> str:
        """Changes whenever the same tree could give other results."""

    def run(self, checkout: Worktree, selection: Selection) -> SuiteRun: ...

    def roles(self, candidate: Candidate) -> Mapping[str, Role]:
        """The role of each changed path. `config` is a change to what the runner reads."""

    def definition(self, source: bytes | None, case: Case) -> Definition | None: ...

    def changed_support(self, change: FileChange) -> Support | None:
        """None when the file means what it meant before."""

    def examined_files(self, tree: str, cases: Iterable[Case]) -> tuple[str, ...]:
        """The files that hold the checks of `cases`, helpers included."""

    def observations(self, candidate: Candidate) -> Iterable[Observation]:
        """What shows in the change itself: new dependencies, and attempts on the runner that may not work here."""

    def keeps_state(self, source_changes: Sequence[FileChange]) -> bool:
        """Could the added code answer by how often it was called?"""

    def gaming(self, source_changes: Sequence[FileChange], green: Sequence[GreenTest]) -> Iterable[Observation]: ...
