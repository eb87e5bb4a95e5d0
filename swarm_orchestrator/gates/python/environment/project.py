"""One Python project in the repository."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.furnishing import place_files, run_setup
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.python.environment import additions, discovery, furnishing, removals
from swarm_orchestrator.gates.python.environment.declarations import Declarations
from swarm_orchestrator.gates.python.environment.distribution import with_metadata, write_distribution
from swarm_orchestrator.gates.python.environment.front import Front
from swarm_orchestrator.gates.python.environment.installed import Environment
from swarm_orchestrator.gates.python.environment.interpreters import choose_python
from swarm_orchestrator.gates.python.environment.launch import Launch, launch_in
from swarm_orchestrator.gates.python.environment.needs import Needs, needs_of, provider_names
from swarm_orchestrator.gates.python.environment.products import ProductSupply
from swarm_orchestrator.gates.python.environment.requirements import name_of
from swarm_orchestrator.gates.python.environment.workspace import Workspace
from swarm_orchestrator.gates.python.layout import Layout
from swarm_orchestrator.gates.store import digest
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Command

NOTHING_LOADS = 1_000_000
NO_TESTS = 5


class PythonProject:
    def __init__(self, directory: str, bench: Bench, settings: Settings) -> None:
        self.directory, self._bench, self._settings = directory, bench, settings
        self._base, self._workspace = bench.base_tree, Workspace(bench)
        self._named = discovery.named_environment(bench, settings.python) if settings.python else None
        self._launches: dict[Path, Worktree] = {}
        self._judged = self._compared_with = self._base

    def layout(self, *trees: str) -> Layout:
        return self._workspace.layout(self.directory, *trees)

    def expect(self, candidate: Candidate | None) -> None:
        """Trees that mix the base with `candidate` need its dependencies, whichever manifest they hold."""
        if candidate:
            self._judged, self._compared_with = candidate.tree, candidate.base_tree

    def environment(self) -> Environment:
        """The base's, for tools that need an interpreter and no runnable checkout."""
        return self._environment()

    def identity(self) -> str:
        """Changes whenever the base could give other results in this project's environment."""
        environment = self._environment()
        products = [self._products(each).for_tree(self._base, environment) for each in self._members(self._base)]
        files = [(place, path.stat().st_mtime_ns) for each in products for place, path in sorted(each.files.items())]
        return "\n".join([environment.identity(), digest(self._settings.setup, self._bench.included, files)])

    def has_additions(self, tree: str) -> bool:
        return self._environment_for(tree) != self._environment()

    def launch(self, checkout: Worktree) -> Launch:
        """Make `checkout` runnable, and say how to run commands in it. Safe from many threads, and to repeat."""
        # Cleaning a checkout removes a directory that its tree lacks.
        with suppress(OSError):
            if (directory := checkout.path / self.directory).resolve().is_relative_to(checkout.path):
                directory.mkdir(parents=True, exist_ok=True)
        self._launches[checkout.path] = checkout
        return self._launch(checkout.path)

    def observations(self, candidate: Candidate) -> Iterable[Observation]:
        """What the change does to the project's dependencies."""
        before, after = (self._workspace.declarations(tree, self.directory) for tree in (self._base, candidate.tree))
        found = list(additions.declared_changes(candidate, before, after))
        with suppress(SwarmError):
            environments = self._environment(), self._environment_for(candidate.tree)
            found += additions.foreign_plugins(candidate, after, *environments)
            found += additions.unmet_additions(candidate, after, self._additions(candidate.tree), environments[1])
            if dropped := removals.dropped(before, after, environments[1]):
                found += removals.still_imported(self._bench.clone, candidate, self.layout(candidate.tree), dropped)
        if self._workspace.tested(candidate)[:1] == [self.directory]:
            message = "No project with tests holds or imports this file, so nothing ran it. Add a test."
            found += [Observation("unmeasured", message, path) for path in self._workspace.untested(candidate)]
        return found

    @once
    def _launch(self, path: Path) -> Launch:
        checkout = self._launches[path]
        return self._furnish(checkout, self._environment_for(checkout.tree))

    def _furnish(self, checkout: Worktree, environment: Environment) -> Launch:
        front, layouts = Front.create(checkout.path.parent, environment), []
        for member in self._members(checkout.tree):
            declared, layout = self._declared(checkout.tree, member), self._workspace.layout(member, checkout.tree)
            products = self._products(member).for_tree(checkout.tree, environment)
            furnishing.place_products(self._bench, checkout, products)
            known = products.distribution or environment.own_copy(declared.name)
            write_distribution(front, checkout.path, declared, layout, known)
            layouts.append((self._workspace.layout(member, self._base), layout))
        place_files(checkout, dict(self._bench.included))
        launch = launch_in(self._bench, checkout, layouts, front)
        if self._settings.setup:
            run_setup(self._bench, checkout, launch.env, launch.access, self._settings.setup)
        return launch

    def _members(self, tree: str) -> list[str]:
        """This project, then those that it takes from the checkout."""
        siblings = (each for one in (self._base, tree) for each in self._workspace.siblings(one, self.directory))
        own, root = self.users_own(), self._bench.clone.origin.root.resolve()
        editable = [path for path in (own.editable_directories if own else ()) if root in path.parents]
        linked = [path.relative_to(root).as_posix() for path in editable]
        # A vendored library that is installed editable would otherwise lead to the user's tree, which is hidden.
        vendored = [each for each in linked if self._workspace.is_vendored(tree, each)]
        return list(dict.fromkeys([self.directory, *siblings, *vendored]))

    @once
    def _products(self, directory: str) -> ProductSupply:
        return ProductSupply(directory, self._bench, self._workspace, bool(self._settings.setup))

    @once
    def _declared(self, tree: str, directory: str) -> Declarations:
        declared = self._workspace.declarations(tree, directory)
        if declared.is_opaque and not self.users_own():
            with suppress(SwarmError):
                python = choose_python(self._bench.sandbox, declared.requires_python, declared.preferred_python)
                if built := self._products(directory).built(tree, python).distribution:
                    return with_metadata(declared, built)
        return declared

    @once
    def _needs(self, tree: str) -> Needs:
        own, *siblings = (self._declared(tree, member) for member in self._members(tree))
        return needs_of(own, siblings, self._workspace.usage(tree, self.directory))

    def users_own(self) -> Environment | None:
        find = partial(discovery.own_environment, self._bench, self.directory)
        return self._named or self._bench.shared((discovery.own_environment, self.directory), find)

    def _environment(self) -> Environment:
        return self._bench.shared((Environment, self.directory), self._chosen_environment)

    def _chosen_environment(self) -> Environment:
        needs = self._needs(self._base)
        if own := self.users_own():
            return discovery.completed(self._bench, own, needs)
        declared, usage = self._declared(self._base, self.directory), self._workspace.usage(self._base, self.directory)
        return discovery.Search(self._bench, declared, needs, usage, self._load_errors).choose()

    def _environment_for(self, tree: str) -> Environment:
        return self._environment() if tree == self._base else self._with_additions(self._additions(tree))

    def _additions(self, tree: str) -> additions.Additions:
        # With the change's dependencies, a head would seem to fail already where the change's upgrade breaks it.
        trees = {tree} if tree == self._compared_with else {tree, self._judged}
        modules = {module for each in trees for module in self._workspace.usage(each, self.directory).required}
        imported = {name for module in modules for name in provider_names(module)}
        return additions.Additions.between(self._needs(self._base), list(map(self._needs, trees)), imported)

    def _with_additions(self, added: additions.Additions) -> Environment:
        build = partial(additions.with_additions, self._bench, self._environment(), added)
        return self._bench.shared((added, self.directory), build)

    def _load_errors(self, environment: Environment) -> int:
        layout, needs = self.layout(self._base), self._needs(self._base)
        if "pytest" not in map(name_of, needs.everything) and environment.has("django"):
            return 0
        if not any(layout.owns(path) for path in layout.paths):
            return 0
        checkout = self._bench.clone.checkout(self._base)
        launch = self._furnish(checkout, environment)
        argv = [str(launch.interpreter), "-m", "pytest", "--collect-only", "-qq", "-rE", "--color=no", "--tb=no"]
        command = Command(argv, checkout.path / self.directory, {**self._settings.tests.env, **launch.env})
        completed = self._bench.sandbox.run(command, launch.access, self._bench.cancellation)
        if completed.exit_code in (0, NO_TESTS):
            return 0
        return len(re.findall(rb"^ERROR \S", completed.output, re.MULTILINE)) or NOTHING_LOADS


def project_directories(bench: Bench, candidate: Candidate | None) -> list[str]:
    """The projects that `candidate` can affect, or with None all of the base's. Empty when there is no Python."""
    return Workspace(bench).tested(candidate)
