"""How deeply the tests check a change's source: which added lines they run, and which mutants they notice."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from swarm_orchestrator.base.settings import MutationSettings
from swarm_orchestrator.gates.candidate import FileChange
from swarm_orchestrator.gates.file_kinds import needs_tests
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.mutation.campaign import Campaign, Fate
from swarm_orchestrator.gates.mutation.choice import choose
from swarm_orchestrator.gates.mutation.operators import Mutant, as_diff
from swarm_orchestrator.gates.suite.protocol import Selection, SuiteRun
from swarm_orchestrator.gates.suite.reach import Reach, mark
from swarm_orchestrator.gates.suite.runs import Runs
from swarm_orchestrator.gates.suite.source import Source, Statement

LEAST_BUDGET_S, BUDGET_IN_SUITE_RUNS = 7, 2.5
BUILDS_FOR_MUTANTS, MOST_FOR_BUILDS_S = 12, 120
TESTS_NAMED = 3
AMONG_THE_TESTS = re.compile(r"(^|/)_*(tests?|testing|specs?|e2e|fixtures?|testdata)_*/")


@dataclass(frozen=True)
class Depth:
    observations: tuple[Observation, ...]
    facts: dict[str, Any]
    summary: str


@dataclass(frozen=True)
class AddedSource:
    source: Source
    changes: Sequence[FileChange]

    @cached_property
    def _read(self) -> dict[str, Sequence[Statement] | None]:
        return {change.path: self.source.added_statements(change) for change in self.changes if change.added_lines}

    @cached_property
    def statements(self) -> list[Statement]:
        return [statement for found in self._read.values() for statement in found or ()]

    @property
    def watch(self) -> tuple[tuple[str, int], ...]:
        return tuple(statement.place for statement in self.statements)

    def unreadable(self) -> Iterator[Observation]:
        for path in (path for path, found in self._read.items() if found is None):
            message = f"Reach and mutation are unmeasured in {path}, whose language or syntax is not read. Review it."
            yield Observation("unmeasured", message, path)

    def untested(self, changes: Iterable[FileChange]) -> Iterator[Observation]:
        """No suite builds these files, so a deletion or a declaration there may break what reach has no word for."""
        spoken_for = {each.path for each in self.statements if each.is_new and not each.declares}
        spoken_for |= {path for path, found in self._read.items() if found is None}
        for change in (each for each in changes if not AMONG_THE_TESTS.search(each.path)):
            if change.path not in spoken_for and needs_tests(change.path, change.after):
                message = f"No tests were found for the project that holds {change.path}, so none ran it. Add one."
                yield Observation("unmeasured", message, change.path)

    def by_file(self, statements: Sequence[Statement]) -> Iterator[tuple[FileChange, set[int]]]:
        lines = defaultdict(set)
        for statement in statements:
            lines[statement.path].add(statement.line)
        return ((change, lines[change.path]) for change in self.changes if change.path in lines)

    def mutants(self, statements: Sequence[Statement]) -> list[Mutant]:
        return [each for change, lines in self.by_file(statements) for each in self.source.mutants(change, lines)]

    def tripwires(self, statements: Sequence[Statement]) -> list[Mutant]:
        return [each for change, lines in self.by_file(statements) for each in self.source.tripwires(change, lines)]

    def diff(self, mutant: Mutant) -> str:
        return as_diff(next(change.after or b"" for change in self.changes if change.path == mutant.path), mutant)


def measure_depth(
    added: AddedSource,
    reach: Reach,
    runs: Runs,
    pool: Executor,
    tree: str,
    written: Collection[str],
    settings: MutationSettings | None,
    on_spare_core: Callable[[], object],
) -> Depth:
    """`written` holds the change's own tests. With no `settings`, nothing is mutated."""
    observations = [*added.unreadable(), *reach.blind_spots()]
    if reach.is_missed_entirely and _runs_unseen(added, reach, runs, tree):
        first = reach.unreached[0]
        message = (
            "The tests run the added lines in a process that cannot be watched, so reach is unmeasured. Review them."
        )
        return Depth((*observations, Observation("unmeasured", message, first.path, first.line)), {}, "")
    observations += reach.gaps()
    if reach.is_missed_entirely:
        message = "No passing test ran any line of the source that this change adds. Add a test that does."
        observations.append(Observation("unreached-patch", message, reach.unreached[0].path, reach.unreached[0].line))
    facts: dict[str, Any] = {
        "reach": {"reached": lines_by_path(reach.reached), "unreached": lines_by_path(reach.unreached)},
        "pinned": [mark(each) for each in reach.reached],
        "unpinned": sorted({mark(each) for each in reach.unreached} - {mark(each) for each in reach.reached}),
    }
    summary = f"{len(reach.reached)} of {len(reach.measured)} added lines ran" if reach.measured else ""
    mutants = added.mutants(reach.reached) if settings else []
    if not settings or not mutants:
        return Depth(tuple(observations), facts, summary)

    for_builds = min(BUILDS_FOR_MUTANTS * reach.run.build_seconds, MOST_FOR_BUILDS_S)
    seconds = settings.seconds or max(LEAST_BUDGET_S, BUDGET_IN_SUITE_RUNS * reach.run.seconds + for_builds)
    deadline = time.monotonic() + seconds
    campaign = Campaign(
        runs, pool, tree, reach.run, reach.covering, written, deadline, added.source.can_fork, on_spare_core
    )
    campaign.decide(
        choose(mutants, lambda mutant: not mutant.functions or _place(mutant) not in reach.covering, settings.most)
    )
    fates = dict(sorted(campaign.fates.items(), key=lambda item: (item[0].path, item[0].start)))
    statements = {statement.place: statement for statement in reach.reached}
    marks = {mutant: mark(statements[_place(mutant)], added.diff(mutant)) for mutant in fates}
    killed = {marks[mutant] for mutant, fate in fates.items() if fate == "killed"}
    facts["pinned"] += sorted(killed)
    facts["unpinned"] += sorted({marks[mutant] for mutant, fate in fates.items() if fate == "survived"} - killed)
    counts = Counter(fates.values())
    left_out = len(set(map(_place, mutants)) - set(map(_place, fates)))
    facts["mutants"] = {fate: counts[fate] for fate in get_args(Fate)} | {"statementsLeftOut": left_out}
    facts["mutations"] = [
        {"path": each.path, "line": each.line, "operator": each.operator, "diff": added.diff(each), "outcome": fate}
        | {"start": each.start, "end": each.end, "text": each.text}
        for each, fate in fates.items()
    ]
    observations += [_survivor(added, reach, campaign, each) for each, fate in fates.items() if fate == "survived"]
    others = [f"{counts[fate]} {fate}" for fate in get_args(Fate)[1:] if counts[fate]]
    others += [f"{left_out} lines left out"] * bool(left_out)
    summary += f", {counts['killed']} of {len(fates)} mutants killed" + f" ({', '.join(others)})" * bool(others)
    return Depth(tuple(observations), facts, summary)


def _place(mutant: Mutant) -> tuple[str, int]:
    return mutant.path, mutant.line


def lines_by_path(statements: Sequence[Statement]) -> dict[str, list[int]]:
    lines = defaultdict(list)
    for statement in statements:
        lines[statement.path].append(statement.line)
    return dict(lines)


def _runs_unseen(added: AddedSource, reach: Reach, runs: Runs, tree: str) -> bool:
    """Before saying that nothing ran, make every added line crash and see whether a test notices."""
    wires = added.tripwires(reach.unreached)
    if not wires or not any(case.starts_processes for case in reach.run.cases.values()):
        return False
    starters = tuple(id for id, case in reach.run.cases.items() if case.starts_processes and case.outcome == "passed")
    tripped: SuiteRun = runs.some(tree, Selection(starters, mutants=tuple(wires)))
    return any(tripped.outcome(id) == "failed" for id in starters)


def _survivor(added: AddedSource, reach: Reach, campaign: Campaign, mutant: Mutant) -> Observation:
    ids = [case.id for case in reach.covering.get(_place(mutant), ())]
    more = f" and {len(ids) - TESTS_NAMED} more" * (len(ids) > TESTS_NAMED)
    ran_it = f"Run by {', '.join(ids[:TESTS_NAMED])}{more}." if ids else "It runs while its module loads."
    witness = campaign.witnesses.get(mutant)
    seen = f"With it, {witness}." if witness else "Nothing witnessed that it changes behaviour under these tests."
    message = f"The whole suite still passes if we {mutant.operator} here. Add a test that would notice."
    return Observation("surviving-mutant", message, mutant.path, mutant.line, f"{added.diff(mutant)}\n{ran_it}\n{seen}")
