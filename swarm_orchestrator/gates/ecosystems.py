"""The ecosystems of one repository together: which a change can affect, and a shell in which all of them run."""

import os
import posixpath
from collections.abc import Callable, Iterable
from typing import TypeVar

from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.ecosystem import Ecosystem
from swarm_orchestrator.gates.file_kinds import is_code, is_documentation
from swarm_orchestrator.gates.languages import LANGUAGES, Language
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.suite.protocol import Role
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access

Answer = TypeVar("Answer")


class Ecosystems:
    def __init__(self, bench: Bench, settings: Settings) -> None:
        self._bench, self._settings = bench, settings

    @once
    def _loaded(self, language: Language) -> Ecosystem:
        return language.load(self._bench, self._settings)

    @once
    def present(self, tree: str) -> dict[Language, Ecosystem]:
        """In `tree` or in the base, with the base's first."""
        trees = dict.fromkeys((self._bench.base_tree, tree))
        shown = (language for each in trees for language in LANGUAGES if language.shows_in(self._listing(each)))
        return {language: self._loaded(language) for language in shown}

    def _listing(self, tree: str) -> Iterable[str]:
        return self._bench.clone.listing(tree)

    @once
    def tested(self, tree: str) -> dict[Language, Ecosystem]:
        """Those with tests, the base's first. If none has any, all of them: a runner may find what we do not."""
        present = self.present(tree)
        if len(present) < 2:
            return present
        trees = dict.fromkeys((self._bench.base_tree, tree))
        return {language: own for each in trees for language, own in present.items() if own.has_tests(each)} or present

    def affected(self, candidate: Candidate) -> dict[Language, Ecosystem]:
        tested = self.tested(candidate.tree)
        return {language: own for language, own in tested.items() if not self._spares(candidate, language)}

    def _spares(self, candidate: Candidate, language: Language) -> bool:
        """Only if the change is to code that other suites run, and no file of this language leads there."""
        others = [each for each in self.tested(candidate.tree) if each != language]
        paths = [path for path in candidate.paths if not is_documentation(path)]
        changed = [each for each in others if any(map(each.speaks, paths))]
        if candidate.paths and not paths:
            return language != next(iter(self.tested(candidate.tree)))
        if not changed or any(map(language.speaks, paths)):
            return False
        words = {word for each in changed for word in each.bridges} | set(map(posixpath.basename, paths))
        # Data may be read by its directory's name alone, and settings by a tool that no file mentions.
        data = [path for path in paths if not any(each.speaks(path) for each in changed)]
        if any(posixpath.basename(path).startswith(".") or is_code(path) for path in data):
            return False
        words |= {posixpath.basename(posixpath.dirname(path)) for path in data} - {""}
        return not any(map(language.speaks, self._bench.clone.mentions(candidate.base_tree, words)))

    def recast(self, language: Language, candidate: Candidate) -> dict[str, Role]:
        """Other languages' files: nothing to this one's suite if another measures them, else source that it cannot."""
        tested = self.tested(candidate.tree)
        return {
            path: "other" if other in tested else "source"
            for other in self.present(candidate.tree)
            for path in candidate.paths
            if other != language and other.speaks(path) and (other in tested or is_code(path))
        }

    def _from_each(self, checkout: Worktree, ask: Callable[[Ecosystem], Answer]) -> list[Answer]:
        """One toolchain that is missing must not keep a worker from the others. Its gate will say what is wrong."""
        answers, errors = [], []
        for ecosystem in self.tested(checkout.tree).values():
            try:
                answers.append(ask(ecosystem))
            except (Cancelled, UsageError):
                raise
            except SwarmError as error:
                errors.append(error)
        if errors and not answers:
            raise errors[0]
        return answers

    def test_commands(self, checkout: Worktree) -> list[str]:
        return [
            each for own in self._from_each(checkout, lambda one: list(one.test_commands(checkout))) for each in own
        ]

    def workplace(self, checkout: Worktree) -> tuple[dict[str, str], Access]:
        places = self._from_each(checkout, lambda one: one.workplace(checkout))
        env = {name: value for own, _ in reversed(places) for name, value in own.items()}
        paths = [entry for own, _ in places if "PATH" in own for entry in own["PATH"].split(os.pathsep)]
        standing = self._bench.sandbox.environment["PATH"].split(os.pathsep)
        env["PATH"] = os.pathsep.join(dict.fromkeys([*(each for each in paths if each not in standing), *standing]))
        writable = (checkout.path, *(path for _, access in places for path in access.writable))
        readable = (checkout.git_directory, *(path for _, access in places for path in access.readable))
        return env, Access(tuple(dict.fromkeys(writable)), tuple(dict.fromkeys(readable)))
