"""Reading Python source."""

import ast
import gc
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")

# Warning filters and the collector's switch are global.
_PARSER = threading.Lock()
# A tree takes some sixty times the memory of its source.
KEPT_SOURCE_BYTES = 800_000
_recent: dict[bytes, ast.Module | None] = {}


def parse(source: bytes | None) -> ast.Module | None:
    """None for a missing file, or one that this interpreter cannot read. Callers must not change the tree."""
    if source is None:
        return None
    with _PARSER:
        while source not in _recent and len(_recent) > 1 and sum(map(len, [source, *_recent])) > KEPT_SOURCE_BYTES:
            del _recent[next(iter(_recent))]
        _recent[source] = module = _recent.pop(source) if source in _recent else _parsed(source)
    return module


@contextmanager
def _undisturbed() -> Iterator[None]:
    """CPython 3.11 miscounts its depth if anything else parses meanwhile, as the standard library may in any thread.

    Only a collection can run other code while a tree is built.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        if was_collecting:
            gc.enable()


def _parsed(source: bytes) -> ast.Module | None:
    with _undisturbed():
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def syntax_error(source: bytes) -> SyntaxError | None:
    with _PARSER, _undisturbed(), suppress(ValueError, RecursionError, MemoryError):
        try:
            ast.parse(source)
        except SyntaxError as error:
            return error
    return None


def inner_blocks(node: ast.AST) -> list[Any]:
    """The statements, handlers and cases directly inside a module or a statement."""
    return [child for field in BLOCKS for child in getattr(node, field, ())]


def functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Every function and method outside other functions, with its dotted name."""
    for child in inner_blocks(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        else:
            yield from functions(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)


def first_line(function: Function | ast.ClassDef) -> int:
    return min([function.lineno, *(decorator.lineno for decorator in function.decorator_list)])


def statements(function: Function) -> list[ast.stmt]:
    """The body without its docstring."""
    return function.body[1:] if ast.get_docstring(function, clean=False) is not None else function.body


def called_name(node: ast.AST) -> str:
    """The last name in `a.b.c`, `a.b.c()` or `c`."""
    if isinstance(node, ast.Call):
        return called_name(node.func)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
