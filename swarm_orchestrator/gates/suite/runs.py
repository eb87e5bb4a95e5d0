"""Running one suite on several trees: each whole run once, and as many repeats as a verdict needs."""

import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

from swarm_orchestrator.gates.mutation.operators import write_mutants
from swarm_orchestrator.gates.suite import base_cache
from swarm_orchestrator.gates.suite.protocol import Outcome, Selection, Suite, SuiteRun
from swarm_orchestrator.system.clone import PrivateClone, Worktree

# A container or `taskset` may grant fewer than the machine has.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MAX_RESTARTS = 3
MAX_ROUNDS, MIN_ROUNDS = 15, 2
ROUNDS_BUDGET_S = 2.0
ROUND_OVERHEAD_S = 0.04
LEAST_PATIENCE_S = 20
HANG_SLACK_S, HANG_FACTOR = 2, 4

Helper = Callable[[Selection], SuiteRun | None]
"""Another machine tries mutants of the change. It gives None if it could not."""


def patience_after(run: SuiteRun) -> Callable[[str], float | None]:
    """For a run on code that is wrong on purpose, where a test that never ends is an answer like any other."""
    return lambda id: HANG_SLACK_S + HANG_FACTOR * run.cases[id].seconds if id in run.cases else None


class Runs:
    def __init__(self, suite: Suite, clone: PrivateClone, base_tree: str, keep_results: bool = False) -> None:
        self._keep_results = keep_results
        self._suite, self._clone, self._base_tree = suite, clone, base_tree
        self._lock = threading.Lock()
        # More at once would only wait for a core, each in a checkout of its own.
        self._turns = threading.Semaphore(CORES + 1)
        self._whole: dict[str, Future[SuiteRun]] = {}
        self._idle: defaultdict[str, list[Worktree]] = defaultdict(list)
        self.recruit: Callable[[int], Sequence[Helper]] = lambda most: ()

    def whole(self, tree: str, watch: tuple[tuple[str, int], ...] = ()) -> SuiteRun:
        """The tree's first whole run. Threads that ask together share it."""
        with self._lock:
            is_first = tree not in self._whole
            future = self._whole.setdefault(tree, Future())
        if is_first:
            try:
                future.set_result(self._base_run() if tree == self._base_tree else self._run_to_the_end(tree, watch))
            except BaseException as error:
                future.set_exception(error)
            if self._keep_results and tree != self._base_tree:
                base_cache.store(self._cache_key(tree), future.result())
            if self._keep_results or tree == self._base_tree:
                base_cache.keep_shelf(tree, self._clone.shelf(tree))
        return future.result()

    def some(self, tree: str, selection: Selection) -> SuiteRun:
        if selection.only == ():
            return SuiteRun({})
        with self._turns, self._checkout(tree) as checkout:
            write_mutants(checkout.path, selection.mutants)
            return self._suite.run(checkout, replace(selection, patience=selection.patience or self._patience))

    def repeat(self, tree: str, first: SuiteRun, ids: Collection[str]) -> dict[str, list[Outcome]]:
        """Outcomes of `ids` over enough runs to tell a failure from a flake, starting with the one in `first`."""
        outcomes = {id: [first.cases[id].outcome] for id in ids}
        seconds = sum(first.cases[id].seconds for id in ids) + ROUND_OVERHEAD_S
        rounds = max(MIN_ROUNDS, min(MAX_ROUNDS, int(ROUNDS_BUDGET_S / seconds)))
        alone = self.some(tree, Selection(tuple(ids), rounds=rounds))
        doubted = []
        for id, so_far in outcomes.items():
            again = alone.cases[id].outcomes if id in alone.cases else ()
            if again and _switches([*so_far, *again]) != 1:
                so_far.extend(again)
            elif not first.cases[id].is_file or id not in alone.cases:
                doubted.append((id, again))
        if doubted:
            # One switch is what leaked state looks like as well as a rare flake. Only the whole suite can tell.
            second = self._run_to_the_end(tree)
            for id, again in doubted:
                outcome = second.outcome(id) or "passed"
                outcomes[id] += [outcome] if outcome == outcomes[id][0] else [outcome, *again]
        return outcomes

    def _cache_key(self, tree: str) -> str:
        return f"{tree} {self._suite.identity()}"

    def _base_run(self) -> SuiteRun:
        key = self._cache_key(self._base_tree)
        run = base_cache.load(key)
        if run is None:
            run = self._run_to_the_end(self._base_tree)
            base_cache.store(key, run)
        return run

    def _run_to_the_end(self, tree: str, watch: tuple[tuple[str, int], ...] = ()) -> SuiteRun:
        """A test that kills or hangs the runner counts as failed, and the rest still get their turn."""
        run = self.some(tree, Selection(watch=watch))
        for _ in range(MAX_RESTARTS):
            if not run.unfinished or run.problem:
                break
            rest = self.some(tree, Selection(without=tuple(run.cases), watch=watch))
            run = replace(
                rest,
                cases={**rest.cases, **run.cases},
                output=run.output + rest.output,
                seconds=run.seconds + rest.seconds,
                bond=run.bond if run.bond and (run.bond.seen or not rest.bond) else rest.bond,
                forged=run.forged + rest.forged,
            )
        if run.unfinished and not run.problem:
            return replace(run, problem=f"its tests keep ending the runner, and {len(run.unfinished)} never ran")
        return run

    def _patience(self, id: str) -> float | None:
        future = self._whole.get(self._base_tree)
        if future is None or not future.done() or future.exception():
            return None
        base = future.result()
        if base.outcome(id) != "passed":
            return None
        return max(LEAST_PATIENCE_S, 20 * base.cases[id].seconds, 2 * base.seconds)

    @contextmanager
    def _checkout(self, tree: str) -> Iterator[Worktree]:
        with self._lock:
            checkout = self._idle[tree].pop() if self._idle[tree] else None
        if checkout:
            checkout.restore()
        checkout = checkout or self._clone.checkout(tree)
        yield checkout
        with self._lock:
            self._idle[tree].append(checkout)


def _switches(outcomes: list[Outcome]) -> int:
    return sum(earlier != later for earlier, later in itertools.pairwise(outcomes))
