"""How deeply an oracle checks a change: which added lines it runs, and which of their mutants it refuses."""

import itertools
import os
import time
from collections.abc import Collection, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.base.settings import MutationSettings
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.mutation.campaign import Campaign, Fate
from swarm_orchestrator.gates.mutation.choice import choose
from swarm_orchestrator.gates.mutation.operators import Mutant
from swarm_orchestrator.gates.oracle.runner import OracleRun, OracleRunner
from swarm_orchestrator.gates.suite.depth import BUDGET_IN_SUITE_RUNS, AddedSource, lines_by_path
from swarm_orchestrator.gates.suite.gate import SuiteGate
from swarm_orchestrator.gates.suite.reach import Reach
from swarm_orchestrator.gates.suite.runs import HANG_FACTOR, HANG_SLACK_S
from swarm_orchestrator.gates.suite.sharing import nearness
from swarm_orchestrator.gates.suite.source import Statement

LEAST_BUDGET_S, BUDGET_IN_ORACLE_RUNS = 30, 12
# Another value in a local variable, or another path through the function, may come to the same in the end.
VISIBLE_DIFFERENCE = "the result is "


@dataclass(frozen=True)
class Share:
    """The part of a change's source that one suite's project holds."""

    suite: SuiteGate
    added: AddedSource


@dataclass(frozen=True)
class OracleDepth:
    runner: OracleRunner
    pool: Executor
    candidate: Candidate
    tree: str
    """The candidate's source with the base's judging files."""
    held: Collection[str]
    suites: Sequence[SuiteGate]

    @cached_property
    def _shares(self) -> dict[str, Share]:
        shares = [Share(suite, suite.added(self.candidate)) for suite in self.suites]
        pairs = [(each.path, share) for share in shares for each in share.added.changes if each.path not in self.held]
        return dict(sorted(pairs, key=lambda pair: nearness(pair[1].suite.directory, pair[0])))

    @cached_property
    def _statements(self) -> list[Statement]:
        return [each for path, share in self._shares.items() for each in share.added.statements if each.path == path]

    @property
    def watch(self) -> list[tuple[str, int]]:
        return [each.place for each in self._statements]

    def _owners(self) -> list[Share]:
        return list({share.suite.name: share for share in self._shares.values()}.values())

    def _own(self, share: Share, statements: Sequence[Statement]) -> list[Statement]:
        return [each for each in statements if self._shares[each.path] is share]

    def measure(self, watched: OracleRun, settings: MutationSettings | None) -> dict[str, Any]:
        """The `reach` and `mutations` facts. With no `settings`, nothing is mutated."""
        owners, ran = self._owners(), {self._statements[slot] for slot in watched.reached}
        excluded = {place for share in owners for place in share.added.source.exclusions(share.added.changes)[0]}
        measured = [each for each in self._statements if each.place not in excluded and not each.declares]
        unwatched = {self._statements[slot] for slot in watched.unwatched}
        tripped = self._tripped([each for each in measured if each in unwatched], watched.completed.seconds)
        ran |= {each for each, did_run in tripped.items() if did_run}
        unknown = [each for each in measured if each in unwatched and each not in tripped]
        measured = [each for each in measured if each not in unknown]
        reached, unreached = ([each for each in measured if (each in ran) == side] for side in (True, False))
        unread = {each.path for share in owners for each in share.added.unreadable() if each.path in self._shares}
        unread |= {each.path for each in unknown}
        if self._runs_unseen([each for each in unreached if each not in unwatched]):
            unread, unreached = unread | {each.path for each in unreached}, []
        reach = {"reached": lines_by_path(reached), "unreached": lines_by_path(unreached)}
        mutations = self._mutations(reached, watched.completed.seconds, settings) if settings else []
        return {"reach": reach | {"unread": sorted(filter(None, unread))}, "mutations": mutations}

    def _tripped(self, statements: Sequence[Statement], took: float) -> dict[Statement, bool]:
        """Which of these the oracle runs, found by making each crash in turn. Some may be left without an answer."""
        deadline = time.monotonic() + max(LEAST_BUDGET_S, BUDGET_IN_ORACLE_RUNS * took)

        def fate(statement: Statement) -> Fate:
            wires = self._shares[statement.path].added.tripwires([statement])
            return self._fate(wires[0], HANG_SLACK_S + HANG_FACTOR * took, deadline) if wires else "notRun"

        with ThreadPoolExecutor(os.cpu_count()) as cores:
            fates = dict(zip(statements, cores.map(fate, statements), strict=True))
        return {each: fate != "survived" for each, fate in fates.items() if fate not in ("notRun", "undecided")}

    def _runs_unseen(self, unreached: Sequence[Statement]) -> bool:
        """Before saying that lines did not run, make them crash and see whether the oracle notices."""
        wires = [wire for share in self._owners() for wire in share.added.tripwires(self._own(share, unreached))]
        return bool(wires) and not self.runner.run(self.tree, mutants=wires).passed

    def _mutations(self, reached: Sequence[Statement], took: float, settings: MutationSettings) -> list[dict[str, Any]]:
        mutants = [each for share in self._owners() for each in share.added.mutants(self._own(share, reached))]
        # Every statement's first mutant comes before any second one, in case the budget runs out.
        turns = itertools.zip_longest(*choose(mutants, lambda _: False, settings.most))
        chosen = [mutant for turn in turns for mutant in turn if mutant]
        deadline = time.monotonic() + (settings.seconds or max(LEAST_BUDGET_S, BUDGET_IN_ORACLE_RUNS * took))
        with ThreadPoolExecutor(os.cpu_count()) as cores:
            outcomes = cores.map(lambda each: self._fate(each, HANG_SLACK_S + HANG_FACTOR * took, deadline), chosen)
            fates = dict(zip(chosen, outcomes, strict=True))
        witnesses: dict[Mutant, str] = {}
        for share in self._owners():
            survivors = [
                each for each, fate in fates.items() if fate == "survived" and self._shares[each.path] is share
            ]
            witnesses |= self._witnesses(share, survivors, settings) if survivors else {}
        return [
            {"path": each.path, "line": each.line, "operator": each.operator, "outcome": fates[each]}
            | {"diff": self._shares[each.path].added.diff(each), "witness": witnesses.get(each)}
            for each in sorted(fates, key=lambda each: (each.path, each.start, each.text))
        ]

    def _fate(self, mutant: Mutant, patience: float, deadline: float) -> Fate:
        if time.monotonic() > deadline:
            return "notRun"
        run = self.runner.run(self.tree, mutants=[mutant], seconds=patience)
        if run.failed_to_build and not run.passed:
            return "undecided"
        return "survived" if run.passed else "timedOut" if run.timed_out else "killed"

    def _witnesses(self, share: Share, survivors: Sequence[Mutant], settings: MutationSettings) -> dict[Mutant, str]:
        """Ask the project's own tests whether the mutants that the oracle let through change behaviour."""
        runs, tree = share.suite.runs, self.candidate.tree
        try:
            head = runs.whole(tree, share.added.watch)
            if head.problem:
                return {}
            covering = Reach(share.added.statements, set(), head).covering
            deadline = time.monotonic() + (settings.seconds or max(LEAST_BUDGET_S, BUDGET_IN_SUITE_RUNS * head.seconds))
            campaign = Campaign(runs, self.pool, tree, head, covering, (), deadline, share.added.source.can_fork)
            campaign.decide([[each] for each in survivors])
        except Cancelled:
            raise
        except SwarmError:
            return {}  # The tests gate says why the suite does not run.
        seen = {each: text for each, text in campaign.witnesses.items() if text.startswith(VISIBLE_DIFFERENCE)}
        stopped = [each for each, fate in campaign.fates.items() if fate in ("killed", "timedOut")]
        return {each: f"{text} in the project's tests" for each, text in seen.items()} | dict.fromkeys(
            stopped, "the project's own tests fail"
        )
