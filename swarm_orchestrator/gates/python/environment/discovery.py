"""Which environment runs a project's tests: the user's choice, the project's own, one at hand, or a new one."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.python.environment.building import build_environment, loosened
from swarm_orchestrator.gates.python.environment.declarations import Declarations
from swarm_orchestrator.gates.python.environment.installed import Environment
from swarm_orchestrator.gates.python.environment.installer import Installer, InstallError
from swarm_orchestrator.gates.python.environment.interpreters import choose_python, on_path
from swarm_orchestrator.gates.python.environment.needs import SUPPORTED_PYTEST, Needs, Usage
from swarm_orchestrator.gates.python.environment.requirements import has_address, name_of
from swarm_orchestrator.gates.python.environment.tools import remembered
from swarm_orchestrator.gates.python.environment.well_known import BY_TEST_TEXT
from swarm_orchestrator.gates.store import digest, stored
from swarm_orchestrator.system.git import Git
from swarm_orchestrator.system.process import Command
from swarm_orchestrator.system.sandbox import Access

OWN_DIRECTORIES = (".venv", "venv", "env", ".env", ".virtualenv", ".conda", ".pixi/envs/default")
BORROWED = "borrowed-by-swarm"
ACTIVE_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX")
# Python 3.N came out late in the year 2011 + N. pytest 7, the oldest that Swarm drives, came out in 2022.
PYTHON_EPOCH, FIRST_YEAR = 2012, 2023
YEARS_BACK = 2


def named_environment(bench: Bench, python: str) -> Environment:
    """What --python names: an interpreter, a command on the PATH, or an environment's directory."""
    path = Path(os.path.normpath(expanded(shutil.which(python) or python).absolute()))
    path = path / "bin" / "python" if path.is_dir() else path
    if not path.is_file():
        raise UsageError(f"--python {python} is not a file.")
    environment = Environment.at(path)
    if environment is None:
        command = Command([str(path), "-c", "import sys; print(sys.executable)"], Path("/"), timeout_s=60)
        answer = bench.sandbox.run(command, Access(readable=(path,)), bench.cancellation).output.splitlines()
        environment = Environment.at(Path(os.fsdecode(answer[-1][:1000]))) if answer else None
    if environment is None:
        raise UsageError(f"--python {python} is not a Python interpreter.")
    if not environment.fits(""):
        raise UsageError(f"--python {python} is Python {environment.version}. Swarm runs tests on 3.9 or later.")
    return replace(environment, origin="own")


def own_environment(bench: Bench, directory: str) -> Environment | None:
    origin = bench.clone.origin
    main = [origin.common_directory.parent] if origin.common_directory.name == ".git" else []
    # A task's worktree only borrows the packages of the main one.
    is_borrowing = (origin.root / ".venv" / BORROWED).exists()
    places = (Path(directory), *Path(directory).parents)
    roots = dict.fromkeys([origin.root] * (not is_borrowing) + main)
    return next(filter(None, (environment_in(root, place) for root in roots for place in places)), None)


def environment_in(root: Path, place: Path) -> Environment | None:
    for name in OWN_DIRECTORIES:
        environment = Environment.at(root / place / name / "bin" / "python")
        if environment and environment.fits("") and not _is_tracked(root, place / name):
            return replace(environment, origin="own")
    return None


def _is_tracked(root: Path, directory: Path) -> bool:
    """An environment that came with the repository is its author's, and may point anywhere on this machine."""
    return bool(Git(root).optional("ls-files", "--", directory / "pyvenv.cfg", directory / "bin" / "python"))


def completed(bench: Bench, environment: Environment, needs: Needs) -> Environment:
    """The user's environment, which is never written to, under an overlay of whatever it lacks altogether."""
    absent = [each for each in environment.unmet(needs.everything) if name_of(each) not in environment.distributions]
    absent = [each for each in absent if not has_address(each)]
    if environment.has("pytest"):
        # The user runs the tests here, and a plugin that we only infer could change how they end.
        absent = [each for each in absent if each not in needs.undeclared or each not in BY_TEST_TEXT]
    if not absent:
        return environment
    installer = Installer(bench)

    def fill(directory: Path) -> None:
        try:
            installer.overlay(environment, absent, directory)
        except InstallError:
            if SUPPORTED_PYTEST in absent:
                installer.overlay(environment, [SUPPORTED_PYTEST], directory)

    key = digest(environment.identity(), absent, installer.index.identity)
    try:
        return environment.with_overlay(stored("python/overlays", key, fill, bench.cancellation))
    except Cancelled:
        raise
    except SwarmError:
        if SUPPORTED_PYTEST in absent:
            raise
        return environment


@dataclass(frozen=True)
class Search:
    """For a project that has no environment of its own."""

    bench: Bench
    declarations: Declarations
    needs: Needs
    usage: Usage
    load_errors: Callable[[Environment], int]
    """How many of the base's test files fail to load in an environment."""

    def choose(self) -> Environment:
        found = [each for each in self._at_hand() if each.fits(self.declarations.requires_python)]
        if own := next(filter(self._holds_the_project, found), None):
            return completed(self.bench, replace(own, origin="own"), self.needs)
        fitting = (each for each in found if not each.unmet(self.needs.everything))
        at_hand = min(fitting, key=self._absent_imports, default=None)
        is_plain = not (self.needs.tests or self.needs.pins or "filterwarnings" in self.declarations.pytest_settings)
        # A hook can be written for another pytest than the one at hand, which only loading it shows.
        if at_hand and is_plain and not self.bench.clone.mentions(self.bench.base_tree, ["def pytest_"]):
            return at_hand
        installer, year = Installer(self.bench), self._year()
        pythons = (self.declarations.requires_python, self.declarations.preferred_python, sys.base_prefix)
        key = digest(
            installer.repository, self.needs, pythons, year, installer.index.identity, at_hand and at_hand.identity()
        )
        try:
            return remembered(self.bench, key, lambda: self._best(installer, at_hand, year))
        except Cancelled:
            raise
        except SwarmError:
            if at_hand:
                return at_hand
            raise

    def _at_hand(self) -> Iterator[Environment]:
        active = [Path(os.environ[name], "bin", "python") for name in ACTIVE_VARIABLES if os.environ.get(name)]
        found = [*map(Environment.at, active), on_path(self.bench.sandbox), Environment.at(Path(sys.executable))]
        return filter(None, found)

    def _absent_imports(self, environment: Environment) -> int:
        return sum(not environment.has(module) for module in self.usage.required)

    def _holds_the_project(self, environment: Environment) -> bool:
        """The user installed this very project there, so it is the project's own."""
        return self.bench.clone.origin.root.resolve() / self.declarations.directory in environment.editable_directories

    def _year(self) -> int | None:
        """The year after the base's, if that is long enough ago for newer packages to have left it behind."""
        committed = self.bench.clone.git.text("log", "-1", "--format=%ct", "base")
        year = max(FIRST_YEAR, datetime.fromtimestamp(int(committed), UTC).year + 1)
        return year if year < datetime.now(UTC).year else None

    def _best(self, installer: Installer, at_hand: Environment | None, year: int | None) -> Environment:
        """The first in which the base's tests load, else the one in which most of them do."""
        tried: dict[Path, tuple[int, Environment]] = {}
        for environment in self._candidates(installer, at_hand, year):
            if environment.interpreter not in tried:
                tried[environment.interpreter] = (errors := self.load_errors(environment)), environment
                if not errors:
                    break
        return min(tried.values(), key=lambda trial: trial[0])[1]

    def _candidates(self, installer: Installer, at_hand: Environment | None, year: int | None) -> Iterator[Environment]:
        if at_hand and not year and not self.needs.pins:
            yield at_hand
        yield self._build(installer, self.needs, None if self.needs.pins else year)
        # The locked versions have had their turn, and may be what is broken.
        unlocked = replace(self.needs, tests=tuple(loosened(self.needs.tests)), pins=())
        for earlier in sorted({max(FIRST_YEAR, (year or datetime.now(UTC).year) - YEARS_BACK), FIRST_YEAR})[::-1]:
            with suppress(InstallError):
                yield self._build(installer, unlocked, earlier)

    def _build(self, installer: Installer, needs: Needs, year: int | None) -> Environment:
        requires, preferred = self.declarations.requires_python, self.declarations.preferred_python
        python = choose_python(self.bench.sandbox, requires, preferred, year - PYTHON_EPOCH if year else None)
        return build_environment(installer, python, needs, year and max(year, python.minor + PYTHON_EPOCH))
