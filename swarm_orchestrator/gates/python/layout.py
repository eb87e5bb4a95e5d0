"""Where a Python project keeps its importable code and its tests."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

SOURCE_DIRECTORIES = ("src", "lib", "python")
SCRIPTS = frozenset({"setup", "noxfile", "fabfile", "hatch_build", "pdm_build"})
TEST_DIRECTORIES = frozenset({"test", "tests", "testing", "testsuite", "unittests", "spec", "specs", "t", "e2e"})
DATA_DIRECTORIES = frozenset({"__snapshots__", "snapshots", "testdata", "test_data", "test-data", "golden", "goldens"})


def is_test_module(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.endswith(".py") and (
        name.startswith("test_") or name.endswith(("_test.py", "_tests.py")) or name in ("tests.py", "conftest.py")
    )


@dataclass(frozen=True)
class Layout:
    directory: str
    """The project's place in the repository; empty for its root."""
    paths: frozenset[str]
    roots: tuple[str, ...] = ()
    """Directories that its manifest says hold packages."""
    mapped: Mapping[str, str] = field(default_factory=dict)
    """Packages that its manifest keeps in a directory of another name."""
    nested: tuple[str, ...] = ()
    """Projects inside it that run their own tests."""

    @classmethod
    def of(cls, directory: str, paths: Iterable[str]) -> "Layout":
        return cls(directory, frozenset(paths))

    def join(self, *parts: str) -> str:
        return posixpath.join(self.directory, *parts)

    def owns(self, path: str) -> bool:
        return path.startswith(self.join("")) and not path.startswith(tuple(f"{each}/" for each in self.nested))

    @cached_property
    def places(self) -> frozenset[str]:
        """The project's files and directories, from its own directory."""
        prefix = self.join("")
        found = level = {path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)}
        while level := {path.rpartition("/")[0] for path in level} - {""}:
            found |= level
        return frozenset({*found, "."})

    @cached_property
    def _python_files(self) -> list[str]:
        prefix = self.join("")
        return [path for path in self.paths if path.endswith(".py") and path.startswith(prefix)]

    @cached_property
    def import_roots(self) -> tuple[str, ...]:
        inner = [
            root
            for root in dict.fromkeys([*self.roots, *map(self.join, SOURCE_DIRECTORIES)])
            if root != self.directory
            and (root in self.roots or f"{root}/__init__.py" not in self.paths)
            and any(path.startswith(f"{root}/") and self.owns(path) for path in self._python_files)
        ]
        return (*inner, self.directory)

    @cached_property
    def top_level(self) -> dict[str, str]:
        """Each importable top-level name, with its path less any suffix."""
        found = {name: stem for name, stem in self._mapped_packages.items() if "." not in name}
        for path in sorted(self._python_files):
            stem = path.removesuffix("/__init__.py").removesuffix(".py")
            root, name = posixpath.split(stem)
            if root in self.import_roots and name.isidentifier() and not self.is_test(path):
                found.setdefault(name, stem)
        return found

    @cached_property
    def _mapped_packages(self) -> dict[str, str]:
        return {name: stem for name, stem in self.mapped.items() if f"{stem}/__init__.py" in self.paths}

    @cached_property
    def importable(self) -> dict[str, str]:
        """`top_level` less its scripts, and what lies directly in a namespace package under a source directory."""
        found = {name: stem for name, stem in self.top_level.items() if name not in SCRIPTS}
        for root in self.import_roots[:-1]:
            for path in (path for path in self._python_files if path.startswith(f"{root}/") and not self.is_test(path)):
                parts = path.removeprefix(f"{root}/").removesuffix(".py").split("/")
                ends = (
                    end for end in range(1, len(parts)) if f"{root}/{'/'.join(parts[:end])}/__init__.py" in self.paths
                )
                names = parts[: next(ends, len(parts))]
                if len(names) > 1 and all(map(str.isidentifier, names)):
                    found[".".join(names)] = posixpath.join(root, *names)
        return found | self._mapped_packages

    def place_of(self, installed: str) -> str:
        """Where in the tree a file belongs, given its path in site-packages."""
        for name, stem in sorted(self.importable.items(), reverse=True):
            if installed.startswith(prefix := name.replace(".", "/") + "/"):
                return posixpath.join(stem, installed.removeprefix(prefix))
        return posixpath.join(self.import_roots[0], installed)

    @cached_property
    def _test_directories(self) -> frozenset[PurePosixPath]:
        """`django/test` is source and `app/tests` is not: what tells them apart is whether tests live there."""
        holding = {
            parent for path in self._python_files if is_test_module(path) for parent in PurePosixPath(path).parents
        }
        named = {each for each in holding if each.name in TEST_DIRECTORIES or each.name.endswith(("_tests", "-tests"))}
        return frozenset({*named, PurePosixPath(self.join("tests")), PurePosixPath(self.join("test"))})

    @cached_property
    def _among_tests(self) -> dict[str, bool]:
        """By folder, as they are asked about: a large tree has many files to each."""
        return {}

    def is_test(self, path: str) -> bool:
        folder = path.rstrip("/").rpartition("/")[0]
        if folder not in self._among_tests:
            file = PurePosixPath(path)
            is_data = not DATA_DIRECTORIES.isdisjoint(file.parts[:-1])
            self._among_tests[folder] = is_data or not self._test_directories.isdisjoint(file.parents)
        return self._among_tests[folder] or is_test_module(path)

    def is_in_package(self, path: str) -> bool:
        return any(path.startswith(f"{stem}/") for stem in self.importable.values())

    def is_source(self, path: str) -> bool:
        return self.is_in_package(path) or path.removesuffix(".py") in self.importable.values()
