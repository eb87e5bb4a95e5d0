"""Which checks of the base's tests no test of the change makes. Renaming, moving and merging lose none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from swarm_orchestrator.gates.suite.protocol import Behaviour, Case, Check

Key = tuple[str, ...]
SYMMETRIC = ("==", "!=", "is", "is not")
EXPECTING = ("raises", "warns")
# A check of any other relation implies only itself.
GRADED = (*EXPECTING, "near", "<", "<=", "matches")


def _key(check: Check) -> Key:
    return (check.relation, *(sorted(check.values) if check.relation in SYMMETRIC else check.values))


def real_checks(behaviour: Behaviour) -> list[Check]:
    return [check for check in behaviour.checks if not check.toothless]


class _Supply:
    """The checks that the change's tests make. Each can answer for one old check."""

    def __init__(self, behaviours: Sequence[Behaviour]) -> None:
        checks = [check for behaviour in behaviours for check in real_checks(behaviour)]
        self.inputs = {call for behaviour in behaviours for call in behaviour.inputs}
        self._sampled = {check.text for check in checks if check.is_sample}
        self.sampled_calls = {
            call.partition("(")[0] for behaviour in behaviours if behaviour.overflowed for call in behaviour.inputs
        }
        self.texts = {check.text for check in checks}
        self._implied = {each for check in checks for each in check.implies}
        self.left: Counter[Key] = Counter()
        self._by_text: defaultdict[str, list[Check]] = defaultdict(list)
        self._by_relation: defaultdict[str, list[Check]] = defaultdict(list)
        for check in checks:
            self.left[_key(check)] += check.times
            self._by_text[check.text].append(check)
            self._by_relation[check.relation].append(check)

    def _take(self, keys: Iterable[Key]) -> bool:
        key = next((key for key in keys if self.left[key] > 0), None)
        if key:
            self.left[key] -= 1
        return key is not None

    def take_same(self, old: Check) -> bool:
        return self._take([_key(old)])

    def take_as_strong(self, old: Check, is_stable: bool) -> bool:
        if old.has_literal or not is_stable:
            if self._take(_key(new) for new in self._by_text[old.text] if new.relation == old.relation):
                return True
            if old.text in self.texts and not is_stable:
                return True
        if old.text in self._sampled or old.text in self._implied:
            return True
        related = self._by_relation[old.relation] if old.relation in GRADED or not is_stable else []
        like = (new for new in related if not is_stable or _implies(new, old))
        if self._take(map(_key, like)):
            return True
        # Pinning a value exactly implies whatever was said of it before.
        subject = old.values[-1:] if old.relation in ("in", "not in") else old.values[:1]
        subject += old.values[1:2] if old.relation in ("<", "<=") and "0" not in old.values[1:2] else ()
        return old.relation != "==" and any(
            self.left["==", each, each] > 0 or each in self._implied for each in subject
        )


def _implies(new: Check, old: Check) -> bool:
    if old.relation in EXPECTING:
        return old.values[0] in new.family
    with suppress(ValueError):
        if old.relation == "near" and new.values[:2] == old.values[:2]:
            return float(new.values[2]) <= float(old.values[2])
        if old.relation in ("<", "<=") and new.after == old.after:
            (low, high), (old_low, old_high) = map(float, new.values), map(float, old.values)
            return (low == old_low and high <= old_high) or (high == old_high and low >= old_low)
    return old.relation == "matches" and old.values[0].strip("'\"") in new.values[0]


def _demands(old: Sequence[Case]) -> Iterator[tuple[Case, Check]]:
    """Each old check once. The very same check in two functions is one; in two cases of one function it is two."""
    met: Counter[tuple[object, ...]] = Counter()
    asked: Counter[tuple[object, ...]] = Counter()
    for case in old:
        for check in real_checks(case.behaviour) if case.behaviour else ():
            identity = (check.text, check.after, *_key(check))
            asked[case.path, case.line, identity] += 1
            if asked[case.path, case.line, identity] > met[identity]:
                met[identity] += 1
                yield case, check


def lost_checks(old: Sequence[Case], new: Sequence[Case], again: Mapping[str, Case]) -> dict[str, list[str]]:
    """Per old test, what it checked that is no longer checked.

    `again` holds a second examination of old tests. Values that differ between the two are chance, not expectations.
    """
    supply = _Supply([case.behaviour for case in new if case.behaviour])
    shifting: defaultdict[str, set[str]] = defaultdict(set)
    for case in old:
        second = again[case.id].behaviour if case.id in again else None
        if case.behaviour and second:
            repeated = {_key(check) for check in second.checks}
            shifting[case.id] = {check.text for check in case.behaviour.checks if _key(check) not in repeated}
            shifting[case.id] |= {""} if second.inputs != case.behaviour.inputs else set()

    lost: defaultdict[str, list[str]] = defaultdict(list)
    unmatched = [(case, check) for case, check in _demands(old) if not supply.take_same(check)]
    for case, check in unmatched:
        if not supply.take_as_strong(check, is_stable=check.text not in shifting[case.id]):
            lost[case.id].append(f"{check.text}   (was {check.relation}: {', '.join(check.values)})")
    for case in old:
        if case.behaviour and not (case.id in lost or shifting[case.id] or case.behaviour.overflowed):
            for call in sorted(set(case.behaviour.inputs) - supply.inputs):
                if call.partition("(")[0] not in supply.sampled_calls:
                    lost[case.id].append(f"the result of {call}")
    return dict(lost)
