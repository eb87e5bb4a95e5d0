"""Is a changed file source, a test, or the runner's configuration?"""

import configparser
import posixpath
from collections.abc import Callable

from swarm_orchestrator.base.documents import parse_toml
from swarm_orchestrator.gates.candidate import FileChange
from swarm_orchestrator.gates.file_kinds import is_documentation
from swarm_orchestrator.gates.python.layout import Layout
from swarm_orchestrator.gates.suite.protocol import Role

RUNNER_FILES = frozenset({"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"})
RUNNER_SECTIONS = {"setup.cfg": "tool:pytest", "tox.ini": "pytest"}
PACKAGING_FILES = frozenset({"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "noxfile.py", "MANIFEST.in"})
SOURCE_SUFFIXES = (".py", ".pyi", ".pyx", ".pxd", ".c", ".h", ".cpp", ".rs")


def runner_settings(name: str, content: bytes | None) -> object:
    """The part of a shared config file that pytest reads."""
    text = (content or b"").decode("utf-8-sig", errors="replace")
    try:
        if name == "pyproject.toml":
            return parse_toml(text).get("tool", {}).get("pytest")
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (ValueError, configparser.Error, AttributeError):
        return text
    return dict(parser[RUNNER_SECTIONS[name]]) if parser.has_section(RUNNER_SECTIONS[name]) else None


def role(path: str, change: FileChange, layout: Layout, mentioning: Callable[[str], list[str]]) -> Role:
    """`mentioning` lists the base's files that contain a word."""
    name = posixpath.basename(path)
    if name in RUNNER_FILES:
        return "config"
    if name == "pyproject.toml" or name in RUNNER_SECTIONS:
        sides = (change.before if path == change.old_path else None, change.after if path == change.path else None)
        if runner_settings(name, sides[0]) != runner_settings(name, sides[1]):
            return "config"
    if layout.is_test(path):
        return "test"
    if name in PACKAGING_FILES or is_documentation(path) or not path.startswith(layout.join("")):
        return "other"
    if path.endswith(SOURCE_SUFFIXES) or layout.is_in_package(path):
        return "source"
    # Data that lies anywhere belongs to whoever reads it.
    for word in (name, *posixpath.dirname(path).split("/")[-1:]) if change.before is not None else ():
        readers = [each for each in mentioning(word) if each.endswith(".py")] if word else []
        if readers:
            return "test" if all(map(layout.is_test, readers)) else "other"
    return "other"
