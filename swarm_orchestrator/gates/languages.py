"""The ecosystems, as far as they can be told by file names. Each is imported only for a repository that shows it."""

import importlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.ecosystem import Ecosystem


@dataclass(frozen=True)
class Language:
    name: str
    """Also that of its package under `gates`, whose `ecosystem` module holds `factory`."""
    factory: str
    signs: str
    """Files without which the repository has no project of this kind."""
    files: str
    """Its code and manifests."""
    bridges: tuple[str, ...]
    """Words by which another language's files would start, build or load its code."""

    def shows_in(self, paths: Iterable[str]) -> bool:
        return any(map(re.compile(self.signs).search, paths))

    def speaks(self, path: str) -> bool:
        return re.search(self.files, path) is not None

    def load(self, bench: Bench, settings: Settings) -> Ecosystem:
        module = importlib.import_module(f"swarm_orchestrator.gates.{self.name}.ecosystem")
        ecosystem: Ecosystem = getattr(module, self.factory)(bench, settings)
        return ecosystem


def programs(*names: str) -> tuple[str, ...]:
    """As the first word of a string."""
    return tuple(f"{quote}{name}{end}" for name in names for quote in "\"'`" for end in (quote, " "))


LANGUAGES = (
    Language(
        "python",
        "PythonEcosystem",
        # pre-commit and its standard hooks are Python programs, whatever the repository is written in.
        signs=r"\.py$|^\.pre-commit-config\.ya?ml$",
        files=r"\.(py[ix]?|pxd)$|(^|/)(pyproject\.toml|setup\.cfg|(tox|pytest)\.ini|requirements[^/]*\.txt)$",
        bridges=(*programs("python", "python3", "uv", "uvicorn"), "pyo3", "pyodide"),
    ),
    Language(
        "javascript",
        "JavaScriptEcosystem",
        signs=r"(^|/)package\.json$|\.test\.[cm]?[jt]s$",
        files=r"\.([cm]?[jt]sx?|vue|svelte|astro)(\.snap)?$"
        r"|(^|/)(package(-lock)?\.json|[jt]sconfig[\w.-]*\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml)$",
        bridges=(*programs("node", "npm", "npx", "pnpm", "yarn"), "playwright", "selenium"),
    ),
    Language(
        "go",
        "GoEcosystem",
        signs=r"(^|/)go\.mod$",
        files=r"\.go$|(^|/)go\.(mod|sum|work)$",
        bridges=("go build", "go run", '"go", "', "'go', '"),
    ),
    Language(
        "rust",
        "RustEcosystem",
        signs=r"(^|/)Cargo\.toml$",
        files=r"\.rs$|(^|/)Cargo\.(toml|lock)$",
        bridges=(*programs("cargo"), "maturin", "setuptools-rust", "setuptools_rust", "napi", "wasm-pack"),
    ),
    Language(
        "java",
        "JavaEcosystem",
        signs=r"(^|/)(pom\.xml|(build|settings)\.gradle(\.kts)?)$",
        files=r"\.(java|kt|groovy|gradle|kts)$|(^|/)pom\.xml$",
        bridges=(*programs("java", "mvn", "gradle"), "gradlew", "jpype", "py4j"),
    ),
)
