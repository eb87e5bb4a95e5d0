"""Cached environments for tools: linters, type checkers and build backends."""

from collections.abc import Callable, Iterable
from pathlib import Path

from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.python.environment.installed import Environment
from swarm_orchestrator.gates.python.environment.installer import Installer, Policy, built_environment
from swarm_orchestrator.gates.python.environment.interpreters import choose_python
from swarm_orchestrator.gates.store import digest, discard, is_whole, shelf, stored


def tool_environment(
    bench: Bench, requirements: Iterable[str], python: Environment | None = None, before_year: int | None = None
) -> Environment:
    """Wheels only. Its programs are beside `interpreter`, and a sandbox needs its `readable`. Raises SwarmError."""
    installer, wanted, base = Installer(bench), sorted(requirements), python or choose_python(bench.sandbox)

    def build() -> Environment:
        return installer.environment(base, installer.resolve(base, wanted, Policy(before_year=before_year)))

    key = digest(wanted, base.interpreter, base.version, before_year, installer.index.identity)
    return remembered(bench, key, build)


def remembered(bench: Bench, key: str, choose: Callable[[], Environment]) -> Environment:
    """What `choose` gave the first time, for as long as that is still there."""

    def fill(directory: Path) -> None:
        (directory / "interpreter").write_text(str(choose().interpreter), "utf-8")

    note = stored("python/choices", key, fill, bench.cancellation)
    interpreter = Path((note / "interpreter").read_text("utf-8"))
    prefix = interpreter.parent.parent
    if prefix.parent != shelf("python/environments"):
        environment = Environment.at(interpreter)
    else:
        environment = built_environment(prefix) if is_whole(prefix) else None
    if environment:
        return environment
    discard(note)
    return choose()
