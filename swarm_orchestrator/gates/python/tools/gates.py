"""The mechanical gates of a repository's Python projects."""

from collections.abc import Iterator, Sequence

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.measurement import Gate
from swarm_orchestrator.gates.python.environment.project import PythonProject
from swarm_orchestrator.gates.python.tools.checker import PythonChecker
from swarm_orchestrator.gates.python.tools.compiling import CompileGate
from swarm_orchestrator.gates.python.tools.hooks import HookChecker, other_hooks
from swarm_orchestrator.gates.python.tools.workshop import Workshop
from swarm_orchestrator.gates.static.gate import StaticGate


def python_gates(projects: Sequence[PythonProject], bench: Bench, settings: Settings) -> Iterator[Gate]:
    workshops = [Workshop(project, bench) for project in projects]
    yield from map(CompileGate, workshops)
    if not settings.detect_gates:
        return
    # pre-commit and its standard hooks are Python programs, whatever the repository is written in.
    workshops = workshops or [Workshop(PythonProject("", bench.trusted, settings), bench)]
    for workshop in workshops:
        survey = workshop.survey(bench.trusted.base_tree)
        yield from (StaticGate(PythonChecker.of(tool, survey, workshop), bench.clone) for tool in survey.tools())
    if hooks := other_hooks(workshops[0].survey(bench.trusted.base_tree)):
        yield StaticGate(HookChecker(hooks, workshops[0]), bench.clone)
