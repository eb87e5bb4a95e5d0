"""Python, as the lineup sees it."""

import posixpath
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.ecosystem import Ecosystem, Observer, Project, Watch
from swarm_orchestrator.gates.measurement import Gate
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.python.environment.project import PythonProject, project_directories
from swarm_orchestrator.gates.python.layout import Layout
from swarm_orchestrator.gates.python.reach_map import ReachMap
from swarm_orchestrator.gates.python.runner_attempts import shadowing_files
from swarm_orchestrator.gates.python.source import PythonSource
from swarm_orchestrator.gates.python.suite import PythonSuite
from swarm_orchestrator.gates.python.tools.gates import python_gates
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access

MANIFESTS_WITH_PLUGINS = ("pyproject.toml", "setup.cfg", "setup.py", "entry_points.txt")


class PythonEcosystem(Ecosystem):
    def __init__(self, bench: Bench, settings: Settings) -> None:
        self._bench, self._settings = bench, settings

    @once
    def _suite(self, directory: str) -> PythonSuite:
        project = PythonProject(directory, self._bench.trusted, self._settings)
        return PythonSuite(project, self._bench, self._settings.tests)

    def _suites(self, candidate: Candidate | None) -> list[PythonSuite]:
        suites = list(map(self._suite, project_directories(self._bench, candidate)))
        for suite in suites:
            suite.project.expect(candidate)
        return suites

    def has_tests(self, tree: str) -> bool:
        layout = Layout.of("", self._bench.clone.listing(tree))
        if any(path.endswith(".py") and layout.is_test(path) for path in layout.paths):
            return True
        configs = self._bench.clone.read(tree, ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"))
        return any(b"pytest" in content for content in configs.values())

    def projects(self, candidate: Candidate | None) -> Sequence[Project]:
        return [
            Project(suite, PythonSource(self._bench, suite.project.layout(self._bench.base_tree)))
            for suite in self._suites(candidate)
        ]

    def static_gates(self, candidate: Candidate) -> Iterable[Gate]:
        return python_gates([suite.project for suite in self._suites(candidate)], self._bench, self._settings)

    def test_commands(self, checkout: Worktree) -> Iterable[str]:
        return [suite.command(checkout) for suite in self._suites(None)]

    def workplace(self, checkout: Worktree) -> tuple[dict[str, str], Access]:
        for suite in self._suites(None)[:1]:
            launch = suite.launch(checkout)
            return launch.env, launch.access
        return {}, Access()

    def usurpers(self, candidate: Candidate) -> Iterator[str]:
        for project in (suite.project for suite in self._suites(candidate)):
            base, head = (project.layout(tree) for tree in (candidate.base_tree, candidate.tree))
            yield from (each.path for each in shadowing_files(candidate, base, head) if each.path)
            for name, stem in head.top_level.items():
                if name not in base.top_level and (name in sys.stdlib_module_names or project.environment().has(name)):
                    yield from (path for path in candidate.paths if path == f"{stem}.py" or path.startswith(f"{stem}/"))
        for change in candidate.changes:
            is_manifest = posixpath.basename(change.path) in MANIFESTS_WITH_PLUGINS
            if is_manifest and b"pytest11" in (change.after or b"") and b"pytest11" not in (change.before or b""):
                yield change.path

    def is_shipped(self, candidate: Candidate, path: str) -> bool:
        trees = (candidate.base_tree, candidate.tree)
        return any(suite.project.layout(*trees).is_in_package(path) for suite in self._suites(candidate))

    def observer(self, checkout: Worktree, directory: Path, watch: Watch) -> Observer:
        reach = ReachMap.create(directory / "reach", checkout.path, watch)
        return Observer(reach.env, reach.reached_outside_tests)
