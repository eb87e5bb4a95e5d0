"""setup.cfg, and as much of setup.py as can be read without running it."""

import ast
import re
from contextlib import suppress
from typing import Any

from swarm_orchestrator.gates.python.environment.manifests.draft import Draft, string, strings, table
from swarm_orchestrator.gates.python.syntax import parse

DEPENDENCY_OPTIONS = ("install_requires", "extras_require")


def read(draft: Draft) -> None:
    sections = draft.ini("setup.cfg")
    declared = {**table(sections, "metadata"), **table(sections, "options")}
    options: dict[str, Any] = {key.replace("-", "_"): value for key, value in declared.items()}
    options["package_dir"] = _pairs(options.get("package_dir"))
    options["extras_require"] = table(sections, "options.extras_require")
    options["entry_points"] = table(sections, "options.entry_points")
    draft.roots += strings(table(sections, "options.packages.find").get("where"))
    _take(draft, "setup.cfg", options)

    options = _setup_arguments(draft.text("setup.py"))
    draft.is_opaque |= any(options.get(key, ()) is None for key in (*DEPENDENCY_OPTIONS, "**"))
    _take(draft, "setup.py", options)


def _take(draft: Draft, file: str, options: dict[str, Any]) -> None:
    draft.name = string(options.get("name")) or draft.name
    version = string(options.get("version"))
    if version.startswith("file:"):
        draft.version_files.append(version.removeprefix("file:").strip())
    elif version[:1].isdigit():
        draft.version = version
    draft.requires_python = string(options.get("python_requires")) or draft.requires_python
    draft.add_lines("runtime", "", file, _lines(options.get("install_requires")))
    draft.add_lines("group", "test", file, _lines(options.get("tests_require")))
    for key, value in table(options.get("extras_require")).items():
        name, _, marker = str(key).partition(":")
        lines = [f"{line} ; {marker}" if marker else line for line in _lines(value)]
        draft.add_lines("extra" if name else "runtime", name, file, lines)
    for group, entries in table(options.get("entry_points")).items():
        draft.entry_points.setdefault(str(group), {}).update(_pairs(entries))
    draft.package_directories |= {str(name): string(path) for name, path in table(options.get("package_dir")).items()}


def _lines(value: object) -> list[str]:
    return [re.sub(r"^file:\s*", "-r ", line.strip()) for text in strings(value) for line in text.splitlines()]


def _pairs(value: object) -> dict[str, str]:
    split = (line.partition("=") for line in _lines(value))
    return {key.strip(): rest.strip() for key, equals, rest in split if equals}


def _setup_arguments(source: str) -> dict[str, Any]:
    """None stands for a value that the script computes, and the key `**` for arguments that it does."""
    if (module := parse(source.encode(errors="replace"))) is None:
        return {}
    changed = {
        node.value.id
        for node in ast.walk(module)
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.value, ast.Name)
    }
    stores = [node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    constants = {
        target.id: node.value
        for node in module.body
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and stores.count(target.id) == 1 and target.id not in changed
    }
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup" and node.keywords:
            return {keyword.arg or "**": _literal(keyword.value, constants) for keyword in node.keywords}
    return {}


def _literal(node: ast.expr, constants: dict[str, ast.expr]) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return ast.literal_eval(constants.get(node.id, node) if isinstance(node, ast.Name) else node)
    return None
