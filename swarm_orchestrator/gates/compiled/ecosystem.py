"""Which projects of one language a change can affect, and a shell in which they run."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, Generic

from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.compiled.checker import Built, Tool
from swarm_orchestrator.gates.ecosystem import Ecosystem, Project
from swarm_orchestrator.gates.file_kinds import is_documentation
from swarm_orchestrator.gates.grammar.source import GrammarSource
from swarm_orchestrator.gates.measurement import Gate, Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.reported.suite import ReportedSuite
from swarm_orchestrator.gates.static.gate import StaticGate
from swarm_orchestrator.gates.static.invocations import is_under
from swarm_orchestrator.gates.suite.depth import AddedSource
from swarm_orchestrator.gates.suite.protocol import Role
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access

# Each needs its dependencies built before a worker's first command. The rest share the first one's caches.
MAX_PREPARED_FOR_A_SHELL = 4


class BuiltEcosystem(Ecosystem, Generic[Built]):
    compiler_errors: ClassVar[tuple[bytes, ...]]

    def __init__(self, bench: Bench, settings: Settings) -> None:
        self.bench, self.settings = bench, settings

    def directories(self, tree: str) -> Iterable[str]:
        raise NotImplementedError

    def create(self, directory: str, tree: str) -> Built:
        raise NotImplementedError

    def holds_tests(self, tree: str) -> Iterable[str]:
        """The files that do."""
        raise NotImplementedError

    def names(self, project: Built, tree: str) -> Iterable[str]:
        """By which another project's manifest would depend on it."""
        return [f"/{project.directory.rpartition('/')[2]}" if project.directory else ".."]

    def tools(self, project: Built) -> Iterable[Tool[Built]]:
        return ()

    @once
    def _directories(self, tree: str) -> list[str]:
        return sorted(self.directories(tree))

    @once
    def _made(self, directory: str, tree: str) -> Built:
        return self.create(directory, tree)

    def _project(self, directory: str, tree: str) -> Built:
        """As the base has it, unless the change creates it."""
        base = self.bench.base_tree
        return self._made(directory, base if directory in self._directories(base) else tree)

    def _all(self, tree: str) -> list[str]:
        return sorted({*self._directories(self.bench.base_tree), *self._directories(tree)})

    def _owner(self, path: str, tree: str) -> str | None:
        return max((each for each in self._all(tree) if is_under(path, [each])), key=len, default=None)

    @once
    def _tested(self, tree: str) -> list[str]:
        owners = {self._owner(path, tree) for each in {self.bench.base_tree, tree} for path in self.holds_tests(each)}
        return [each for each in self._all(tree) if each in owners]

    def has_tests(self, tree: str) -> bool:
        return bool(self._tested(tree))

    def _affected(self, candidate: Candidate) -> list[str]:
        tree, every = candidate.tree, self._all(candidate.tree)
        owners = {self._owner(path, tree) for path in candidate.paths if not is_documentation(path)}
        return every if None in owners else self._with_dependents(owners, tree)

    def _with_dependents(self, owners: Collection[str | None], tree: str) -> list[str]:
        every = self._all(tree)
        found = [each for each in every if each in owners]
        manifests = {each: b"".join(self._project(each, tree).read_manifests(tree).values()) for each in every}
        for directory in found:
            names = [name.encode() for name in self.names(self._project(directory, tree), tree)]
            found += [each for each in every if each not in found and any(name in manifests[each] for name in names)]
        return sorted(found)

    def projects(self, candidate: Candidate | None) -> Sequence[Project]:
        tree = candidate.tree if candidate else self.bench.base_tree
        chosen = tested = self._tested(tree)
        if candidate:
            chosen = [each for each in self._affected(candidate) if each in tested]
        runners = (self._project(directory, tree) for directory in chosen or tested[:1])
        return [Project(_Suite(self, each), GrammarSource(each.is_isolated), each.directory) for each in runners]

    def is_anothers(self, path: str, directory: str, tree: str) -> bool:
        """Does another project's suite measure it?"""
        owner = self._owner(path, tree)
        return owner != directory and owner in self._tested(tree)

    def is_untested(self, path: str, tree: str) -> bool:
        """Does no project with tests build it, or depend on the one that holds it?"""
        owner, tested = self._owner(path, tree), self._tested(tree)
        if owner is not None and owner in tested:
            return self._project(owner, tree).leaves_out(path, tree)
        return set(tested).isdisjoint(self._with_dependents([owner], tree))

    def static_gates(self, candidate: Candidate) -> Iterator[Gate]:
        for directory in self._affected(candidate) if self.settings.detect_gates else ():
            project = self._project(directory, candidate.tree)
            yield from (StaticGate(tool, self.bench.clone) for tool in self.tools(project))

    def _for_a_shell(self, checkout: Worktree) -> list[Built]:
        directories = self._tested(checkout.tree) or self._all(checkout.tree)
        present = (each for each in directories if each in self._directories(checkout.tree))
        return [self._project(directory, checkout.tree) for directory in present]

    def test_commands(self, checkout: Worktree) -> Iterator[str]:
        shared = self.workplace(checkout)[0]
        for index, project in enumerate(self._for_a_shell(checkout)):
            env = project.launch(checkout).env if index < MAX_PREPARED_FOR_A_SHELL else {}
            own = [f"{name}={shlex.quote(value)}" for name, value in env.items() if shared.get(name) != value]
            command = " ".join([*own, shlex.join(project.test_command())])
            yield f"cd {shlex.quote(project.directory)} && {command}" if project.directory else command

    def workplace(self, checkout: Worktree) -> tuple[dict[str, str], Access]:
        launches = []
        for project in self._for_a_shell(checkout)[:MAX_PREPARED_FOR_A_SHELL]:
            try:
                launches.append(project.launch(checkout))
            except Cancelled:
                raise
            except SwarmError:
                # A gate of the user's own may be there for the very reason that we cannot build this.
                continue
        writable = tuple(path for each in launches for path in each.access.writable)
        readable = tuple(path for each in launches for path in each.access.readable)
        return dict(launches[0].env) if launches else {}, Access(writable, readable)

    def failed_to_build(self, output: bytes) -> bool:
        return any(sign in output for sign in self.compiler_errors)


class _Suite(ReportedSuite, Generic[Built]):
    def __init__(self, ecosystem: BuiltEcosystem[Built], runner: Built) -> None:
        super().__init__(runner, ecosystem.bench, ecosystem.settings.tests)
        self._ecosystem, self._directory, self._suffixes = ecosystem, runner.directory, runner.suffixes

    def observations(self, candidate: Candidate) -> Iterator[Observation]:
        yield from super().observations(candidate)
        own = (change for change in candidate.changes if change.path.endswith(self._suffixes))
        untested = [change for change in own if self._ecosystem.is_untested(change.path, candidate.tree)]
        yield from AddedSource(GrammarSource(), untested).untested(untested)

    def roles(self, candidate: Candidate) -> Mapping[str, Role]:
        return {
            path: "other" if self._ecosystem.is_anothers(path, self._directory, candidate.tree) else role
            for path, role in super().roles(candidate).items()
        }
