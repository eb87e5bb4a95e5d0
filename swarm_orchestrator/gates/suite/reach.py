"""Which added statements the tests ran."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.suite.protocol import Case, SuiteRun
from swarm_orchestrator.gates.suite.source import Statement

MAX_LINES_SHOWN = 6


def mark(statement: Statement, *more: str) -> str:
    """Names a statement across attempts, in which its line number may shift."""
    return f"{crc32(' '.join([statement.path, statement.text, *more]).encode(errors='replace')):08x}"


@dataclass(frozen=True)
class Reach:
    watched: Sequence[Statement]
    """In the order in which the run numbers them."""
    excluded: set[tuple[str, int]]
    run: SuiteRun
    elsewhere: frozenset[tuple[str, int]] = frozenset()
    """Another suite answers for these."""
    is_run_elsewhere: bool = False
    """Another suite ran a statement of this one's own project."""

    @cached_property
    def covering(self) -> dict[tuple[str, int], list[Case]]:
        covering = defaultdict(list)
        for case in self.run.cases.values():
            for slot in case.reached if case.outcome == "passed" else ():
                if 0 <= slot < len(self.watched):
                    covering[self.watched[slot].place].append(case)
        return dict(covering)

    @cached_property
    def measured(self) -> list[Statement]:
        left_out = self.excluded | self.elsewhere | {self.watched[slot].place for slot in self.run.uncounted}
        seen = (each for each in self.watched if each.place not in left_out and each.path not in self.run.unwatched)
        return [each for each in seen if each.is_new and not each.declares]

    def blind_spots(self) -> Iterator[Observation]:
        paths = defaultdict(list)
        own = (each for each in self.watched if each.place not in self.elsewhere)
        for path in dict.fromkeys(each.path for each in own if each.is_new and not each.declares):
            if path in self.run.unwatched:
                paths[self.run.unwatched[path]].append(path)
        for reason, (first, *others) in paths.items():
            where = first + f" and {len(others)} more" * bool(others)
            yield Observation("unmeasured", f"Reach and mutation are unmeasured in {where}: {reason}.", first)

    @cached_property
    def ran(self) -> set[tuple[str, int]]:
        return {*self.covering, *(self.watched[slot].place for slot in self.run.reached_outside)}

    @cached_property
    def reached(self) -> list[Statement]:
        return [each for each in self.measured if each.place in self.ran]

    @cached_property
    def unreached(self) -> list[Statement]:
        reached = set(self.reached)
        return [each for each in self.measured if each not in reached]

    @cached_property
    def is_missed_entirely(self) -> bool:
        own = (each for each in self.watched if not each.declares and each.place not in self.elsewhere)
        ran_a_moved_line = any(each.place in self.covering for each in own)
        return bool(self.unreached) and not (self.reached or ran_a_moved_line or self.is_run_elsewhere)

    def ran_any(self, case: Case) -> bool:
        return any(0 <= slot < len(self.watched) and not self.watched[slot].declares for slot in case.reached)

    def gaps(self) -> Iterator[Observation]:
        """One for each stretch of statements that no passing test ran."""
        unreached = set(self.unreached)
        for (path, is_gap), group in itertools.groupby(self.measured, lambda each: (each.path, each in unreached)):
            stretch = list(group)
            if is_gap:
                first, last = stretch[0].line, stretch[-1].line
                where = (
                    f"line {first}" if first == last else f"{len(stretch)} added statements, lines {first} to {last}"
                )
                shown = [f"{each.line}: {each.text}" for each in stretch[:MAX_LINES_SHOWN]]
                yield Observation(
                    "unreached-line",
                    f"No passing test ran {where}. Add a test that does.",
                    path,
                    first,
                    "\n".join(shown),
                )
