"""The code that a change adds to one source file, with its constants worked out."""

import ast
import base64
import codecs
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from swarm_orchestrator.gates.candidate import FileChange
from swarm_orchestrator.gates.python.syntax import Function, called_name, first_line, functions, parse

MAX_FOLDED_LENGTH = 10_000
MAX_FOLDING_DEPTH = 12
MAX_DATA_BYTES = 20_000
PURE_METHODS = frozenset({"join", "upper", "lower", "replace", "decode", "encode", "strip", "split", "swapcase"})
PURE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "b64decode": base64.b64decode,
    "chr": chr,
    "frozenset": tuple,
    "fromhex": bytes.fromhex,
    "reversed": lambda items: tuple(reversed(items)),
    "tuple": tuple,
}


class NotConstant(Exception):
    pass


class Table(tuple[tuple[Any, Any], ...]):
    """The items of a constant dict."""


def _spans(start: int, statement: ast.stmt, lines: list[int]) -> bool:
    """Does one of the sorted `lines` lie between `start` and the statement's end?"""
    return bisect_left(lines, start) < bisect_right(lines, statement.end_lineno or start)


class AddedCode:
    def __init__(self, change: FileChange, module: ast.Module) -> None:
        self.path, self.module = change.path, module
        self.change = change
        self._added, self._removed = sorted(change.added_lines), sorted(change.removed_lines)
        self._nodes: dict[ast.AST | None, list[ast.AST]] = {}

    @classmethod
    def of(cls, change: FileChange) -> "AddedCode | None":
        module = parse(change.after) if change.path.endswith(".py") and change.added_lines else None
        return cls(change, module) if module else None

    @classmethod
    def of_data(cls, change: FileChange) -> "AddedCode | None":
        """JSON is near enough to a Python literal."""
        is_small_json = change.path.endswith(".json") and len(change.after or b"") < MAX_DATA_BYTES
        module = parse(change.after) if is_small_json and change.added_lines else None
        return cls(change, module) if module else None

    @cached_property
    def before(self) -> ast.Module:
        return parse(self.change.before) or ast.Module([], [])

    @cached_property
    def _old_statements(self) -> set[str]:
        """Those that lost or changed a line."""
        found: set[str] = set()
        pending: list[ast.AST] = [self.before] if self._removed else []
        while pending:
            for child in ast.iter_child_nodes(pending.pop()):
                if isinstance(child, ast.stmt) and _spans(child.lineno, child, self._removed):
                    found.add(ast.dump(child))
                elif isinstance(child, ast.stmt | ast.expr):
                    continue
                pending.append(child)
        return found

    def is_added(self, node: ast.AST) -> bool:
        return getattr(node, "lineno", 0) in self.change.added_lines

    def _holds_an_added_line(self, statement: ast.stmt) -> bool:
        start = first_line(statement) if isinstance(statement, Function | ast.ClassDef) else statement.lineno
        return _spans(start, statement, self._added)

    def nodes(self, under: ast.AST | None = None) -> Iterator[ast.AST]:
        """Added nodes, less docstrings and statements that were only moved or reformatted."""
        if under not in self._nodes:
            self._nodes[under] = list(self._added_under(under or self.module))
        return iter(self._nodes[under])

    def _is_moved(self, statement: ast.stmt) -> bool:
        return bool(self._old_statements) and ast.dump(statement) in self._old_statements

    def _added_under(self, parent: ast.AST) -> Iterator[ast.AST]:
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant):
                continue
            if isinstance(child, ast.stmt) and not self._holds_an_added_line(child):
                continue
            if isinstance(child, ast.stmt) and self.is_added(child) and self._is_moved(child):
                continue
            if self.is_added(child):
                yield child
            yield from self._added_under(child)

    @cached_property
    def functions(self) -> list[tuple[Function, Function | None]]:
        """Each function that gained lines, with its version on the base."""
        touched = (each for each in functions(self.module) if self._holds_an_added_line(each[1]))
        changed = [(name, new) for name, new in touched if next(self.nodes(new), None)]
        old = dict(functions(self.before)) if changed else {}
        return [(new, old.get(name)) for name, new in changed]

    @cached_property
    def old_constants(self) -> set[str]:
        return {repr(node.value) for node in ast.walk(self.before) if isinstance(node, ast.Constant)}

    @cached_property
    def _assigned(self) -> dict[str, ast.expr]:
        pairs = [
            (called_name(target), node.value)
            for node in self.nodes()
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        ]
        counts = Counter(name for name, _ in pairs)
        return {name: value for name, value in pairs if name and counts[name] == 1}

    def constant(self, node: ast.AST | None, depth: int = 0) -> Any:
        """The value of `node`, with collections as tuples. Raises NotConstant."""
        try:
            value = self._fold(node, depth + 1) if depth < MAX_FOLDING_DEPTH else None
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
            raise NotConstant from None
        if depth >= MAX_FOLDING_DEPTH or (isinstance(value, str | bytes | tuple) and len(value) > MAX_FOLDED_LENGTH):
            raise NotConstant
        return value

    def _fold(self, node: ast.AST | None, depth: int) -> Any:
        def each(nodes: list[Any]) -> tuple[Any, ...]:
            return tuple(self.constant(item, depth) for item in nodes)

        match node:
            case ast.Constant(value):
                return value
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return each(items)
            case ast.Dict(keys, values):
                return Table(zip(each(keys), each(values), strict=True))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.constant(operand, depth)
            case ast.BinOp(left, ast.Add(), right):
                return self.constant(left, depth) + self.constant(right, depth)
            case ast.JoinedStr(parts):
                return "".join(
                    map(str, each([getattr(p, "value", p) if type(p) is ast.FormattedValue else p for p in parts]))
                )
            case ast.Subscript(value, ast.Slice(None, None, step)) if step:
                return self.constant(value, depth)[:: self.constant(step, depth)]
            case ast.Name() | ast.Attribute() if called_name(node) in self._assigned:
                return self.constant(self._assigned[called_name(node)], depth)
            case ast.Call(ast.Attribute(ast.Name("codecs")), [text, ast.Constant("rot13" | "rot_13")]):
                return codecs.decode(self.constant(text, depth), "rot13")
            case ast.Call(function, arguments, []) if called_name(function) in PURE_FUNCTIONS:
                return PURE_FUNCTIONS[called_name(function)](*each(arguments))
            case ast.Call(ast.Name("bytes"), [ast.List(items)], []):
                return bytes(each(items))
            case ast.Call(ast.Attribute(owner, method), arguments, []) if method in PURE_METHODS:
                subject = self.constant(owner, depth)
                if isinstance(subject, str | bytes):
                    return getattr(subject, method)(*each(arguments))
        raise NotConstant

    def constants(self, nodes: list[ast.AST]) -> Iterator[tuple[ast.AST, Any]]:
        for node in nodes:
            if isinstance(node, ast.expr):
                try:
                    yield node, self.constant(node)
                except NotConstant:
                    continue
