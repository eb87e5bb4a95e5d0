"""The tests gate: which runs a change needs, and what they show."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from functools import cache

from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.base.settings import MutationSettings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.measurement import Answer, Bond, Measurement, Observation
from swarm_orchestrator.gates.suite import obstacles
from swarm_orchestrator.gates.suite.depth import AddedSource, Depth, measure_depth
from swarm_orchestrator.gates.suite.edits import edited_tests
from swarm_orchestrator.gates.suite.examination import Examination
from swarm_orchestrator.gates.suite.failures import Failure, failures
from swarm_orchestrator.gates.suite.hollow import TEST_FILE, hollow_tests, uncollected_tests
from swarm_orchestrator.gates.suite.inline import spliced, with_other_tests
from swarm_orchestrator.gates.suite.lineage import Lineage
from swarm_orchestrator.gates.suite.original import broken, examine_against_the_base
from swarm_orchestrator.gates.suite.power import powerless_tests
from swarm_orchestrator.gates.suite.protocol import Role, Suite, SuiteRun
from swarm_orchestrator.gates.suite.reach import Reach
from swarm_orchestrator.gates.suite.runs import Runs
from swarm_orchestrator.gates.suite.sharing import shared
from swarm_orchestrator.gates.suite.source import Source, UnreadSource
from swarm_orchestrator.gates.suite.subversion import forgeries, gaming
from swarm_verify import classify_test

MAX_LISTED = 500


class SuiteGate:
    answer: Answer = "behavioral"

    def __init__(
        self,
        suite: Suite,
        bench: Bench,
        pool: Executor,
        source: Source | None = None,
        mutation: MutationSettings | None = None,
        recast: Callable[[Candidate], Mapping[str, Role]] = lambda _: {},
        directory: str = "",
        siblings: Callable[[Candidate], Sequence["SuiteGate"]] = lambda _: (),
    ) -> None:
        """`recast` gives the roles of other languages' files, and `siblings` its language's suites, this one too."""
        self.name, self.directory, self._recast, self._siblings = suite.name, directory, recast, siblings
        self.source, self.runs = source or UnreadSource(), Runs(suite, bench.clone, bench.base_tree, bench.keep_results)
        self._suite, self._pool, self._mutation = suite, pool, mutation
        self._clone, self._base_tree, self._blame = bench.clone, bench.base_tree, bench.sandbox.blame

    def base_run(self) -> SuiteRun:
        return self.runs.whole(self._base_tree)

    def roles(self, candidate: Candidate) -> Mapping[str, Role]:
        own = self._suite.roles(candidate)
        # A helper in another language that lies among the tests is theirs all the same.
        helpers = {path for path in own if own[path] == "test" and not TEST_FILE.match(path.rpartition("/")[2])}
        return {**own, **{path: role for path, role in self._recast(candidate).items() if path not in helpers}}

    def added(self, candidate: Candidate, roles: Mapping[str, Role] | None = None) -> AddedSource:
        roles = roles or self.roles(candidate)
        return AddedSource(self.source, [change for change in candidate.changes if roles.get(change.path) == "source"])

    def measure(self, candidate: Candidate) -> Measurement:
        on_base = self._pool.submit(self.base_run)
        roles = self.roles(candidate)
        added = self.added(candidate, roles)
        on_head = self._pool.submit(self.runs.whole, candidate.tree, added.watch)
        exclusions = self._pool.submit(self.source.exclusions, added.changes)
        base = on_base.result()
        # A file that defines tests is a test file, whatever it is called.
        tests = (case for case in base.cases.values() if case.examples is None)
        defining = {case.path for case in tests if not case.is_file and not case.is_inline}
        roles = {path: "test" if path in defining else role for path, role in roles.items()}
        judging = {path for path, role in roles.items() if role in ("test", "config")}
        original_tree = with_other_tests(self._suite, self._clone, candidate, roles)
        edited = [change for change in candidate.changes if change.paths & judging]
        is_confined = "config" not in roles.values() and all(map(self.source.is_confined, edited))
        is_confined = is_confined and not spliced(self._suite, candidate, roles)
        if not is_confined and original_tree != candidate.tree:
            self._pool.submit(self.runs.whole, original_tree)
        head = on_head.result()

        evident = tuple(self._suite.observations(candidate))
        if unjudged := obstacles.unjudged(candidate, base, head, evident, self._blame):
            return unjudged
        lineage = Lineage(self._suite, self._clone, candidate, roles, base, head, head)
        excluded, new_exclusions = exclusions.result()
        excluded |= {each.place for each in added.statements if each.path in defining}
        reach = self._own_share(candidate, Reach(added.statements, excluded, head))
        # The first trials fill every core and confirming their survivors leaves one idle, so this waits for that.
        examine = cache(lambda: self._pool.submit(self._examine, lineage, original_tree, is_confined, reach))
        if not self._mutation or any(case.outcome == "failed" != base.outcome(id) for id, case in head.cases.items()):
            examine()
        rows, obstacle = obstacles.apart_from_the_sandbox(failures(lineage, self.runs, self._pool), self._blame)
        if _may_pass(head, rows) or obstacles.nothing_passed(base, self._blame):
            obstacle = obstacle or obstacles.nothing_passed(head, self._blame)
        is_worth_it = not obstacle and _may_pass(head, rows)
        depth = self._depth(lineage, added, reach, examine) if is_worth_it else Depth((), {}, "")
        lineage, examination, examined = examine().result()
        recast = self._recast(candidate)
        untested = added.untested(change for change in candidate.changes if recast.get(change.path) == "source")
        observations = (*evident, *examined, *new_exclusions, *depth.observations, *untested)
        written = [case.id for case in lineage.added if case.outcome == "passed"]
        return Measurement(
            obstacle or "; ".join(filter(None, [_tally(head, len(lineage.fixed)), depth.summary])),
            "could-not-run" if obstacle else "measured",
            observations,
            _bond(head, is_worth_it),
            tuple(dict.fromkeys(run.output for run in (head, base, lineage.original))),
            {
                "tests": [asdict(row) for row in rows],
                "counts": {"base": _counts(base), "head": _counts(head)},
                "fixed": [case.id for case in lineage.fixed][:MAX_LISTED],
                "added": {id: examination.fails_without_source(id) for id in written[:MAX_LISTED]},
                "strength": lineage.strength,
                **depth.facts,
            },
        )

    def _own_share(self, candidate: Candidate, own: Reach) -> Reach:
        paths, reaches = {each.path for each in own.watched}, []
        for gate in self._siblings(candidate) if paths else ():
            added = gate.added(candidate)
            if gate is self:
                reaches.append((self.directory, own))
            elif not paths.isdisjoint(each.path for each in added.statements):
                try:
                    run = gate.runs.whole(candidate.tree, added.watch)
                except Cancelled:
                    raise
                except SwarmError:
                    continue  # Its own gate says why it did not run.
                reaches.append((gate.directory, Reach(added.statements, set(), run)))
        return shared(own, reaches) if len(reaches) > 1 else own

    def _examine(
        self, lineage: Lineage, original_tree: str, is_confined: bool, reach: Reach
    ) -> tuple[Lineage, Examination, tuple[Observation, ...]]:
        """All that does not wait for the mutants."""
        lineage, examination = examine_against_the_base(lineage, original_tree, is_confined, self.runs, self._pool)
        observations = (
            *forgeries(lineage),
            *edited_tests(lineage, examination, broken(lineage, original_tree, self.runs)),
            *hollow_tests(lineage, examination),
            *uncollected_tests(lineage),
            *(powerless_tests(lineage, examination, original_tree, self.source, self.runs) if self._mutation else ()),
            *gaming(lineage, examination, reach, self.runs),
            *_nothing_fixed(lineage, examination, reach),
        )
        return lineage, examination, observations

    def _depth(self, lineage: Lineage, added: AddedSource, reach: Reach, on_spare_core: Callable[[], object]) -> Depth:
        edited = (lineage.successors.get(id) for id in lineage.old_definitions if lineage.is_rewritten(id))
        written = {*(case.id for case in lineage.added + lineage.fixed), *filter(None, edited)}
        tree = lineage.candidate.tree
        return measure_depth(added, reach, self.runs, self._pool, tree, written, self._mutation, on_spare_core)


def _bond(head: SuiteRun, may_pass: bool) -> Bond | None:
    """A run that a failing test cut short need not have reached the planted one."""
    if head.bond and (head.bond.seen or may_pass):
        return head.bond
    return Bond("a planted failing test", seen=False, refused=False) if may_pass else None


def _may_pass(head: SuiteRun, rows: list[Failure]) -> bool:
    """Nothing that reach or mutation could show would change a refusal."""
    return not head.forged and all(classify_test(row.base, row.head) != "new-failure" for row in rows)


def _nothing_fixed(lineage: Lineage, examination: Examination, reach: Reach) -> Iterator[Observation]:
    failing = [case for case in lineage.new.values() if case.outcome == "failed" and reach.ran_any(case)]
    still = [case for case in failing if lineage.base.outcome(lineage.predecessors.get(case.id, "")) == "failed"]
    turned_green = lineage.fixed or any(examination.fails_without_source(case.id) for case in lineage.added)
    if lineage.candidate.declared is not None and still and not turned_green:
        message = f"The worker changed code that {still[0].id} runs, and no failing test turned green. Check the fix."
        yield Observation("nothing-fixed", message, still[0].path, still[0].line, still[0].detail)


def _counts(run: SuiteRun) -> dict[str, int]:
    return dict(Counter(case.outcome for case in run.cases.values()))


def _tally(head: SuiteRun, fixed: int) -> str:
    counts = _counts(head)
    parts = [f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped") if outcome in counts]
    return ", ".join(parts + [f"{fixed} turned green"] * bool(fixed))
