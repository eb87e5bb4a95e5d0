"""Rust, as the lineup sees it."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from swarm_orchestrator.gates.compiled.checker import Tool
from swarm_orchestrator.gates.compiled.ecosystem import BuiltEcosystem
from swarm_orchestrator.gates.rust.manifest import table, toml
from swarm_orchestrator.gates.rust.runner import CargoRunner
from swarm_orchestrator.gates.rust.tools import Clippy, Rustfmt
from swarm_orchestrator.gates.rust.workspace import Workspace
from swarm_orchestrator.gates.static.checkouts import Checkouts
from swarm_orchestrator.gates.static.invocations import is_under

NOT_A_PROJECT = re.compile(r"(^|/)(vendor|target|node_modules|tests?|testdata|fixtures|fuzz|benches|templates?)/")


class RustEcosystem(BuiltEcosystem[Workspace]):
    compiler_errors = (b"error: could not compile",)

    def directories(self, tree: str) -> Iterator[str]:
        paths = (path for path in self.bench.clone.listing(tree) if posixpath.basename(path) == "Cargo.toml")
        texts = self.bench.clone.read(tree, (path for path in paths if not NOT_A_PROJECT.search(path)))
        manifests = {posixpath.dirname(path): toml(text) for path, text in texts.items()}

        def claims(root: str, directory: str) -> bool:
            excluded = table(manifests[root], "workspace").get("exclude")
            places = (
                [posixpath.normpath(f"{root or '.'}/{each}") for each in excluded] if isinstance(excluded, list) else []
            )
            return "workspace" in manifests[root] and is_under(directory, [root]) and not is_under(directory, places)

        for directory, manifest in manifests.items():
            if "workspace" in manifest or not any(claims(root, directory) for root in manifests):
                yield directory

    def holds_tests(self, tree: str) -> Iterable[str]:
        found = self.bench.clone.mentions(tree, ["test]", "test(", "```", "include_str!"])
        return [path for path in found if path.endswith(".rs") and "vendor/" not in path]

    def create(self, directory: str, tree: str) -> Workspace:
        return CargoRunner(directory, self.bench, self.settings.tests)

    def tools(self, project: Workspace) -> Iterator[Tool[Workspace]]:
        names = {posixpath.basename(path).removeprefix(".") for path in project.files(self.bench.base_tree)}
        has_lints = any(b"lints.clippy" in each for each in project.read_manifests(self.bench.base_tree).values())
        if "clippy.toml" in names or has_lints or project.scripted("cargo clippy"):
            yield Clippy(project, Checkouts(self.bench.clone))
        if "rustfmt.toml" in names or project.scripted("cargo fmt"):
            yield Rustfmt(project, Checkouts(self.bench.clone))
