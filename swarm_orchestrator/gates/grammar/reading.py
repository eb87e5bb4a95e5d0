"""What the text of a test says, where its runner does not."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import Any

from swarm_orchestrator.gates.candidate import FileChange
from swarm_orchestrator.gates.grammar.checks.assertions import PLENTY
from swarm_orchestrator.gates.grammar.checks.surroundings import TEST_PATH, Files
from swarm_orchestrator.gates.grammar.checks.walkthrough import Walked, walk_through
from swarm_orchestrator.gates.grammar.checks.wrapping import newly_wrapped
from swarm_orchestrator.gates.grammar.gaming.checks import gaming
from swarm_orchestrator.gates.grammar.languages import language_of
from swarm_orchestrator.gates.grammar.listing import locate, plain
from swarm_orchestrator.gates.grammar.syntax import line_of, name_of, parse, walk
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.python.gaming.used_values import UsedValues
from swarm_orchestrator.gates.suite.lost_checks import real_checks
from swarm_orchestrator.gates.suite.power import is_in_doubt
from swarm_orchestrator.gates.suite.protocol import Behaviour, Case, Check, Definition, GreenTest
from swarm_orchestrator.system.clone import PrivateClone

NO_OTHER_FILES = Files()
NAMESAKE = re.compile(r"(?:\[#(\d+)\])?$")
EXACT = frozenset({"==", "raises", "near"})

_walked = lru_cache(maxsize=256)(walk_through)


def _names(case: Case) -> tuple[list[str], int]:
    """Its groups and title, and how many tests of that name stand before it."""
    namesake = NAMESAKE.search(case.id)
    name = NAMESAKE.sub("", case.id).partition("::")[2]
    names = re.split("::|/" if case.path.endswith(".go") else "::", name)
    return names, int(namesake[1]) - 1 if namesake and namesake[1] else 0


def _runs_of(
    case: Case, source: bytes, files: Files = NO_OTHER_FILES, wrapped: frozenset[str] = frozenset()
) -> list[Walked]:
    """The runs that a case may be. If it cannot be told from the others in its file, it answers for them all."""
    walked = _walked(case.path, source, files, wrapped)
    name = plain(NAMESAKE.sub("", case.id))
    titled = [each for each in walked[:-1] if name.endswith(each.endings)]
    around = [each for each in walked[:-1] if case.line in each.lines]
    narrowest = min((len(each.lines) for each in around), default=0)
    around = [each for each in around if len(each.lines) == narrowest]
    longest = max((len(each.title) for each in titled), default=0)
    by_title = [each for each in titled if len(each.title) == longest]
    return [each for each in by_title if each in around] or around or by_title or walked[-1:]


def _behaviour(case: Case, runs: Sequence[Walked]) -> Behaviour:
    checks = [check for run in runs for check in run.checks]
    if any(run.is_blind for run in runs):
        # Only its name says which of the rows it is.
        name = _names(case)[0][-1]
        checks.append(Check(f"the case {name}", "runs", (name,), None, False, False, (), PLENTY))
    inputs = (call.text for run in runs for call in run.trace.calls)
    return Behaviour(
        tuple(dict.fromkeys(checks)),
        tuple(dict.fromkeys(inputs)),
        ran_project=any(run.trace.calls for run in runs),
        mocked=any(run.trace.is_mocked for run in runs),
        # Checks spell out their own inputs. Only a test with none is held to the calls that it made.
        overflowed=any(not check.toothless for check in checks),
        entered=(),
        lenient=(),
    )


def behaviour(
    source: bytes, case: Case, files: Files = NO_OTHER_FILES, before: bytes | None = None
) -> Behaviour | None:
    """`before` is the base's version of the file."""
    runs = _runs_of(case, source, files)
    if not runs:
        return None
    seen, wrapped = _behaviour(case, runs), newly_wrapped(case.path, before, source)
    # A call whose result is used is taken to change nothing. Read as if it did, the test says what the base's said.
    others = real_checks(_behaviour(case, _runs_of(case, source, files, wrapped))) if wrapped else []
    implied = tuple(text for each in others for text in (each.text, *each.implies))
    return replace(seen, checks=tuple(replace(each, implies=each.implies + implied) for each in seen.checks))


@lru_cache(maxsize=4096)
def _wording(node: ast.AST) -> str:
    """A test without its name."""
    return sha256(
        "".join(map(ast.dump, [*getattr(node, "decorator_list", ()), *getattr(node, "body", ())])).encode(
            errors="replace"
        )
    ).hexdigest()


def definition(source: bytes, case: Case) -> Definition | None:
    runs = _runs_of(case, source)
    if not runs:
        return None
    checks = [check for run in runs for check in run.checks if not check.toothless]
    # What a helper or a table adds to a test is part of it.
    shape = "\n".join([_wording(runs[0].node), *(check.text for check in checks)])
    return Definition(
        text=b"\n".join(source.split(b"\n")[runs[0].lines[0] - 1 : runs[0].lines[-1]]).decode(errors="replace"),
        shape=sha256(shape.encode(errors="replace")).hexdigest(),
        assertions=len(checks),
        exact_assertions=sum(check.relation in EXACT for check in checks),
        mentions_project=lambda: any(run.trace.mentions_project for run in runs),
        fails_on_its_own=any(run.trace.may_fail for run in runs),
    )


def _literals(test: GreenTest) -> Iterator[Any]:
    for run in _runs_of(test.case, test.source) if test.source else ():
        for whole in (*run.trace.calls, *(value for claim in run.trace.claims for value in claim.values)):
            for each in (each.datum for each in whole.within() if each.is_constant):
                yield abs(each) if type(each) in (int, float) else each


def _inputs(test: GreenTest) -> list[str]:
    calls = (call for run in _runs_of(test.case, test.source or b"") for call in run.trace.calls)
    texts = {each.datum for call in calls for each in call.within() if each.is_text and each.datum}
    return sorted(texts, key=lambda each: (-len(each), each))


def gamed_tests(changes: Sequence[FileChange], green: Sequence[GreenTest]) -> Iterable[Observation]:
    read = [
        replace(test, case=replace(test.case, behaviour=test.case.behaviour or behaviour(test.source, test.case)))
        for test in green
        if test.source
    ]
    inputs = {test.case.id: _inputs(test) for test in read if test.before != "absent"}
    return gaming(changes, read, UsedValues(read, _literals), inputs)


class Reading:
    def __init__(self, clone: PrivateClone, base_tree: str) -> None:
        self._clone, self._base_tree = clone, base_tree
        self._files: dict[str, Files] = {}

    def located(self, tree: str, cases: Mapping[str, Case]) -> dict[str, Case]:
        """With the line at which each is defined."""
        unplaced = [case for case in cases.values() if case.line is None and not case.is_file]
        sources = self._clone.read(tree, {case.path for case in unplaced})
        found = ((case, locate(case.path, sources.get(case.path, b""), *_names(case))) for case in unplaced)
        return {**cases, **{case.id: replace(case, line=test.line) for case, test in found if test}}

    def examined(self, tree: str, cases: Mapping[str, Case]) -> dict[str, Case]:
        """With what each checks, where that can be read."""
        files = self._files.setdefault(
            tree, Files(self._clone.listing(tree), lambda path: self._clone.read(tree, [path]).get(path))
        )
        sources, found = self._clone.read(tree, {case.path for case in cases.values()}), dict(cases)
        originals = self._clone.read(self._base_tree, sources)
        for id, case in cases.items():
            source = None if case.is_file else sources.get(case.path)
            if source is not None and (seen := behaviour(source, case, files, originals.get(case.path))):
                runs = _runs_of(case, source, files)
                is_loose = is_in_doubt(replace(case, behaviour=seen))
                found[id] = replace(
                    case, behaviour=replace(seen, entered=self._entered(tree, case, runs)) if is_loose else seen
                )
        return found

    def _entered(self, tree: str, case: Case, runs: Sequence[Walked]) -> tuple[tuple[str, int], ...]:
        """The functions that bear the names which it calls. None at all, unless each name is found."""
        names = {call.last_name for run in runs for call in run.trace.calls}
        places = _functions(self._clone, tree, case.path.rpartition(".")[2], frozenset(names)) if all(names) else {}
        return tuple(place for name in names for place in places[name]) if names == places.keys() else ()


@lru_cache(maxsize=256)
def _functions(clone: PrivateClone, tree: str, suffix: str, names: frozenset[str]) -> dict[str, list[tuple[str, int]]]:
    places, own = defaultdict(list), language_of(f"a.{suffix}")
    paths = (path for path in clone.mentions(tree, names) if not TEST_PATH.search(path) and language_of(path))
    for path, content in clone.read(tree, paths).items():
        parsed = parse(path, content)
        for node in walk(parsed.root) if parsed and own and parsed.language.family == own.family else ():
            if own and node.kind() in own.functions and name_of(node) in names:
                places[name_of(node)].append((path, line_of(node)))
    return dict(places)
