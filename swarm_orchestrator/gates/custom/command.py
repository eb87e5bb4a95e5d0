"""A custom gate's command, and running it in a checkout."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from swarm_orchestrator.base.settings import GateSettings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.file_kinds import is_prose
from swarm_orchestrator.gates.suite.protocol import Role
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Command, Completed
from swarm_orchestrator.system.sandbox import Access

Workplace = Callable[[Worktree], tuple[dict[str, str], Access]]

CANNOT_START = (126, 127)
TAIL_LINES = 25
TEST_PATH = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)/|(^|/)(tests?[_.-][^/]*|conftest\.py)$"
    r"|[._-](test|spec)\.\w+$|Tests?\.(java|kt|cs)$"
)
RUNNER_CONFIG = re.compile(r"(^|/)(\.?pytest\.(ini|toml)|\.mocharc\.\w+|(jest|vitest)\.config\.\w+|\.rspec)$")
READ_BY = {
    "Makefile": ("make",),
    "justfile": ("just",),
    "package.json": ("npm", "yarn", "pnpm"),
    "tox.ini": ("tox", "pytest", "flake8"),
    "noxfile.py": ("nox",),
    "setup.cfg": ("pytest", "flake8", "mypy"),
    "pyproject.toml": ("pytest", "ruff", "mypy", "pylint"),
}
SCRIPT = re.compile(r"(^|/)(scripts?|tools|bin|\.?ci)/|\.(sh|bash)$|(^|/)[^/.]+$|(^|/)(check|lint|run|verify)[^/]*$")


@dataclass(frozen=True)
class GateCommand:
    name: str
    settings: GateSettings
    bench: Bench
    workplace: Workplace

    def run(self, checkout: Worktree, env: Mapping[str, str] | None = None, *writable: Path) -> Completed:
        own_env, access = self.workplace(checkout)
        command = Command(
            ["/bin/sh", "-c", self.settings.command],
            checkout.path,
            {**own_env, **(env or {})},
            timeout_s=self.settings.timeout_minutes * 60,
        )
        access = replace(access, writable=(*access.writable, *writable))
        completed = self.bench.sandbox.run(command, access, self.bench.cancellation)
        return replace(completed, output=completed.output.replace(bytes(checkout.path) + b"/", b""))

    @cached_property
    def _words(self) -> set[str]:
        return {posixpath.normpath(word) for word in re.findall(r"[\w./@+-]+", self.settings.command)}

    def runs_as_a_script(self, path: str) -> bool:
        return path in self._words and bool(SCRIPT.search(path))

    def roles(self, candidate: Candidate) -> dict[str, Role]:
        """Nothing is known of the language, so only names can tell which files do the judging."""
        base = self.bench.clone.listing(candidate.base_tree)

        def role(path: str) -> Role:
            is_read = not self._words.isdisjoint(READ_BY.get(path, ())) or self.runs_as_a_script(path)
            if is_read and path in base:
                return "config"
            if self.settings.is_behavioral and RUNNER_CONFIG.search(path):
                return "config"
            if self.settings.is_behavioral and TEST_PATH.search(path):
                return "test"
            return "other" if is_prose(path) else "source"

        return {path: role(path) for path in candidate.paths}


def passed(completed: Completed) -> bool:
    return completed.exit_code == 0 and completed.ending == "exited"


def tail(output: bytes) -> str:
    return "\n".join(line[:300] for line in output.decode(errors="replace").strip().splitlines()[-TAIL_LINES:])
