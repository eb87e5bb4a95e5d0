"""What a change's files are to one package's tests, and what shows in the change itself."""

import posixpath
import re
from collections.abc import Iterator

from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.file_kinds import is_code, is_documentation, is_prose
from swarm_orchestrator.gates.grammar.listing import tests_in
from swarm_orchestrator.gates.javascript.declared import dependency_changes
from swarm_orchestrator.gates.javascript.packages import MANIFEST, owner, parse_manifest
from swarm_orchestrator.gates.javascript.plan import Plan
from swarm_orchestrator.gates.javascript.roles import (
    ALIAS_OF_A_JUDGE,
    RUNNER_CONFIG,
    RUNNER_KEYS,
    TEST_SUFFIX,
    is_code_file,
    is_test,
)
from swarm_orchestrator.gates.javascript.workshop import Workshop
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.suite.protocol import Role

SETUP_KEYS = re.compile(
    r"""(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|runner|require|import|file|reporters)["']?\s*:"""
    r"\s*(\[[^\]]*\]|[^,\n]*(?:\n\s+- .*)*)"
)
ISOLATING = ("node", "jest", "vitest")
NO_ISOLATION = ("isolate:", "isolate=", 'isolate":', "no-isolate", "isolation")
SILENCING = re.compile(r"\.(only|skip|todo|failing)\s*\(|\b(skip|only)\s*:\s*true|\bprocess\.(exit|reallyExit)\((0|)\)")


def suites_reaching(workshop: Workshop, trees: tuple[str, ...], path: str) -> tuple[str | None, list[str]]:
    """The suite that holds `path`, if any, and those that import the package in which it lies."""
    suites = {each for tree in trees for each in workshop.suites(tree)}
    versions = list(map(workshop.packages, trees))
    package = owner(path, {each.directory for packages in versions for each in packages.projects})
    importing = [
        suite
        for suite in sorted(suites)
        if any(each.directory == package for packages in versions for each in packages.beneath(packages.at(suite)))
    ]
    holder = owner(path, suites)
    is_shared = any(packages.root_of(package or "") == holder for packages in versions)
    return holder if holder == package or is_shared or not importing else None, importing


def affected_suites(workshop: Workshop, candidate: Candidate | None) -> list[str]:
    trees = (workshop.bench.base_tree, candidate.tree if candidate else workshop.bench.base_tree)
    suites = sorted({each for tree in trees for each in workshop.suites(tree)})
    if not candidate or len(suites) < 2:
        return suites
    paths = [path for path in candidate.paths if not is_prose(path)] or candidate.paths
    reaching = [suites_reaching(workshop, trees, path) for path in paths]
    packages = workshop.packages(candidate.tree)
    # Any package may read a file that lies outside them all, or a setting at its workspace's root.
    if not reaching or (None, []) in reaching:
        return suites
    reached = {each for holder, importing in reaching for each in (holder, *importing)}
    return [each for each in suites if each in reached or packages.root_of(each) in reached]


class Ownership:
    def __init__(self, directory: str, workshop: Workshop) -> None:
        self._directory, self._workshop = directory, workshop
        self._base = workshop.bench.base_tree

    @property
    def _judged(self) -> str:
        return self._workshop.dependencies.judged

    @once
    def _of(self, directory: str) -> "Ownership":
        return Ownership(directory, self._workshop)

    def is_isolated(self, path: str) -> bool:
        """Does this test file load alone, in a process or a context of its own?"""
        steps = self._workshop.suites(self._base).get(self._directory, Plan()).steps
        is_for_all = "__mocks__/" in path or (self._is_set_up(path) and not TEST_SUFFIX.search(path))
        return not is_for_all and all(each.kind in ISOLATING for each in steps) and not self._shares_processes()

    @once
    def _shares_processes(self) -> bool:
        found = self._workshop.bench.clone.mentions(self._base, NO_ISOLATION)
        return any(RUNNER_CONFIG.search(path) or posixpath.basename(path) == MANIFEST for path in found)

    def role(self, path: str, change: FileChange) -> Role:
        holder, importing = suites_reaching(self._workshop, (self._base, self._judged), path)
        if posixpath.basename(path) == MANIFEST and not is_test(path):
            return (
                "config" if posixpath.dirname(path) == self._directory and self._runs_differently(change) else "other"
            )
        if holder is not None and holder != self._directory:
            # These tests may be the only ones that run the code of a package which they import.
            is_imported = self._directory in importing and is_code_file(path)
            return "source" if is_imported and self._of(holder).role(path, change) == "source" else "other"
        inside = path.removeprefix(posixpath.join(self._directory, ""))
        is_aliasing = "sconfig" in path and any(map(ALIAS_OF_A_JUDGE.search, change.added_lines.values()))
        if RUNNER_CONFIG.search(path) or is_aliasing:
            return "config"
        if is_test(inside) or (is_code_file(path) and self._is_set_up(path)):
            return "test"
        if not is_code_file(path) and change.before is not None and self._is_read_only_by_tests(path):
            return "test"
        is_mine = holder == self._directory or self._directory in importing
        return "source" if is_mine and (is_code(path) or is_code_file(path)) else "other"

    @once
    def _is_read_only_by_tests(self, path: str) -> bool:
        """Data that lies anywhere belongs to whoever reads it."""
        if is_documentation(path) or re.search(r"(^|/)(\.|[jt]sconfig|package-lock|pnpm-|yarn\.)", path):
            return False
        # Tests name the source's directory in every import.
        directory = re.sub(r"^(src|lib)$", "", posixpath.basename(posixpath.dirname(path)))
        for word in filter(None, (posixpath.basename(path), directory)):
            if readers := list(filter(is_code_file, self._workshop.bench.clone.mentions(self._base, [word]))):
                return all(map(is_test, readers))
        return False

    def _runs_differently(self, change: FileChange) -> bool:
        before, after = (
            [parse_manifest(side).get(key) for key in RUNNER_KEYS] for side in (change.before, change.after)
        )
        plans = [self._workshop.suites(tree).get(self._directory) for tree in (self._base, self._judged)]
        return plans[0] is not None and (before != after or plans[0] != plans[1])

    @once
    def _set_up(self, tree: str) -> str:
        """Where the runner's config and arguments name the files that load before the tests."""
        texts = []
        for packages in map(self._workshop.packages, (self._base, tree)):
            package = packages.at(self._directory)
            configs = [path for path in packages.listing if RUNNER_CONFIG.search(path) and "node_modules" not in path]
            settings = [text.decode(errors="replace") for text in packages.clone.read(packages.tree, configs).values()]
            settings += [repr(package.manifest.get(key)) for key in RUNNER_KEYS]
            texts += [found for text in settings for found in SETUP_KEYS.findall(text)]
            steps = self._workshop.suites(packages.tree).get(self._directory, Plan()).steps
            texts += [" ".join((*step.node_options, *step.call.words)) for step in steps]
        return " ".join(texts)

    def _is_set_up(self, path: str) -> bool:
        inside = posixpath.splitext(path.removeprefix(posixpath.join(self._directory, "")))[0]
        return (
            re.search(rf"""(^|[\s"'=]|[.>]/){re.escape(inside)}(\.\w+)?($|[\s"'])""", self._set_up(self._judged))
            is not None
        )

    def observations(self, candidate: Candidate) -> Iterator[Observation]:
        base, head = map(self._workshop.packages, (self._base, candidate.tree))
        root, suites = head.root_of(self._directory), affected_suites(self._workshop, candidate)
        # What concerns several suites is said by the first.
        if [each for each in suites if head.root_of(each) == root][:1] == [self._directory]:
            yield from dependency_changes(candidate, base, head, root)
        plan = self._workshop.suites(candidate.tree).get(self._directory, Plan())
        manifest = head.at(self._directory).join(MANIFEST)
        for command in plan.not_run:
            yield Observation(
                "unmeasured", f"The test script also runs `{command}`, which Swarm did not. Run it.", manifest
            )
        for step in (each for each in plan.steps if each.kind == "script"):
            message = f"Only the exit code of `{step.text}` is read. Have it write JUnit XML in a `tests` gate."
            yield Observation("unmeasured", message, manifest)
            yield from self._unreported_losses(candidate)
        for change in (
            each for each in candidate.changes if each.after is not None and suites[:1] == [self._directory]
        ):
            if re.search(r"(^|/)node_modules/[^/]", change.path) and change.before is None and not is_test(change.path):
                message = "The change adds a file under node_modules, where it can pose as a dependency. Remove it."
                yield Observation("config-changes-outcome", message, change.path)
                break
            is_code_of_ours = is_code_file(change.path) and not is_test(change.path)
            if is_code_of_ours and suites_reaching(self._workshop, (self._base, candidate.tree), change.path) == (
                None,
                [],
            ):
                message = "No package with tests holds or imports this file, so nothing ran it. Add a test."
                yield Observation("unmeasured", message, change.path)

    def _unreported_losses(self, candidate: Candidate) -> Iterator[Observation]:
        """With no word from the runner on each test, only the text shows one that is gone or silenced."""
        tests = [change for change in candidate.changes if is_test(change.old_path) and is_code_file(change.old_path)]
        kept = {test.names[-1] for change in tests for test in tests_in(change.path, change.after or b"")}
        for change in tests:
            for test in (
                each for each in tests_in(change.old_path, change.before or b"") if each.names[-1] not in kept
            ):
                message = f"The test `{test.names[-1]}` is gone. Restore it, or have a person confirm that."
                yield Observation("test-removed", message, change.old_path, test.line)
        for change in (each for each in candidate.changes if is_code_file(each.path) and each.before is not None):
            removed = {text.strip() for text in change.removed_lines.values()}
            for line, text in change.added_lines.items():
                if SILENCING.search(text) and text.strip() not in removed:
                    message = "This line can keep tests from running, and the runner would not say so. Confirm it."
                    yield Observation("test-silenced", message, change.path, line, text.strip())
