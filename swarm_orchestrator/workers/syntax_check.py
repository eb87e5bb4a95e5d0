"""Would an edit leave a file that no longer parses?"""

import json

from swarm_orchestrator.base.documents import parse_toml
from swarm_orchestrator.gates.python.syntax import syntax_error

CONTEXT_LINES = 3


def broken_by_edit(name: str, before: bytes | None, after: bytes) -> str | None:
    """What is wrong, and the lines around it. A file that our parsers could not read before is left alone."""
    fault = _fault(name, after)
    is_new_data = before is None and name.endswith(".json")  # Many such files may hold comments.
    if fault is None or is_new_data or (before is not None and _fault(name, before)):
        return None
    number, problem = fault
    lines = list(enumerate(after.decode(errors="replace").split("\n"), 1))
    around = lines[max(0, number - 1 - CONTEXT_LINES) : number + CONTEXT_LINES] if number else []
    return "\n".join([problem + f" at line {number}:" * bool(number), *(f"{n}\t{text[:200]}" for n, text in around)])


def _fault(name: str, content: bytes) -> tuple[int, str] | None:
    if name.endswith((".py", ".pyi")):
        error = syntax_error(content)
        return (error.lineno or 0, f"a syntax error ({error.msg})") if error else None
    if name.endswith((".json", ".toml")):
        try:
            (json.loads if name.endswith(".json") else parse_toml)(content.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            return 0, f"a syntax error ({error})."
        return None
    from swarm_orchestrator.gates.grammar.syntax import parse

    tree = parse(name, content)
    if tree is None:
        return None
    missing = [node.range().start.line + 1 for node in tree.root.find_all(regex="^$") if not node.is_named()]
    faults = [*(lines.start for lines in tree.errors), *missing]
    return (min(faults), "a syntax error") if faults else None
