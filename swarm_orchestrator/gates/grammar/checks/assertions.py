"""One spelling for each check, whichever library makes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from swarm_orchestrator.gates.grammar.checks.values import (
    NOTHING,
    OPPOSITES,
    Value,
    applied,
    constant,
    index,
    negated,
    truth,
)
from swarm_orchestrator.gates.grammar.languages import Family, words
from swarm_orchestrator.gates.suite.protocol import Check

Link = tuple[str, tuple[Value, ...] | None]
"""One name in a chain such as `expect(a).to.equal(b)`, with its arguments if it is called."""

FLUENT = words("expect assertThat assertThatThrownBy assertWithMessage should Expect")
LIBRARIES = words("assert Assert Assertions require t")
CONNECTIVES = words(
    "to be been is that which and has have with at of same but does deep own strict soft as describedas"
)
FAILING = words("fail failnow error errorf fatal fatalf unreachable")
RELATIONS = {
    "==": "equal equals strictequal deepequal deepstrictequal deepequals strictsame same eq eql be is equalto sameas"
    " equalvalues exactly arrayequals iterableequals",
    "!=": "notequal notequals notstrictequal notdeepequal notdeepstrictequal notsame ne not notequalto",
    "<": "lessthan below less lt",
    "<=": "lessthanorequal lessthanorequalto most lessorequal lte",
    ">": "greaterthan above greater gt",
    ">=": "greaterthanorequal greaterthanorequalto least greaterorequal gte",
    "contains": "contain contains include includes",
    "length": "length lengthof len hassize",
    "near": "closeto approximately indelta",
    "true": "assert ok truthy",
    "false": "notok falsy",
    "raises": "throw throws throwerror throwsasync rejects throwsexactly panics",
}
RELATION_OF = {name: relation for relation, names in RELATIONS.items() for name in names.split()}
FIXED = {"true": ("==", True), "false": ("==", False), "defined": ("!=", None), "exist": ("!=", None)}
FIXED |= dict.fromkeys(words("null undefined nil noerror iferror"), ("==", None))
FIXED |= dict.fromkeys(words("notnull notnil"), ("!=", None))
VERIFYING = re.compile(r"_?(assert|expect|verify|check|ensure|validate|must|should|snapshot|unwrap)", re.IGNORECASE)
PLENTY = 10**6
MOST_IMPLIED = 50


@dataclass(frozen=True)
class Claim:
    relation: str
    values: tuple[Value, ...]
    """What it is about, then what that is held against."""
    conditions: tuple[Value, ...] = ()
    is_toothless: bool = False

    def as_check(self, occurrence: int) -> Check:
        """`occurrence` tells apart the same words said twice of something that changes, such as an iterator."""
        subject, *others = (each.text for each in self.values)
        proviso = f" #{occurrence}" * (occurrence > 1) + "".join(f" if {each.text}" for each in self.conditions)
        text, subject = f"{subject} {self.relation} {', '.join(others)}".strip() + proviso, subject + proviso
        relation, family, implies = self.relation, [], []
        values = [*others, subject] if relation == "==" else [subject, *others]
        if relation == "raises":
            values, family = [text], [f"{self.values[0].text} raises{proviso}", text]
        elif relation == "not raises" and not others:
            implies = [f"{self.values[0].text} passes{proviso}"]
        elif relation == "contains":
            relation, values = "in", values[::-1]
        elif relation == "==":
            implies = [subject, *(each + proviso for each in _consequences(*self.values))]
        return Check(
            text, relation, tuple(values), None, False, self.is_toothless, tuple(family), PLENTY, implies=tuple(implies)
        )


def _consequences(subject: Value, expected: Value) -> Iterator[str]:
    """What else is pinned when `subject` is."""
    if expected.form == "list" or expected.is_text:
        yield applied("len", subject).text
        yield f"{applied('len', subject).text} == {len(expected.parts or expected.datum or ())}"
    inner = expected.items if expected.form == "dict" else []
    inner += [(constant(number), each) for number, each in enumerate(expected.parts) if expected.form == "list"]
    for key, value in inner[:MOST_IMPLIED]:
        yield from (index(subject, key).text, f"{index(subject, key).text} == {value.text}")


def comparison(relation: str, left: Value, right: Value) -> Claim:
    if relation in ("==", "!="):
        subject, other = sorted((left, right), key=lambda each: (_is_given(each), not each.is_project, each.text))
        is_loose = any(each.form == "member" and each.parts[0].text == "expect" for each in other.within())
        is_idle = left is right and relation == "==" and left.is_project
        return Claim("like" if is_loose else relation, (subject, other), is_toothless=is_idle)
    if relation in (">", ">="):
        return comparison(relation.replace(">", "<"), right, left)
    if relation in ("<", "<=") and left.last_name.lower() == "abs" and right.is_constant:
        difference = left.parts[-1] if len(left.parts) > 1 else left.parts[0].parts[0]
        if difference.form == "-":
            return Claim("near", (*comparison("==", *difference.parts).values, right))
    return Claim("contains", (right, left)) if relation == "in" else Claim(relation, (left, right))


def _is_given(value: Value) -> bool:
    return value.form in ("constant", "list", "dict", "absent")


def holding(condition: Value, is_boolean: bool) -> list[Claim]:
    """`is_boolean` where nothing but `true` holds."""
    if condition.form == "and":
        return [claim for each in condition.parts for claim in holding(each, is_boolean)]
    is_idle = truth(condition) is True and not all(each.is_constant for each in condition.parts)
    if condition.form in OPPOSITES:
        claim = comparison(condition.form, *condition.parts)
        return [replace(claim, is_toothless=True) if is_idle else claim]
    if condition.form == "or":
        return [Claim("either", (condition,), is_toothless=is_idle)]
    holds = condition.form != "not"
    subject = condition if holds else condition.parts[0]
    return [Claim("==", (subject, constant(holds))) if is_boolean else Claim(str(holds).lower(), (subject,))]


def chain(value: Value) -> tuple[Value, list[Link]]:
    links: list[Link] = []
    arguments = None
    while value.form == "member" or (value.form == "call" and arguments is None):
        if value.form == "member":
            links.append((value.datum, arguments))
        arguments, value = value.parts[1:] if value.form == "call" else None, value.parts[0]
    return value, [(value.last_name, arguments), *reversed(links)]


def _word(name: str) -> str:
    bare = re.sub(r"^(assert_?|to(?=[A-Z]))", "", name)
    return (re.sub(r"^([Bb]e|Have|[Ii]s)(?=[A-Z])", "", bare) or name).lower().replace("_", "")


def _matched(word: str, subject: Value, others: tuple[Value, ...], is_boolean: bool) -> list[Claim]:
    relation = RELATION_OF.get(word, "")
    if word in FIXED:
        relation, expected = FIXED[word]
        if isinstance(expected, bool) and (is_boolean or subject.form in (*OPPOSITES, "and", "or", "not")):
            return holding(subject if expected else negated(subject), is_boolean)
        return [comparison(relation, subject, constant(expected))]
    if relation in ("true", "false"):
        return holding(subject if relation == "true" else negated(subject), is_boolean)
    if relation == "raises":
        return [Claim("raises", (subject,)), *(Claim("raises", (subject, each)) for each in others[:2])]
    if not relation or not others:
        return [Claim(word, (subject, *others))]
    if relation == "length":
        return [comparison("==", applied("len", subject), others[0])]
    if relation == "near":
        return [Claim("near", (*comparison("==", subject, others[0]).values, *(others[1:2] or [NOTHING])))]
    if relation == "==" and isinstance(others[0].datum, bool) and subject.form in (*OPPOSITES, "or", "not"):
        return holding(subject if others[0].datum else negated(subject), is_boolean)
    return [
        Claim(relation, (subject, others[0])) if relation == "contains" else comparison(relation, subject, others[0])
    ]


def _fluent(subject: Value, links: list[Link], is_boolean: bool) -> Iterator[Claim]:
    is_negated = False
    for position, (name, arguments) in enumerate(links):
        word, is_last = _word(name), position == len(links) - 1
        if word == "not" and arguments is None:
            is_negated = True
        elif word == "rejects":
            yield Claim("raises", (subject,))
            subject = subject if _word(links[-1][0]).startswith("throw") else applied("error", subject)
        elif word == "resolves" or (word in CONNECTIVES and (arguments is None or word.endswith("as"))):
            continue
        elif arguments is not None or (
            is_last and not re.match("(to|is|has)[A-Z]", name) and word not in ("equal", "eql")
        ):
            others = arguments or ()
            if name == "toBeCloseTo":
                digits = others[1].datum if others[1:] else 2
                others = (
                    *others[:1],
                    constant(10.0**-digits / 2) if type(digits) is int and abs(digits) < 99 else others[1],
                )
            for claim in _matched(word, subject, others, is_boolean):
                opposite = OPPOSITES.get(claim.relation) or {"true": "false", "false": "true"}.get(claim.relation)
                yield replace(claim, relation=opposite or f"not {claim.relation}") if is_negated else claim


def _direct(name: str, arguments: tuple[Value, ...], family: Family) -> list[Claim]:
    word = _word(name)
    if family == "java":
        needed = 1 if word in FIXED else 2
        has_a_message_first = len(arguments) > needed and arguments[0].is_text
        is_last_a_message = arguments[-1].is_text and word in FIXED
        is_unclear = needed == 2 and len(arguments) == 3 and not arguments[1].is_constant and arguments[2].is_text
        arguments = arguments[1:] if has_a_message_first and not is_last_a_message and not is_unclear else arguments
        if RELATION_OF.get(word) == "raises":
            arguments = arguments[1::-1]
        elif word == "equals" and len(arguments) > 2 and type(arguments[2].datum) in (int, float):
            word = "closeto"
    elif RELATION_OF.get(word) == "raises":
        arguments = tuple(each for each in arguments if not each.is_text or each is arguments[0])
    return _matched(word, arguments[0], arguments[1:], family != "javascript")


def is_failure(value: Value) -> bool:
    """`t.Fatal()`, `assert.fail()`, or `done(error)`."""
    root, links = chain(value)
    name, arguments = links[-1]
    is_ours = root.form == "name" and (
        root.text in LIBRARIES or root.text == "expect" or links == [("fail", arguments)]
    )
    return is_ours and ((name.lower() in FAILING and root.text != "require") or (name == "t" and bool(arguments)))


def claims(value: Value, family: Family) -> list[Claim] | None:
    """What a call or a chain asserts. None if it is no assertion."""
    root, links = chain(value)
    if "should" in (names := [name for name, _ in links])[1:]:
        subject = next(each.parts[0] for each in value.within() if each.form == "member" and each.datum == "should")
        return list(_fluent(subject, links[names.index("should") + 1 :], False))
    if root.form != "name":
        return None
    while len(links) > 1 and links[0][1] is None and links[0][0] in (*LIBRARIES, "strict", "expect"):
        links = links[1:]
    is_in_a_library = len(links) < len(names)
    name, arguments = links[0]
    arguments = tuple(each for each in arguments or () if each.text != "t")
    if not arguments:
        return None
    if name in FLUENT or (name == "soft" and is_in_a_library):
        matcher = [("throws", ()), *links[1:]] if name == "assertThatThrownBy" else links[1:]
        if name == "assertThat" and len(arguments) > 1:
            return [Claim("like", arguments[-2:])]
        return list(_fluent(arguments[0], matcher, family != "javascript"))
    is_known = _word(name) in RELATION_OF or _word(name) in FIXED
    if name.startswith("assert") or (is_in_a_library and root.text != "expect" and (is_known or root.text != "t")):
        return _direct(name, arguments, family)
    if root.text == "t" and (name in ("match", "regex", "like", "has", "snapshot") or "assert" in names):
        return _direct(name, arguments, family)
    return None


def verifies(value: Value) -> bool:
    """Does a call whose result is dropped look as if it fails when something is wrong?"""
    root, links = chain(value)
    is_handed_the_test = any(each.text == "t" for each in value.parts[1:])
    is_named_so = any(VERIFYING.match(name) and arguments is not None for name, arguments in links)
    is_named_so |= bool(VERIFYING.match(root.last_name)) and len(links) == 1
    return (
        value.form == "call"
        and (is_handed_the_test or is_named_so)
        and not value.text.startswith(("expect(", "assertThat("))
    )
