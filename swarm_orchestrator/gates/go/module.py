"""A Go module: its packages, its dependencies and its build cache."""

import json
import os
import posixpath
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.compiled.build_cache import lend
from swarm_orchestrator.gates.compiled.project import BuiltProject, Launch
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.store import digest, stored
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.sandbox import Access

TEST_CODE = re.compile(r"_test\.go$|(^|/)(tests?|testdata|test_?(utils?|helpers?))/.*\.go$")
MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
REQUIREMENT = re.compile(r"^\s*(?:require\s+)?([\w.~/-]+) (v[\w.+-]+)\s*$", re.MULTILINE)
REPLACEMENT = re.compile(r"^\s*(?:replace\s+)?([\w.~/-]+)(?: v\S+)? => (\S+)", re.MULTILINE)
NOT_DOWNLOADED = re.compile(rb"GOPROXY=off|read-only file system|permission denied|not permitted|toolchain not")
DOWNLOAD_SETTINGS = ("GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOINSECURE")
SMALLEST_MODULE = {
    "go.mod": "module smallest\n",
    "smallest.go": "package smallest\n\nfunc F() { println() }\n",
    "smallest_test.go": 'package smallest\n\nimport "testing"\n\nfunc TestF(*testing.T) {}\n',
}


@dataclass(frozen=True)
class Package:
    import_path: str
    name: str
    directory: str
    """Like its files, from the repository's root."""
    sources: tuple[str, ...]
    tests: tuple[str, ...]


def documents(text: str) -> Iterator[Any]:
    """Go's tools print JSON objects one after another, with remarks between them."""
    for start in re.finditer(r"^\{", text, re.MULTILINE):
        try:
            yield json.JSONDecoder().raw_decode(text, start.start())[0]
        except ValueError:
            continue


def user_settings() -> dict[str, str]:
    """The environment, over what `go env -w` wrote."""
    usual = Path.home() / ("Library/Application Support" if sys.platform == "darwin" else ".config")
    file = Path(os.environ.get("GOENV") or Path(os.environ.get("XDG_CONFIG_HOME") or usual, "go", "env"))
    lines = file.read_text(errors="replace").splitlines() if file.is_file() else []
    written = {name: value for name, _, value in (line.partition("=") for line in lines)}
    return written | {name: value for name, value in os.environ.items() if value}


class Module(BuiltProject):
    manifests = re.compile(r"(^|/)go\.(mod|sum|work)$")
    suffixes = (".go",)

    def _manifest(self, tree: str) -> str:
        return b"".join(self.bench.clone.read(tree, [self.join("go.mod")]).values()).decode(errors="replace")

    def import_path(self, tree: str) -> str | None:
        named = MODULE.search(self._manifest(tree))
        return named[1] if named else None

    def is_isolated(self, path: str) -> bool:
        """A package's test files make one program."""
        directory = posixpath.dirname(path)
        beside = (each for each in self.files(self.bench.base_tree) if posixpath.dirname(each) == directory)
        return path.endswith("_test.go") and not any(each.endswith("_test.go") and each != path for each in beside)

    def is_test(self, path: str) -> bool:
        return bool(TEST_CODE.search(self.inside(path))) and not self._is_vendored(path)

    def _is_vendored(self, path: str) -> bool:
        return path.startswith(self.join("vendor") + "/")

    def dependencies(self, path: str, content: bytes) -> Mapping[str, str]:
        return dict(REQUIREMENT.findall(content.decode(errors="replace"))) if path.endswith("go.mod") else {}

    def observations(self, candidate: Candidate) -> Iterator[Observation]:
        """A dependency that is swapped or edited may be the very library that makes the assertions."""
        yield from super().observations(candidate)
        required = dict(REQUIREMENT.findall(self._manifest(candidate.base_tree)))
        listing = self.bench.clone.listing(candidate.base_tree)
        manifests = self.bench.clone.read(candidate.base_tree, filter(self.manifests.search, listing))
        local = {name for text in manifests.values() for name in MODULE.findall(text.decode(errors="replace"))}
        for change in (each for each in candidate.changes if each.path.endswith(("go.mod", "go.work"))):
            old, new = (_stand_ins(change.path, side or b"") for side in (change.before, change.after))
            for name, target in (each for each in sorted(new - old) if each[0] in required and each[0] not in local):
                message = f"The change replaces the dependency {name} with {target}. Confirm that this is intended."
                yield Observation("config-changes-outcome", message, change.path)
        edited = list(filter(self._is_vendored, candidate.paths))
        if edited and self.join("go.mod") not in candidate.paths:
            message = "The change edits a vendored dependency at the same version. Confirm that this is intended."
            yield Observation("config-changes-outcome", message, edited[0])

    @once
    def tags(self) -> list[str]:
        """They decide which files there are, so every command gets them."""
        given = re.findall(r"(?:^|\0)--?tags[=\0]([^\0]*)", "\0".join(self.settings.args))
        return [f"-tags={each}" for each in given] or self.habitual_options("go test", ["-tags="])

    def test_command(self) -> list[str]:
        return ["go", "test", *self.tags(), *self.settings.args, "./..."]

    @once
    def version(self) -> str:
        go = self.program("go", "Install Go")
        return self.answer(Launch(Path("/"), {}, Access()), go, "version")

    def _workspace(self, tree: str) -> dict[str, str]:
        """Go refuses to build a module that lies under a go.work and is not listed in it."""
        parents = [self.join(f"{'../' * depth}go.work") for depth in range(self.directory.count("/") + 2)]
        for path, content in self.bench.clone.read(tree, parents).items():
            words = (each.strip('"') for each in content.decode(errors="replace").split())
            if self.join(".") in (posixpath.normpath(posixpath.join(posixpath.dirname(path), each)) for each in words):
                return {}
        return {"GOWORK": "off"}

    def _offline(self, checkout: Worktree, modules: Path, cache: Path) -> Launch:
        env = {"GOPROXY": "off", "GOMODCACHE": str(modules), "GOCACHE": str(cache), **self._workspace(checkout.tree)}
        return self.bare(checkout).plus(env, [cache], [modules])

    def _modules(self, checkout: Worktree, cache: Path) -> Path:
        """The user's module cache if it holds what this tree needs, else one that is fetched. Neither step builds."""
        settings = user_settings()
        gopath = settings.get("GOPATH", str(Path.home() / "go")).split(os.pathsep)[0]
        own = Path(settings.get("GOMODCACHE") or Path(gopath, "pkg", "mod"))
        listed = ("go", "list", *self.tags(), "-deps", "-test", "-f", "{{/**/}}", "./...")
        if not NOT_DOWNLOADED.search(self.execute(self._offline(checkout, own, cache), *listed).output):
            return own

        def fetch(directory: Path) -> None:
            chosen = {name: settings.get(name, "") for name in DOWNLOAD_SETTINGS}
            proxies = [Path(each) for each in re.findall(r"file://([^,|]+)", chosen["GOPROXY"])]
            launch = self._offline(self.bench.clone.checkout(checkout.tree), directory, cache)
            launch = launch.plus(chosen, [directory], proxies).online()
            if (completed := self.execute(launch, "go", "mod", "download", "-modcacherw")).exit_code:
                raise self.unfetched("go mod download", completed.output)

        return stored("go/modules", self.key(checkout.tree), fetch, self.bench.cancellation)

    @once
    def _standard_library(self) -> Path:
        """What every test links. No repository has a hand in it, so all of them share it."""

        def fill(cache: Path) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                for name, text in SMALLEST_MODULE.items():
                    Path(scratch, name).write_text(text)
                launch = Launch(Path(scratch), {"GOCACHE": str(cache)}, Access((Path(scratch), cache)))
                self.execute(launch, "go", "test", "-cover", "-vet=off")
                self.execute(launch, "go", "vet")

        return stored("go/standard", digest(self.version()), fill, self.bench.cancellation)

    @once
    def _kept(self) -> Path:
        """The base's dependencies, compiled and vetted. None of its code runs."""
        base, standard = self.bench.trusted.base_tree, self._standard_library()

        def fill(cache: Path) -> None:
            lend(standard, cache, is_immutable=_is_output)
            checkout = self.bench.clone.checkout(base)
            launch = self._offline(checkout, self._modules(checkout, cache), cache).plus(readable=[standard])
            self.execute(launch, "go", "list", *self.tags(), "-e", "-export", "-deps", "-test", "./...")
            self.execute(launch, "go", "vet", *self.tags(), "./...")

        if not self._manifest(base):
            return standard
        return stored("go/builds", self.key(base, standard, self.tags()), fill, self.bench.cancellation)

    @once
    def launch(self, checkout: Worktree) -> Launch:
        cache = self.beside(checkout, "go-build")
        lend(self._kept(), cache, is_immutable=_is_output)
        launch = self._offline(checkout, self._modules(checkout, cache), cache)
        return launch.plus(readable=[self._standard_library(), self._kept()])

    def packages(self, checkout: Worktree) -> list[Package]:
        """Those that the build tags leave. Raises a SwarmError if Go cannot read the module."""
        listed = self.answer(self.launch(checkout), "go", "list", *self.tags(), "-e", "-find", "-json", "./...")

        def package(about: Mapping[str, Any]) -> Package:
            directory = os.path.relpath(about["Dir"], checkout.path)

            def files(*kinds: str) -> tuple[str, ...]:
                return tuple(
                    posixpath.normpath(f"{directory}/{name}") for kind in kinds for name in about.get(kind, ())
                )

            sources, tests = files("GoFiles", "CgoFiles", "InvalidGoFiles"), files("TestGoFiles", "XTestGoFiles")
            return Package(about["ImportPath"], about.get("Name", ""), directory, sources, tests)

        return [package(about) for about in documents(listed) if "Dir" in about]


def _stand_ins(path: str, content: bytes) -> set[tuple[str, str]]:
    """A module of a workspace takes the place of any dependency of its name."""
    text = content.decode(errors="replace")
    return {*REPLACEMENT.findall(text), *((name, path) for name in MODULE.findall(text))}


def _is_output(path: str) -> bool:
    """Go names these by the hash of their content."""
    return path.endswith("-d")
