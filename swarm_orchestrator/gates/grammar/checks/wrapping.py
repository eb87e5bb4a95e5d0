"""Calls that stood alone in a test, and whose result a later version of it uses."""

import ast
from collections import Counter
from functools import lru_cache

from swarm_orchestrator.gates.grammar.lowering.modules import lowered


@lru_cache(maxsize=64)
def newly_wrapped(path: str, before: bytes | None, after: bytes) -> frozenset[str]:
    """By their `ast.dump`. What such a call did to its object, it still does inside an assertion."""
    old, new = (lowered(path, before), lowered(path, after)) if before and before != after else (None, None)
    if old is None or new is None:
        return frozenset()
    no_longer_alone = _standing_alone(old) - _standing_alone(new)
    calls = Counter(ast.dump(each) for each in ast.walk(new) if no_longer_alone and isinstance(each, ast.Call))
    return frozenset((calls - _standing_alone(new)).keys() & no_longer_alone.keys())


def _standing_alone(module: ast.Module) -> Counter[str]:
    values = (each.value for each in ast.walk(module) if isinstance(each, ast.Expr))
    return Counter(ast.dump(each) for each in values if isinstance(each, ast.Call))
