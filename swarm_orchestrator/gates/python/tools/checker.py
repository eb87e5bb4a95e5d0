"""One Python tool, behind the protocol that every ecosystem shares."""

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.python.layout import Layout
from swarm_orchestrator.gates.python.tools import configs
from swarm_orchestrator.gates.python.tools.catalogue import BOND, Tool
from swarm_orchestrator.gates.python.tools.hook_config import matches
from swarm_orchestrator.gates.python.tools.mypy_cache import borrowed_cache
from swarm_orchestrator.gates.python.tools.usage import Survey, Usage
from swarm_orchestrator.gates.python.tools.workshop import Installed, Workshop
from swarm_orchestrator.gates.static.checker import Report, ToolFailed
from swarm_orchestrator.gates.static.invocations import PURPOSE, is_under
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Completed

SOURCE_SUFFIXES = (".py", ".pyi")
TASK_FILES = frozenset({"tasks", "conftest", "docs", "examples"})
FOLLOW_IMPORTS = ("mypy", "pyright", "pylint")
QUIET = {"NO_COLOR": "1", "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}


@dataclass(frozen=True)
class PythonChecker:
    tool: Tool
    usage: Usage
    workshop: Workshop = field(compare=False)

    @classmethod
    def of(cls, tool: Tool, survey: Survey, workshop: Workshop) -> "PythonChecker":
        return cls(tool, survey.usage(tool, workshop.declared(tool.package, survey.tree)), workshop)

    @property
    def name(self) -> str:
        return self.workshop.named(self.tool.name)

    @property
    def sample_size(self) -> int:
        return self.tool.sample_size

    @property
    def suppression(self) -> re.Pattern[str] | None:
        return self.tool.suppression

    @cached_property
    def _configured_targets(self) -> list[str]:
        keys = {"mypy": ("files", "packages", "modules"), "pyright": ("include",)}.get(self.tool.name, ())
        named = configs.items(configs.values(self.usage.settings, *keys))
        stems = [name.removeprefix("$MYPY_CONFIG_FILE_DIR/").partition("*")[0] for name in named]
        return [posixpath.normpath(posixpath.join(self.usage.directory, stem)) for stem in stems]

    def _is_excluded(self, path: str) -> bool:
        inside = "/" + posixpath.relpath(path, self.usage.directory or ".")
        hook = self.usage.hook
        return bool(hook and not hook.takes(path)) or any(matches(each, inside) for each in self.usage.exclusions)

    def reads(self, path: str) -> bool:
        if not path.endswith(self.tool.suffixes) or not self.workshop.layout.owns(path):
            return False
        if self._is_excluded(path):
            return False
        if self.usage.targets or self.tool.name not in FOLLOW_IMPORTS:
            return is_under(path, self.usage.targets or [""])
        return is_under(path, self._configured_targets or ()) or is_under(path, self._own_code)

    @cached_property
    def _own_code(self) -> list[str]:
        return _importable(self.workshop.layout)

    def is_configured_by(self, change: FileChange) -> bool:
        name = posixpath.basename(change.path)
        if name not in configs.SHARED_FILES and not name.endswith(SOURCE_SUFFIXES):
            extended = [*configs.values(self.usage.settings, "extend", "extends"), *self.usage.options]
            if any(posixpath.basename(each.rpartition("=")[2]) == name for each in extended):
                return True
        before = configs.section(self.tool, change.old_path, change.before)
        after = configs.section(self.tool, change.path, change.after)
        return before != after or (before is not None and change.path != change.old_path)

    def after(self, candidate: Candidate) -> "PythonChecker | None":
        survey = self.workshop.survey(candidate.tree)
        if self.tool not in survey.tools():
            return None
        theirs = self.of(self.tool, survey, self.workshop)
        if hook := theirs.usage.hook:
            # A change does not get to choose more packages to install.
            allowed = self.usage.hook.dependencies if self.usage.hook else ()
            hook = replace(hook, dependencies=tuple(each for each in hook.dependencies if each in allowed))
        return replace(theirs, usage=replace(theirs.usage, hook=hook))

    def bond(self, beside: Sequence[str]) -> tuple[str, bytes] | None:
        near = min(beside, key=lambda path: (not is_under(path, self._own_code), path))
        return posixpath.join(posixpath.dirname(near), self.workshop.planted_name), BOND

    def check(self, tree: str, paths: Sequence[str]) -> Report:
        if self.sample_size and not paths:
            return Report(())
        checkout = self.workshop.checkouts.of(tree)
        completed, installed = self._run(checkout, paths)
        output, home = completed.output.decode(errors="replace"), checkout.path / self.usage.directory
        try:
            found = [
                replace(each, path=os.path.relpath(home / each.path, checkout.path)) for each in self.tool.parse(output)
            ]
        except (ValueError, KeyError, TypeError):
            found = []
        has_answered = completed.ending == "exited" and completed.exit_code in self.tool.answers
        if not has_answered or completed.truncated or (completed.exit_code and not found):
            why = f"it exited with {completed.exit_code}" if completed.ending == "exited" else "it was cut short"
            raise ToolFailed(f"{why}\n{output[-1500:].strip()}")
        listing = self.workshop.bench.clone.listing(tree)
        kept = [each for each in found if each.path in listing and not self._is_excluded(each.path)]
        if self.usage.is_optional:
            kept = [replace(each, weight="advisory") for each in kept]
        return Report(kept, completed.output, installed.is_projects_version)

    def _run(self, checkout: Worktree, paths: Sequence[str]) -> tuple[Completed, Installed]:
        hook, home = self.usage.hook, checkout.path / self.usage.directory
        is_isolated = hook is not None and not hook.is_local and self.tool.name != "pyright"
        extras = hook.dependencies if hook else ()
        if self.tool.name == "flake8" and self.usage.settings and "flake8" not in self.usage.settings:
            extras += ("flake8-pyproject",)
        installed = self.workshop.install(self.tool.package, self.usage.requirement, extras, is_isolated)
        arguments, env = [*self.tool.arguments, *self.usage.options], dict(QUIET)
        readable, writable = list(installed.environment.readable), list[Path]()
        with ExitStack() as resources:
            if PURPOSE[self.tool.command] == "types":
                layout = self.workshop.project.layout(checkout.tree)
                paths = self._whole_project(layout)
                packages = installed.environment if is_isolated else self.workshop.project.environment()
                interpreter, readable = packages.interpreter, [*readable, *packages.readable]
                if self.tool.name == "mypy":
                    cache = resources.enter_context(self._mypy_cache(checkout, layout, installed, interpreter))
                    arguments += [f"--cache-dir={cache}", f"--python-executable={interpreter}"]
                    # Ahead of an installed copy of the project.
                    env["MYPYPATH"] = os.pathsep.join(str(checkout.path / each) for each in layout.import_roots[:-1])
                    writable.append(cache)
                else:
                    arguments += ["--pythonpath", str(interpreter)]
            names = [os.path.relpath(checkout.path / path, home) for path in paths]
            arguments += [f"./{name}" if name.startswith(("-", "@")) else name for name in names]
            argv = [*installed.command(self.tool.package), *arguments]
            return self.workshop.run(argv, checkout, self.usage.directory, env, readable, writable), installed

    def _whole_project(self, layout: Layout) -> list[str]:
        """A changed signature breaks its callers, so a type checker reads more than the changed files."""
        if self.usage.targets:
            return [each for each in self.usage.targets if any(is_under(path, [each]) for path in layout.paths)]
        return [] if self._configured_targets or self.tool.name == "pyright" else _importable(layout)

    def _mypy_cache(
        self, checkout: Worktree, layout: Layout, installed: Installed, interpreter: Path
    ) -> AbstractContextManager[Path]:
        origin = self.workshop.bench.clone.origin
        key = f"{origin.known_as or origin.root} {installed.environment.interpreter} {interpreter} {self.usage}"
        # Only a plugin makes mypy run a project's code.
        named = [posixpath.basename(option.rpartition("=")[2]) for option in self.usage.options]
        names = {*self.tool.own_files, *configs.SHARED_FILES, *named}
        files = [path for path in layout.paths if posixpath.basename(path) in names]
        settings = [
            configs.section(replace(self.tool, own_files=(*self.tool.own_files, *named)), path, content) or {}
            for path, content in self.workshop.bench.clone.read(checkout.tree, files).items()
        ]
        has_plugins = any(configs.values(each, "plugins", "text") for each in settings)
        sources = [path for path in layout.paths if path.endswith(SOURCE_SUFFIXES)]
        return borrowed_cache(key, checkout, sources, keep=not has_plugins)


def _importable(layout: Layout) -> list[str]:
    """The project's own packages and modules."""
    stems = [stem for name, stem in layout.importable.items() if name not in TASK_FILES]
    return [f"{stem}.py" if f"{stem}.py" in layout.paths else stem for stem in stems]
