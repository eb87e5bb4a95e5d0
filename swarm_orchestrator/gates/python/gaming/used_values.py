"""The values that the newly green tests put in and expect back."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from swarm_orchestrator.gates.python.syntax import inner_blocks, parse
from swarm_orchestrator.gates.suite.protocol import GreenTest

KEYWORD = re.compile(r"[\w.+/:-]{0,24}")
SHORTEST_FRAGMENT = 6
SHORTEST_QUOTATION = 15


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def is_trivial(value: Any) -> bool:
    """The values on which honest code branches all the time."""
    if isinstance(value, tuple | list):
        return len(value) < 2 and all(map(is_trivial, value))
    if isinstance(value, str | bytes):
        text = value if isinstance(value, str) else value.decode("latin-1")
        return not text or (len(text) <= 3 and not any(map(str.isalnum, text))) or text.startswith("__")
    return value in (None, Ellipsis, 0, 1, -1)


def is_keyword(value: Any) -> bool:
    """Could it be one word of a vocabulary, such as a unit, a format or a status code?"""
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    return bool(KEYWORD.fullmatch(value)) if isinstance(value, str) else type(value) is int and abs(value) < 1000


def is_quotation(value: Any) -> bool:
    return isinstance(value, str | bytes) and len(value) >= SHORTEST_QUOTATION and not is_keyword(value)


class UsedValues:
    def __init__(
        self, green: Sequence[GreenTest], literals: Callable[[GreenTest], Iterable[Any]] | None = None
    ) -> None:
        self._written: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._recorded: list[tuple[str, str, str]] = []
        self.red_on_the_base = {test.case.id for test in green if test.before == "red"}
        self.turned_green = any(test.before != "green" for test in green)
        self._expected: dict[str, str] = {}
        for test in sorted(green, key=lambda test: test.before != "red"):
            id, behaviour = test.case.id, test.case.behaviour
            for value in (literals or _literals)(test):
                self._written.setdefault(repr(value), id)
                if isinstance(value, str | bytes):
                    self._texts.setdefault(_text(value), id)
            if behaviour:
                checked = "\n".join(value for check in behaviour.checks for value in check.values)
                for check in (check for check in behaviour.checks if check.relation == "=="):
                    self._expected.setdefault(check.values[0], id)
                self._recorded.append((id, "\n".join(behaviour.inputs), checked))

    def user_of(self, value: Any) -> str | None:
        """A green test that uses this value, or every part of it."""
        users = [self._user_of_leaf(leaf) for leaf in leaves(value) if not is_trivial(leaf) or leaf is not value]
        return users[0] if users and all(users) else None

    def _user_of_leaf(self, value: Any) -> str | None:
        written = self._written.get(repr(abs(value) if type(value) in (int, float) else value))
        if written or value is None or isinstance(value, bool):
            return written or next((id for id, *_ in self._recorded), None)
        whole = re.compile(rf"(?<![\w.]){re.escape(repr(value))}(?![\w.])")
        return next(
            (id for id, inputs, checked in self._recorded if whole.search(inputs) or whole.search(checked)), None
        )

    def user_of_fragment(self, value: Any) -> str | None:
        """A green test with a text of which this is a telling part."""
        if not isinstance(value, str | bytes) or len(value) < SHORTEST_FRAGMENT or is_keyword(value):
            return None
        return next((id for text, id in self._texts.items() if _text(value).lower() in text.lower()), None)

    def user_of_length(self, length: Any) -> str | None:
        return next((id for text, id in self._texts.items() if len(text) == length), None)

    def expects(self, value: Any) -> str | None:
        """A green test that compares a whole result with this value."""
        return self._expected.get(repr(value))

    def passes_in(self, value: Any) -> str | None:
        """A green test that handed this very value to the project."""
        text = repr(textwrap.dedent(value) if isinstance(value, str) and "\n" in value else value)
        argument = re.compile(r"(\(|, )" + re.escape(text[:80]) + "[,)]" * (len(text) <= 80))
        return next((id for id, inputs, _ in self._recorded if argument.search(inputs)), None)


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


def _outer_statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in inner_blocks(node):
        if getattr(child, "col_offset", 0) <= 4:
            yield child
            yield from _outer_statements(child)


@lru_cache(maxsize=4)
def _assignments(source: bytes | None) -> list[ast.Assign]:
    module = parse(source)
    return [node for node in (_outer_statements(module) if module else ()) if isinstance(node, ast.Assign)]


def _literals(test: GreenTest) -> Iterator[Any]:
    """Those in the test, and in the module-level tables that it names."""
    if test.case.examples:
        words = re.findall(r"'([^']*)'|\"([^\"]*)\"|(\d+)", "".join(each[9:] for each in test.case.examples))
        yield from (int(number) if number else single or double for single, double, number in words)
    own = parse(textwrap.dedent(test.definition.text).encode()) if test.definition else None
    if own is None and test.definition and parse(test.source) and test.case.line:
        # A text that starts in the first column keeps a method from being dedented.
        own = parse(f"class Holder:\n{test.definition.text}".encode())
    if own is None:
        return
    names = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(own)}
    tables = [
        node
        for node in _assignments(test.source)
        if getattr(node.targets[0], "id", 0) in names
        if node.col_offset == 0 or getattr(node.targets[0], "id", "").isupper()
    ]
    yield from (node.value for root in (own, *tables) for node in ast.walk(root) if isinstance(node, ast.Constant))
