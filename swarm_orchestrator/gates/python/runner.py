"""Which runner a project's tests need, and how it is called.

Of the project's own commands we keep only what decides which tests are found and whether they can run.
"""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.settings import SuiteSettings
from swarm_orchestrator.gates.python.environment.launch import Launch
from swarm_orchestrator.gates.python.layout import TEST_DIRECTORIES, Layout
from swarm_orchestrator.gates.python.runner_clues import Clues, Words, read_texts, settings_modules
from swarm_orchestrator.system.clone import Worktree

SIDE_DIRECTORIES = ("bench", "benchmark", "benchmarks", "demo", "demos", "doc", "docs", "example", "examples")
PYTEST_PATTERNS = ("test_*.py", "*_test.py")
UNITTEST_PATTERNS = ("test*.py", "*_test.py", "*_tests.py")
PYTEST_CONFIG = r"^\[(tool[.:])?pytest\b"
PYTEST_KEPT = ("--doctest-modules", "--doctest-glob", "--import-mode", "--asyncio-mode", "--ignore", "--ignore-glob")
PYTEST_VALUED = {*PYTEST_KEPT[1:], "--cov", "--cov-config", "--deselect", "--rootdir", "--ds", "-c", "-k", "-m", "-p"}
DISCOVERY_OPTIONS = {"--start-directory": "-s", "--pattern": "-p", "--top-level-directory": "-t"}
DJANGO_SCRIPTS = ("runtests.py", "run_tests.py", "manage.py")
DJANGO_VARIABLE = "DJANGO_SETTINGS_MODULE"
THEN = "&&"
"""Between two calls of unittest, whose tests make one suite."""


@dataclass(frozen=True)
class Runner:
    name: str
    """The probe has a module of this name, with the suffix `_runner`."""
    arguments: tuple[str, ...]
    env: dict[str, str]
    command: str
    """As a person would type it in the project's directory."""


def choose_runner(checkout: Worktree, layout: Layout, launch: Launch, clues: Clues, settings: SuiteSettings) -> Runner:
    project = _Project(checkout, layout, launch, clues)
    name = project.runner_name() if settings.runner == "auto" else settings.runner
    return {"pytest": project.pytest, "unittest": project.unittest, "django": project.django}[name](settings.args)


def _after(words: Words, *programs: str) -> Words | None:
    found = (index for index, word in enumerate(words) if posixpath.basename(word) in programs)
    return next((words[index + 1 :] for index in found), None)


def _split(words: Words, valued: Iterable[str]) -> tuple[list[tuple[str, str]], Words]:
    """Options with their values, and the other words."""
    options, others, rest = [], [], iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if word.startswith("-"):
            options.append((name, next(rest, "") if name in valued and not equals else value))
        else:
            others.append(word)
    return options, others


def _places(call: tuple[str, ...]) -> Iterator[str]:
    """The files and directories that a call of unittest may mean."""
    for name in [dict(pairwise(call)).get("-s", ".")] if call[0] == "discover" else call:
        yield from (posixpath.normpath(name), name.replace(".", "/"), name.replace(".", "/") + ".py")


def _is_literal(word: str) -> bool:
    return not re.search(r"[{}$`]", word)


def _matches(path: str, patterns: Iterable[str]) -> str | None:
    return next((each for each in patterns if fnmatch.fnmatchcase(posixpath.basename(path), each)), None)


@dataclass(frozen=True)
class _Project:
    """Paths are relative to the project's directory."""

    checkout: Worktree
    layout: Layout
    launch: Launch
    clues: Clues

    @property
    def _paths(self) -> frozenset[str]:
        return self.layout.places

    @cached_property
    def _commands(self) -> list[Words]:
        return list(self.clues.commands())

    def _calls(self, *programs: str) -> list[Words]:
        return [rest for words in self._commands if (rest := _after(words, *programs)) is not None]

    @cached_property
    def _side_directories(self) -> list[str]:
        has_own_place = not TEST_DIRECTORIES.isdisjoint(self._paths)
        packages = self.layout.top_level
        is_the_project = len(packages) == 1
        return [
            name
            for name in SIDE_DIRECTORIES
            if has_own_place and name in self._paths and not (is_the_project and name in packages)
        ]

    @cached_property
    def _code(self) -> dict[str, str]:
        return {
            path: text for path, text in self.clues.code.items() if path.split("/")[0] not in self._side_directories
        }

    @cached_property
    def _tests(self) -> dict[str, str]:
        return {
            path: text
            for path, text in self._code.items()
            if _matches(path, UNITTEST_PATTERNS)
            and (posixpath.dirname(path) in ("", *TEST_DIRECTORIES) or self.layout.is_test(self.layout.join(path)))
            and re.search(r"def +(test|load_tests)|class .*TestCase", text)
        }

    def _tests_have(self, pattern: str) -> bool:
        return any(re.search(pattern, text, re.MULTILINE) for text in self._tests.values())

    @cached_property
    def _conftests(self) -> list[str]:
        return [path for path in self._paths if f"/{path}".endswith("/conftest.py")]

    def runner_name(self) -> str:
        calls_pytest, calls_unittest = bool(self._calls("pytest", "py.test")), bool(self._calls("unittest"))
        configured = self.clues.configures(PYTEST_CONFIG) or any(
            path.endswith("pytest.ini") for path in self.clues.texts
        )
        # Any other runner would pass over these without a word.
        has_functions = self._tests_have(r"^(async +)?def +test(?!_?suite\b)")
        imports_pytest = self._tests_have(r"(import|from) +pytest")
        uses_pytest = calls_pytest or configured or has_functions or imports_pytest or bool(self._conftests)
        if self._django_start and (self.launch.has("django") or "django" in self.layout.top_level):
            plugged = uses_pytest and self.launch.has("pytest_django")
            if not plugged and (
                self._django_calls or not (calls_pytest or has_functions or self._conftest_sets_django_up)
            ):
                return "django"
        if not self.launch.has("pytest"):
            needs_pytest = has_functions or imports_pytest or calls_pytest or bool(self._conftests)
            return "pytest" if needs_pytest and (calls_pytest or not calls_unittest) else "unittest"
        if calls_pytest or has_functions or (uses_pytest and not calls_unittest):
            return "pytest"
        missed = any(not _matches(path, PYTEST_PATTERNS) for path in self._tests)
        return "unittest" if self._tests_have(r"^def +load_tests") or (calls_unittest and missed) else "pytest"

    def _existing(self, word: str) -> list[str]:
        path = posixpath.normpath(word)
        return [path] if path in self._paths else sorted(fnmatch.filter(self._paths, path)) if "*" in path else []

    def _is_module(self, name: str) -> bool:
        stem = name.replace(".", "/")
        return (
            any(f"/{path}".endswith((f"/{stem}.py", f"/{stem}/__init__.py")) for path in self._paths)
            or stem in self._paths
        )

    def _is_the_suite(self, places: Iterable[str]) -> bool:
        """The one command that we could read may be a side job, which must not stand in for the rest."""
        prefixes = tuple(f"{place}/" for place in places)
        inside = [path for path in self._tests if f"{path}/".startswith(prefixes) or "./" in prefixes]
        return 2 * len(inside) >= len(self._tests)

    def pytest(self, given: tuple[str, ...]) -> Runner:
        names_paths = any(self._existing(word.partition("::")[0]) for word in _split(list(given), PYTEST_VALUED)[1])
        arguments = (*(() if names_paths else self._pytest_arguments()), *given)
        module = None
        if not self.clues.configures(rf"(?s){PYTEST_CONFIG}((?!^\[).)*({DJANGO_VARIABLE}|--ds)"):
            guessed = self.launch.has("pytest_django") and not self._conftest_sets_django_up
            module = self._declared_settings or (self._managed_settings if guessed else None)
        env = {DJANGO_VARIABLE: module} if module else {}
        return Runner("pytest", arguments, env, shlex.join(["python", "-m", "pytest", "-q", *arguments]))

    def _pytest_arguments(self) -> Iterator[str]:
        calls = [_split(words, PYTEST_VALUED) for words in self._calls("pytest", "py.test")]
        places = [[path for word in others for path in self._existing(word)] for _, others in calls]
        # A job that tests the documents or runs the benchmarks does not describe the suite.
        suites = [
            (options, paths)
            for (options, _), paths in zip(calls, places, strict=True)
            if not paths or any(path.split("/")[0] not in self._side_directories for path in paths)
        ]
        # Options of one job would change what the others collect, so only those common to all are kept.
        for name, value in suites[0][0] if suites else ():
            if name in PYTEST_KEPT and _is_literal(value) and all((name, value) in options for options, _ in suites):
                yield f"{name}={value}" if value else name
        named = {path for _, paths in suites for path in paths}
        has_testpaths = self.clues.configures(r"^\s*testpaths\s*=")
        if suites and all(paths for _, paths in suites) and "." not in named and self._is_the_suite(named):
            yield from sorted(path for path in named if not path.startswith(tuple(f"{each}/" for each in named)))
        elif not has_testpaths:
            yield from (f"--ignore={name}" for name in self._side_directories)
        if not self.clues.configures(r"^\s*python_files\s*="):
            missed = {path for path in self._tests if not _matches(path, PYTEST_PATTERNS)}
            names = sorted({posixpath.basename(path) for path in (missed & named if suites else missed)})
            yield from ("-o", f"python_files={' '.join(PYTEST_PATTERNS)} {shlex.join(names)}") if names else ()

    def _import_root(self, path: str) -> str:
        directory = posixpath.dirname(path)
        while directory and f"{directory}/__init__.py" in self._paths:
            directory = posixpath.dirname(directory)
        return directory or "."

    def _is_label(self, word: str) -> bool:
        return word in self._paths or (word.replace(".", "_").isidentifier() and self._is_module(word.split(".")[0]))

    def _unittest_calls(self) -> Iterator[tuple[str, ...]]:
        for words in self._calls("unittest"):
            options, others = _split(words, {*DISCOVERY_OPTIONS, *DISCOVERY_OPTIONS.values(), "-k"})
            if others and others[0] != "discover":
                names = [name for word in others for name in self._existing(word) or [word] if self._is_label(name)]
                yield from [tuple(names)] if names else []
                continue
            values = dict(zip(DISCOVERY_OPTIONS.values(), others[1:], strict=False))
            values |= {DISCOVERY_OPTIONS.get(name, name): value for name, value in options}
            kept = {name: values[name] for name in DISCOVERY_OPTIONS.values() if name in values}
            if all(map(_is_literal, kept.values())) and self._is_label(posixpath.normpath(kept.get("-s", "."))):
                yield ("discover", *(word for pair in kept.items() for word in pair))

    def unittest(self, given: tuple[str, ...]) -> Runner:
        found = {(self._import_root(path), _matches(path, UNITTEST_PATTERNS) or "") for path in self._tests}
        discovered = [("discover", "-s", root, "-p", pattern) for root, pattern in sorted(found)]
        declared = list(dict.fromkeys(self._unittest_calls()))
        if not self._is_the_suite(place for call in declared for place in _places(call)):
            declared = []
        calls = [given] if given else declared or discovered or [("discover",)]
        arguments = tuple(word for call in calls for word in (THEN, *call))[1:]
        command = f" {THEN} ".join(shlex.join(["python", "-m", "unittest", *call]) for call in calls)
        return Runner("unittest", arguments, {}, command)

    @cached_property
    def _conftest_sets_django_up(self) -> bool:
        return any("django" in self._code.get(path, "").lower() for path in self._conftests)

    @cached_property
    def _declared_settings(self) -> str | None:
        """The base's choice stands for as long as that module exists."""
        texts = self.clues.texts.values()
        flags = [
            word for words in self._commands for word in re.findall(r"--(?:settings|ds)[= ]([\w.]+)", " ".join(words))
        ]
        modules = [*settings_modules(texts), *flags]
        if modules:
            modules[:0] = settings_modules(read_texts(self.checkout.git, "base", self.layout.directory).values())
        return next(filter(self._is_module, modules), None)

    @cached_property
    def _managed_settings(self) -> str | None:
        return next(filter(self._is_module, settings_modules(self._code[path] for path in self._django_scripts)), None)

    @cached_property
    def _django_scripts(self) -> list[str]:
        scripts = [
            path for path, text in self._code.items() if _matches(path, DJANGO_SCRIPTS) and "django" in text.lower()
        ]
        near = [path for path in scripts if path.count("/") <= 1]
        return sorted(near, key=lambda path: (DJANGO_SCRIPTS.index(posixpath.basename(path)), path.count("/"), path))

    @cached_property
    def _django_calls(self) -> list[tuple[Words, Words]]:
        """How each of the project's commands starts Django's runner, and the words that follow."""
        calls = []
        for words in self._commands:
            for index, (word, following) in enumerate(pairwise([*words, ""])):
                script, name = posixpath.normpath(word), posixpath.basename(word)
                if script in self._django_scripts and name != "manage.py":
                    calls.append(([script], words[index + 1 :]))
                elif following == "test" and script in self._django_scripts:
                    calls.append(([script, "test"], words[index + 2 :]))
                elif following == "test" and name in ("django", "django-admin", "django-admin.py"):
                    calls.append((["-m", "django", "test"], words[index + 2 :]))
        return calls

    @cached_property
    def _found_settings(self) -> str | None:
        files = [path for path in self._paths if path.endswith("settings.py") and "test" in path]
        near = [path for path in files if path.count("/") <= 2 and path not in self._tests]
        best = min(near, key=lambda path: (path.count("/"), path), default=None)
        return best and best.removeprefix("src/").removesuffix(".py").replace("/", ".")

    @cached_property
    def _django_start(self) -> Words | None:
        if self._django_calls:
            return self._django_calls[0][0]
        for script in self._django_scripts:
            return [script, "test"] if posixpath.basename(script) == "manage.py" else [script]
        by_settings = self._declared_settings or (self._found_settings and self._tests_have(r"(import|from) +django"))
        return ["-m", "django", "test"] if by_settings else None

    def django(self, given: tuple[str, ...]) -> Runner:
        start = self._django_start
        if start is None:
            raise SwarmError(
                "Django's runner needs a manage.py, a runtests.py or a settings module, and none was found. "
                f"Set {DJANGO_VARIABLE} in tox.ini, or change `runner` under [tests]."
            )
        arguments = [*start, *given]
        if start[-1] == "test":
            arguments += ["--noinput", *(() if any(map(self._is_label, given)) else self._django_labels())]
        module = self._declared_settings or (self._found_settings if start[0] == "-m" else None)
        # Results of its worker processes would reach us after the fact.
        env = {"DJANGO_TEST_PROCESSES": "1", **({DJANGO_VARIABLE: module} if module else {})}
        return Runner("django", tuple(arguments), env, shlex.join(["python", *arguments]))

    def _django_labels(self) -> list[str]:
        declared = [list(filter(self._is_label, _split(rest, ["--settings"])[1])) for _, rest in self._django_calls]
        if declared and all(declared):
            return sorted({label for labels in declared for label in labels})
        roots = sorted({self._import_root(path) for path in self._tests})
        return [] if roots == ["."] else roots
