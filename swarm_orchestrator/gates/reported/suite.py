"""A runner that reports on its tests, behind the protocol that every ecosystem shares."""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from swarm_orchestrator import __version__
from swarm_orchestrator.base.settings import SuiteSettings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.grammar.gaming.checks import attempts_on_the_runner
from swarm_orchestrator.gates.grammar.reading import Reading, definition, gamed_tests
from swarm_orchestrator.gates.grammar.support import changed_support
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.reported.rows import NAMESAKE, as_run, names_by_file
from swarm_orchestrator.gates.reported.runner import Request, Runner
from swarm_orchestrator.gates.reported.trials import freshen, try_in_turn
from swarm_orchestrator.gates.suite.protocol import Case, Definition, GreenTest, Role, Selection, SuiteRun, Support
from swarm_orchestrator.gates.suite.runs import HANG_FACTOR, HANG_SLACK_S, MIN_ROUNDS, ROUNDS_BUDGET_S
from swarm_orchestrator.system.clone import Worktree

# A run that starts before the deadline may finish.
GRACE_S = 3


class ReportedSuite:
    def __init__(self, runner: Runner, bench: Bench, settings: SuiteSettings) -> None:
        self.name = f"tests:{runner.directory}" if runner.directory else "tests"
        self._runner, self._bench, self._settings = runner, bench, settings
        self._reading = Reading(bench.clone, bench.base_tree)
        self._whole: dict[str, SuiteRun] = {}

    def identity(self) -> str:
        confinement = f"{self._bench.sandbox.backend} {self._bench.sandbox.allowances}"
        own = [type(self._runner).__name__, self._runner.directory, self._runner.identity()]
        return "\n".join([__version__, self._settings.model_dump_json(), confinement, *own])

    def run(self, checkout: Worktree, selection: Selection) -> SuiteRun:
        if selection.trials:
            return self._try(checkout, selection)
        if selection.mutants:
            freshen(checkout.path, selection.mutants)
            return self._once(checkout, selection)
        if selection.examine is not None:
            return self._examine(checkout, selection)
        run = self._in_rounds(checkout, selection)
        if selection.only is not None:
            return run
        run = replace(run, cases=self._placed(checkout.tree, run.cases))
        if not selection.without:
            self._whole.setdefault(checkout.tree, run)
        return run

    def _once(self, checkout: Worktree, selection: Selection, bail: bool = False) -> SuiteRun:
        stall, deadline = self._settings.stall_seconds, selection.deadline
        request = Request(
            self._settings.timeout_minutes * 60 if deadline is None else max(0, deadline - time.monotonic()) + GRACE_S,
            lambda id: min((selection.patience and selection.patience(id)) or stall, stall),
            None if selection.only is None else names_by_file(selection.only),
            frozenset(NAMESAKE.sub("", id) for id in selection.without),
            selection.watch,
            f"t{secrets.token_hex(5)}" if selection.only is None and selection.bond else None,
            bail,
            selection.twice,
        )
        with _planted(checkout.path, self._runner.bond(checkout, request.bond) if request.bond else {}):
            run = as_run(self._runner.run(checkout, request), request)
        asked = set(run.cases if selection.only is None or "." in selection.only else selection.only)
        decided = set(selection.without)
        cases = {id: case for id, case in run.cases.items() if id in asked or case.is_file or case.file in asked}
        return replace(run, cases={id: case for id, case in cases.items() if id not in decided})

    def _in_rounds(self, checkout: Worktree, selection: Selection) -> SuiteRun:
        """A round costs a start of the runner, so there may be fewer than were asked for."""
        runs = [self._once(checkout, selection)]
        while len(runs) < selection.rounds:
            varies = any(len({run.outcome(id) for run in runs}) > 1 for id in runs[0].cases)
            if len(runs) >= MIN_ROUNDS and sum(run.seconds for run in runs) > ROUNDS_BUDGET_S * (5 if varies else 1):
                break
            checkout.restore()
            runs.append(self._once(checkout, selection))
        cases = {
            id: replace(
                case, outcomes=tuple(each for run in runs if id in run.cases for each in run.cases[id].outcomes)
            )
            for id, case in runs[0].cases.items()
        }
        return replace(runs[0], cases=cases)

    def _try(self, checkout: Worktree, selection: Selection) -> SuiteRun:
        def some(tests: Sequence[Case], is_mutated: bool) -> SuiteRun:
            allowed = {case.id: HANG_SLACK_S + HANG_FACTOR * case.seconds for case in tests}
            own = Selection(tuple(allowed), patience=allowed.get, deadline=selection.deadline)
            return self._once(checkout, own if is_mutated else Selection(tuple(allowed)), bail=is_mutated)

        deadline = selection.deadline or float("inf")
        with self._runner.warm(checkout):
            return SuiteRun({}, trials=try_in_turn(checkout.path, selection.trials, some, deadline))

    def _examine(self, checkout: Worktree, selection: Selection) -> SuiteRun:
        """Checks are read from the text, so a test that has run in this tree need not run again."""
        known, ids = self._whole.get(checkout.tree, SuiteRun({})), selection.only or ()
        if all(id in known.cases for id in ids):
            run = SuiteRun({id: known.cases[id] for id in ids})
        else:
            run = self._once(checkout, selection)
        return replace(run, cases=self._reading.examined(checkout.tree, self._placed(checkout.tree, run.cases)))

    def _placed(self, tree: str, cases: Mapping[str, Case]) -> dict[str, Case]:
        inline = set(filter(self._runner.holds_inline_tests, {case.path for case in cases.values()}))
        located = self._reading.located(tree, cases)
        return {id: replace(case, is_inline=True) if case.path in inline else case for id, case in located.items()}

    def roles(self, candidate: Candidate) -> Mapping[str, Role]:
        return {path: self._runner.role(path, change) for change in candidate.changes for path in sorted(change.paths)}

    def splice(self, path: str, code: bytes, tests: bytes) -> bytes:
        return self._runner.splice(path, code, tests)

    def observations(self, candidate: Candidate) -> Iterable[Observation]:
        own = [change for change in candidate.changes if self._runner.role(change.path, change) != "other"]
        return [*self._runner.observations(candidate), *attempts_on_the_runner(own)]

    def definition(self, source: bytes | None, case: Case) -> Definition | None:
        return definition(source, case) if source else None

    def changed_support(self, change: FileChange) -> Support | None:
        return changed_support(change)

    def examined_files(self, tree: str, cases: Iterable[Case]) -> tuple[str, ...]:
        return tuple(sorted({case.path for case in cases}))

    def keeps_state(self, source_changes: Sequence[FileChange]) -> bool:
        return False

    def gaming(self, source_changes: Sequence[FileChange], green: Sequence[GreenTest]) -> Iterable[Observation]:
        return gamed_tests(source_changes, green)


@contextmanager
def _planted(root: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Never through a link, since we write outside the sandbox."""
    paths = {root / name: content for name, content in files.items() if (root / name).resolve() == root / name}
    for path, content in paths.items():
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    try:
        yield
    finally:
        for path in (path for path in paths if path.resolve() == path):
            with suppress(OSError):
                path.unlink()
