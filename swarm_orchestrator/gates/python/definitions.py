"""Python tests as they are written."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from weakref import WeakValueDictionary

from swarm_orchestrator.gates.python.syntax import Function, called_name, first_line, functions, parse, statements
from swarm_orchestrator.gates.suite.protocol import Definition

EXPECTING = frozenset({"raises", "warns", "deprecated_call"})
EXACT_METHODS = ("Equal", "Equals", "Is", "IsNone", "Raises", "RaisesRegex", "_with", "_equal")
VERIFYING = ("assert", "fail", "check", "verify", "expect", "validate", "ensure", "raise", "snapshot")
WARNING_FILTERS = frozenset({"simplefilter", "filterwarnings"})
_by_text: WeakValueDictionary[str, Definition] = WeakValueDictionary()
PLAIN_FIXTURES = frozenset({"self", "cls", "tmp_path", "tmpdir", "monkeypatch", "capsys", "mocker", "caplog"})


def _is_exact(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return isinstance(test.op, ast.And) and any(map(_is_exact, test.values))
    if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ast.Eq | ast.Is):
        return False
    return ast.dump(test.left) != ast.dump(test.comparators[0])


def _assertions(function: Function) -> Iterator[bool]:
    """For each assertion, whether it pins one value."""
    for node in ast.walk(function):
        if isinstance(node, ast.Assert):
            yield _is_exact(node.test)
        elif isinstance(node, ast.Call) and ((name := called_name(node)).startswith("assert") or name in EXPECTING):
            pins = name in EXPECTING or (name.endswith(EXACT_METHODS) and "Not" not in name)
            yield pins or (name == "assertTrue" and any(map(_is_exact, node.args[:1])))


def _fails_on_its_own(function: Function) -> bool:
    for statement in statements(function):
        if isinstance(statement, ast.Return):
            break
        for node in ast.walk(statement):
            # A call verifies only if nothing is done with its result: `validate(x) == 1` is a forgotten assert.
            used = (
                node.value if isinstance(node, ast.Expr) else node.context_expr if type(node) is ast.withitem else None
            )
            used = used.value if isinstance(used, ast.Await) else used
            name = called_name(used).lstrip("_") if isinstance(used, ast.Call) else ""
            verifies = name.startswith(VERIFYING) and not name.startswith("assert")
            if isinstance(node, ast.Raise) or verifies or name in WARNING_FILTERS:
                return True
    is_benchmark = any(argument.arg == "benchmark" for argument in function.args.args)
    return is_benchmark or any(called_name(decorator) in WARNING_FILTERS for decorator in function.decorator_list)


def _mentions_project(module: ast.Module, function: Function, foreign: Collection[str]) -> bool:
    """Does it use any name that could lead to the project? Reading a constant runs no code, yet tests something."""
    leads = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                origin = (node.module or ".") if isinstance(node, ast.ImportFrom) else alias.name
                if getattr(node, "level", 0) or origin.split(".")[0] not in foreign:
                    leads.add((alias.asname or alias.name).split(".")[0])
    leads |= {name for statement in module.body for name in bound_names(statement) if is_support(statement)}
    leads |= {argument.arg for argument in function.args.args} - PLAIN_FIXTURES
    leads |= {"open", "importlib", "__import__", "__file__"}
    for node in (node for statement in function.body for node in ast.walk(statement)):
        own_state = isinstance(node, ast.Attribute) and called_name(node.value) == "self"
        if (own_state and not called_name(node).startswith("assert")) or getattr(node, "id", None) in leads:
            return True
    return "*" in leads


def is_support(statement: ast.stmt) -> bool:
    return not isinstance(statement, ast.Import | ast.ImportFrom) and not _is_test(statement)


def _is_test(statement: ast.stmt) -> bool:
    return isinstance(statement, Function) and statement.name.startswith("test")


def bound_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, Function | ast.ClassDef):
        return {statement.name}
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


@lru_cache(maxsize=4)
def _by_line(source: bytes) -> dict[int, Function]:
    module = parse(source)
    found = [function for _, function in functions(module)] if module else []
    return {line: each for each in found for line in range(first_line(each), (each.end_lineno or each.lineno) + 1)}


@lru_cache(maxsize=4)
def _lines(source: bytes) -> list[bytes]:
    return source.splitlines()


def _mentions_project_at(source: bytes, line: int, foreign: frozenset[str]) -> bool:
    """Asked seldom and late, so that a definition holds on to no syntax tree."""
    module = parse(source)
    return module is None or _mentions_project(module, _by_line(source)[line], foreign)


@lru_cache(maxsize=4096)
def definition(source: bytes, line: int, foreign: frozenset[str]) -> Definition | None:
    """The test at `line`. `foreign` holds top-level modules that are known not to be the project's."""
    module, function = parse(source), _by_line(source).get(line)
    if module is None or function is None:
        return None
    lines = _lines(source)[first_line(function) - 1 : function.end_lineno]
    text = b"\n".join(lines).decode(errors="replace")
    mentions_project = partial(_mentions_project_at, source, line, foreign)
    # Most tests in a changed file are the same on both sides.
    if known := _by_text.get(text):
        return replace(known, mentions_project=mentions_project)
    parts = [*function.decorator_list, function.args, *statements(function)]
    exactness = list(_assertions(function))
    _by_text[text] = found = Definition(
        text=text,
        shape=sha256((type(function).__name__ + "".join(map(ast.dump, parts))).encode()).hexdigest(),
        assertions=len(exactness),
        exact_assertions=sum(exactness),
        mentions_project=mentions_project,
        fails_on_its_own=_fails_on_its_own(function),
    )
    return found
