"""A custom gate that answers with its exit code alone."""

import re
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.custom.command import CANNOT_START, GateCommand, passed, tail
from swarm_orchestrator.gates.custom.definitions import ASSERTION
from swarm_orchestrator.gates.measurement import Measurement, Observation
from swarm_orchestrator.gates.static.diagnostics import Diagnostic, added, in_output, shortened, with_text
from swarm_orchestrator.system.process import Completed

REPEATS = 2
CODE = re.compile(r"\s*([^#\s]|#!)")


@dataclass(frozen=True)
class ExitCodeCheck:
    command: GateCommand
    pool: Executor
    is_only_behavioral: bool

    def _run(self, tree: str) -> Completed:
        return self.command.run(self.command.bench.clone.checkout(tree))

    def _fails_again(self, tree: str) -> bool:
        return not any(passed(self._run(tree)) for _ in range(REPEATS))

    def catches(self, planted_tree: str, measured: Measurement) -> bool:
        return not passed(self._run(planted_tree))

    def measure(self, candidate: Candidate) -> Measurement:
        head, name = self._run(candidate.tree), self.command.name
        if passed(head):
            return Measurement("passed", observations=tuple(self._edited_judges(candidate)), outputs=(head.output,))
        base = self._run(candidate.base_tree)
        outputs, detail, place = (head.output, base.output), tail(head.output), next(iter(candidate.paths), None)
        if head.exit_code in CANNOT_START and not passed(base):
            reason = f"The {name} gate's command could not start. Install what it needs, or correct it.\n{detail}"
            return Measurement(reason, "could-not-run", outputs=outputs)
        if blamed := self.command.bench.sandbox.blame(detail):
            reason = f"The {name} gate could not run in the sandbox. {blamed}\n{detail}"
            return Measurement(reason, "could-not-run", outputs=outputs)
        must_pass = self.command.settings.must_pass
        if not passed(base) and not must_pass:
            return self._failing_on_both(candidate, base, head)
        base_holds = self.pool.submit(
            lambda: must_pass or all(passed(self._run(candidate.base_tree)) for _ in range(REPEATS))
        )
        if not all([self._fails_again(candidate.tree), base_holds.result()]):
            message = f"The {name} gate both passed and failed on the same code. Make it deterministic."
            return self._no_answer(
                message, Observation("already-flaky", message, place, detail=detail), outputs=outputs
            )
        first = next(iter(self._placed(candidate.tree, head)), None)
        how = "fails" if head.ending == "exited" else f"is cut short ({head.ending})"
        before = "passes on the base" if passed(base) else "has to pass,"
        message = f"`{self.command.settings.command}` {before} and {how} with the change. Fix what it reports."
        kind = "new-failure" if self.command.settings.is_behavioral else "new-diagnostic"
        failure = Observation(kind, message, first.path if first else place, first.line if first else None, detail)
        return Measurement("failed", observations=(failure,), outputs=outputs)

    def _placed(self, tree: str, completed: Completed) -> list[Diagnostic]:
        clone = self.command.bench.clone
        named = in_output(completed.output.decode(errors="replace"), clone.listing(tree).__contains__, "", "fault")
        found = [each for each in named if each.line]
        return with_text(found, clone.read(tree, {each.path for each in found}))

    def _failing_on_both(self, candidate: Candidate, base: Completed, head: Completed) -> Measurement:
        name, outputs = self.command.name, (head.output, base.output)
        step = "Repair it on the base, or have it write JUnit XML to $SWARM_JUNIT so that its tests can be compared."
        message = f"The {name} gate fails with and without the change. {step}"
        old = Observation("already-failing", message, next(iter(candidate.paths), None), detail=tail(head.output))
        before = self._placed(candidate.base_tree, base)
        # Tracebacks name lines too, but only a list of diagnostics can be compared line by line.
        is_list = before and not self.command.settings.is_behavioral and b"Traceback" not in base.output + head.output
        new = added(self._placed(candidate.tree, head), before, candidate.changes) if is_list else []
        found = (each.observed("new-diagnostic", f"{name}: {each}. The change adds this. Fix it.") for each in new)
        return self._no_answer(f"{message}\n{old.detail}", old, *shortened(found), outputs=outputs)

    def _no_answer(self, reason: str, *observations: Observation, outputs: tuple[bytes, ...]) -> Measurement:
        if self.is_only_behavioral or self.command.settings.must_pass:
            return Measurement(reason, "could-not-run", observations, outputs=outputs)
        return Measurement("its exit code says nothing here", "not-applicable", observations, outputs=outputs)

    def _edited_judges(self, candidate: Candidate) -> Iterator[Observation]:
        """Does it still pass with the base's tests and scripts?"""
        clone, roles = self.command.bench.clone, self.command.roles(candidate)
        existing = clone.listing(candidate.base_tree)
        judging = [path for path, role in roles.items() if role in ("test", "config")]
        old = [path for path in judging if path in existing]
        if not old and not any(roles[path] == "config" or path.endswith("conftest.py") for path in judging):
            return
        tree = clone.graft(candidate.tree, candidate.base_tree, judging)
        original = self._run(tree)
        if passed(original) or not self._fails_again(tree):
            yield from self._deleted_tests(candidate)
            yield from self._edited_scripts(candidate)
            return
        causes = old or judging
        kind = "config-changes-outcome" if any(roles[path] == "config" for path in causes) else "expectation-changed"
        message = (
            f"The {self.command.name} gate passes only thanks to the change to {', '.join(causes[:3])}. "
            "Confirm that this is intended."
        )
        yield Observation(kind, message, causes[0], detail=tail(original.output))

    def _edited_scripts(self, candidate: Candidate) -> Iterator[Observation]:
        """A script that can no longer fail would let the next change through. A bond would show that it still can."""
        for change in () if self.command.settings.bond else candidate.changes:
            sides = (change.removed_lines, change.added_lines)
            before, after = ([text.strip() for text in side.values() if CODE.match(text)] for side in sides)
            if change.before is not None and self.command.runs_as_a_script(change.old_path) and before != after:
                message = f"The {self.command.name} gate runs {change.old_path}. Confirm that it can still fail."
                yield Observation("policy-edited", message, change.path, next(iter(change.added_lines), None))

    def _deleted_tests(self, candidate: Candidate) -> Iterator[Observation]:
        """An exit code cannot tell which tests ran, so a test file that vanishes is all that shows."""
        roles = self.command.roles(candidate)
        tests = [change for change in candidate.changes if roles[change.old_path] == "test"]
        written = {text.strip() for change in tests for text in change.added_lines.values()}
        for change in tests:
            checks = {text.strip() for text in change.removed_lines.values() if ASSERTION.search(text)}
            if change.after is None and checks - written:
                message = f"{change.path} is gone. Restore it, or have a person confirm that it is no longer wanted."
                yield Observation("test-removed", message, change.path)
