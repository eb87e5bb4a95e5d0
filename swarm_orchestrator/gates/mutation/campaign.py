"""Deciding mutants: a quick trial each, then the whole suite on all that are left at once."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field, replace
from typing import Literal

from swarm_orchestrator.gates.mutation.choice import QUICK_SECONDS, likely_killers, quick_slice
from swarm_orchestrator.gates.mutation.operators import Mutant
from swarm_orchestrator.gates.suite.protocol import Case, Selection, SuiteRun, Trial
from swarm_orchestrator.gates.suite.runs import CORES, Helper, Runs, patience_after

Fate = Literal["killed", "survived", "timedOut", "undecided", "notRun"]

TRIALS_PER_PROCESS = 8
FILES_FOR_AN_IMPORT_MUTANT = 2
ATTRIBUTION_SECONDS = 0.3
RUNS_KEPT_TO_CONFIRM = 4
ROUNDS_FOR_A_FLAKE, TESTS_CHECKED_FOR_FLAKES = 4, 10


@dataclass
class Campaign:
    runs: Runs
    pool: Executor
    tree: str
    head: SuiteRun
    covering: Mapping[tuple[str, int], Sequence[Case]]
    """The passing tests that ran each statement."""
    written: Collection[str]
    deadline: float
    can_fork: bool
    on_spare_core: Callable[[], object] = lambda: None
    """Called once the trials no longer fill every core. Confirming takes only one."""
    fates: dict[Mutant, Fate] = field(default_factory=dict)
    witnesses: dict[Mutant, str] = field(default_factory=dict)
    _unswappable: set[Mutant] = field(default_factory=set)
    _unloadable: set[Mutant] = field(default_factory=set)

    def needs_a_process(self, mutant: Mutant) -> bool:
        in_tests = mutant.functions and self._covering(mutant)
        return not (self.can_fork and in_tests) or mutant in self._unswappable

    def decide(self, chains: Sequence[Sequence[Mutant]]) -> None:
        self.fates.update((chain[0], "notRun") for chain in chains)
        # Beside a build, a few more tests cost little.
        seconds = QUICK_SECONDS + self.head.build_seconds / 4
        self._try([(chain, quick_slice(self._candidates(chain[0]), seconds)) for chain in chains], witness=True)
        suspects = {(each.path, each.line): each for each, fate in self.fates.items() if fate == "undecided"}
        for mutant in [
            each for each, fate in self.fates.items() if fate == "undecided" and each not in suspects.values()
        ]:
            del self.fates[mutant]
        self._confirm(list(suspects.values()))

    def _candidates(self, mutant: Mutant) -> list[Case]:
        cases = self._covering(mutant)
        if cases:
            return likely_killers(cases, self.written)
        # No test is on the stack while a module loads. Those that run its other new lines are the best guess.
        nearby = {case.id: case for (path, _), each in self.covering.items() if path == mutant.path for case in each}
        nearby |= {id: self.head.cases[id] for id in self.written if self.head.outcome(id) == "passed"}
        ordered = likely_killers(nearby.values(), self.written)
        files = list(dict.fromkeys(case.file for case in ordered))[:FILES_FOR_AN_IMPORT_MUTANT]
        return [case for case in ordered if case.file in files]

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _try(self, plans: Sequence[tuple[Sequence[Mutant], Sequence[Case]]], witness: bool = False) -> None:
        """Each mutant alone, against a few tests. One that they do not stop is left undecided."""
        self.fates.update((chain[0], "undecided") for chain, cases in plans if not cases)
        trials = [Trial(tuple(chain), tuple(cases)) for chain, cases in plans if cases]
        forked = sorted((each for each in trials if not self.needs_a_process(each.mutants[0])), key=_first_file)
        wanted = max(1, sum(len(each.mutants) for each in forked) // TRIALS_PER_PROCESS)
        helpers = self.runs.recruit(wanted - CORES) if wanted > CORES else ()
        places = [*[None] * min(CORES, wanted), *helpers]
        count = len(places)
        shares = [forked[len(forked) * index // count : len(forked) * (index + 1) // count] for index in range(count)]
        jobs = [
            self.pool.submit(self._in_forks, own, witness, at) for own, at in zip(shares, places, strict=True) if own
        ]
        jobs += [self.pool.submit(self._on_disk, each) for each in trials if self.needs_a_process(each.mutants[0])]
        finished = as_completed(jobs)
        for _ in range(len(jobs) - CORES + 1):
            next(finished)
        self.on_spare_core()
        for job in jobs:
            job.result()

    def _in_forks(self, trials: Sequence[Trial], witness: bool, helper: Helper | None) -> None:
        ids = tuple(dict.fromkeys(case.id for trial in trials for case in trial.tests))
        # Where every mutant is a build, the first trials would use up the time in which survivors are confirmed.
        kept = min(RUNS_KEPT_TO_CONFIRM * self.head.seconds, self._seconds_left() / 2) if self.head.build_seconds else 0
        selection = Selection(ids, trials=tuple(trials), witness=witness, deadline=self.deadline - kept * witness)
        run = self._handed_over(helper, selection) if helper else self.runs.some(self.tree, selection)
        for mutant, result in run.trials.items():
            self.fates[mutant] = result.outcome if result.outcome in ("killed", "timedOut") else "undecided"
            if result.outcome == "unswappable":
                self._unswappable.add(mutant)
            if result.outcome == "unloadable":
                self._unloadable.add(mutant)
            if result.witness:
                self.witnesses[mutant] = result.witness

    def _handed_over(self, helper: Helper, selection: Selection) -> SuiteRun:
        """The time that a helper takes to get ready, or to fail, is not taken from the mutants."""
        started, deadline = time.monotonic(), self.deadline
        run = helper(selection)
        lost = time.monotonic() - started - (run.seconds if run else 0)
        self.deadline = max(self.deadline, deadline + lost)
        return run or self.runs.some(self.tree, replace(selection, deadline=(selection.deadline or deadline) + lost))

    def _on_disk(self, trial: Trial) -> None:
        for mutant in trial.mutants:
            if self._seconds_left() <= 0:
                return
            run = self._mutated_run([mutant], tuple(case.id for case in trial.tests))
            self.fates[mutant] = self._fate_alone(run) or "undecided"
            if self.fates[mutant] == "undecided":
                if self._did_not_load(run):
                    self._unloadable.add(mutant)
                return

    def _mutated_run(self, mutants: Sequence[Mutant], only: tuple[str, ...] | None) -> SuiteRun:
        patience = patience_after(self.head)
        selection = Selection(only, mutants=tuple(mutants), patience=patience, deadline=self.deadline, bond=False)
        return self.runs.some(self.tree, selection)

    def _failing(self, run: SuiteRun) -> list[Case]:
        return [
            case for id, case in run.cases.items() if case.outcome == "failed" and self.head.outcome(id) == "passed"
        ]

    def _did_not_load(self, run: SuiteRun) -> bool:
        broken = any(
            case.is_file and case.outcome == "failed" and id not in self.head.cases for id, case in run.cases.items()
        )
        return broken or (run.problem is not None and not run.cases and self._seconds_left() > 0)

    def _fate_alone(self, run: SuiteRun) -> Fate | None:
        """What some tests show of one mutant. A test counts only if it passes again without the mutant."""
        failing = sorted(self._failing(run), key=lambda case: (case.hung, self.head.cases[case.id].seconds))[:3]
        control = self.runs.some(self.tree, Selection(tuple(case.id for case in failing)))
        return _stopped_by([case for case in failing if control.outcome(case.id) == "passed"])

    def _is_complete(self, run: SuiteRun) -> bool:
        return not (run.problem or run.unfinished or self._did_not_load(run))

    def _undecided(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        return [each for each in mutants if self.fates[each] == "undecided" and each not in self._unloadable]

    def _confirm(self, mutants: Sequence[Mutant]) -> None:
        """On disk and all at once, since caches, subprocesses and the order of tests can hide a kill from a fork."""
        suspects = self._undecided(mutants)
        if not suspects or self.head.seconds > self._seconds_left():
            return
        run = self._mutated_run(suspects, None)
        failing = [self.head.cases[case.id] for case in self._failing(run)]
        accused = [(each, self._accusers(each, failing)) for each in suspects if not self.needs_a_process(each)]
        self._try([([each], cases) for each, cases in accused if cases])
        left = self._undecided(suspects)
        explained = {case.id for each in suspects if each not in left for case in self._covering(each)}
        alone = self._alone([case for case in failing if case.id not in explained])
        owed = {case.id for case in failing if case.id not in explained and len(alone.get(case.id, ())) < 2}
        if left == suspects and not owed and self._is_complete(run):
            self.fates.update((each, "survived") for each in suspects)
            return
        if len(suspects) == 1 and left:
            self.fates[left[0]] = _stopped_by([run.cases[id] for id in owed]) or "undecided"
            return
        # Tests that passed with every suspect in place need not run again.
        only = (*(case.id for case in failing if case.id in explained or case.id in owed), *run.unfinished)
        can_narrow = not run.problem and not self._did_not_load(run) and {"failed"} not in alone.values()
        if left and not (can_narrow and self._narrow(left, only, owed)):
            left = self._undecided(left)
            for job in [self.pool.submit(self._confirm, half) for half in (left[::2], left[1::2])]:
                job.result()

    def _narrow(self, suspects: Sequence[Mutant], only: tuple[str, ...], owed: set[str]) -> bool:
        """Bisect on a few tests. False if the failures in `owed` need the rest of the suite to show."""
        if self._seconds_left() <= 0:
            return True
        run = self._mutated_run(suspects, only)
        failing = tuple(case.id for case in self._failing(run))
        if not owed.issubset((*failing, *run.unfinished)) or run.problem or self._did_not_load(run):
            return False
        if not failing and self._is_complete(run):
            self.fates.update((each, "survived") for each in suspects)
            return True
        if len(suspects) == 1:
            self.fates[suspects[0]] = self._fate_alone(run) or "undecided"
            return self.fates[suspects[0]] != "undecided"
        halves = self._halves(suspects, failing)
        jobs = [self.pool.submit(self._narrow, half, (*failing, *run.unfinished), set()) for half in halves]
        results = [job.result() for job in jobs]
        return all(results)

    def _halves(self, suspects: Sequence[Mutant], failing: Collection[str]) -> list[Sequence[Mutant]]:
        """Those whose line no failing test ran are likely to pass together, however many they are."""
        ids = set(failing)
        near = [each for each in suspects if any(case.id in ids for case in self._covering(each))]
        far = [each for each in suspects if each not in near]
        return [near, far] if near and far else [suspects[::2], suspects[1::2]]

    def _covering(self, mutant: Mutant) -> Sequence[Case]:
        return self.covering.get((mutant.path, mutant.line), ())

    def _accusers(self, mutant: Mutant, failing: Sequence[Case]) -> list[Case]:
        """The failing tests that ran this mutant's line."""
        ran_it = {case.id for case in self._covering(mutant)}
        ordered = sorted((case for case in failing if case.id in ran_it), key=lambda case: case.seconds)
        return quick_slice(ordered) or ordered[:1]

    def _alone(self, cases: Sequence[Case]) -> dict[str, set[str]]:
        """How some of them fare by themselves and unmutated. Two outcomes make a flake, which accuses no mutant."""
        ids = tuple(case.id for case in quick_slice(cases, ATTRIBUTION_SECONDS)[:TESTS_CHECKED_FOR_FLAKES])
        again = self.runs.some(self.tree, Selection(ids, rounds=ROUNDS_FOR_A_FLAKE))
        return {id: set(case.outcomes) for id, case in again.cases.items()}


def _stopped_by(failing: Sequence[Case]) -> Fate | None:
    return None if not failing else "timedOut" if all(case.hung for case in failing) else "killed"


def _first_file(trial: Trial) -> str:
    return trial.tests[0].file
