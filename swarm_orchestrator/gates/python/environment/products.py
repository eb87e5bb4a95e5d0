"""Generated and compiled files, which a project needs and git does not hold."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.python.environment.declarations import MANIFESTS
from swarm_orchestrator.gates.python.environment.installed import Distribution, Environment
from swarm_orchestrator.gates.python.environment.wheel_build import build_into
from swarm_orchestrator.gates.python.environment.workspace import Workspace
from swarm_orchestrator.gates.store import digest, stored

BUILD_SOURCE = re.compile(
    r".*\.(c|cc|cpp|cxx|h|hh|hpp|inc|pyx|pxd|pxi|rs|f|f90|m|cu|i|proto|po)"
    r"|(.*/)?(CMakeLists\.txt|meson\.build|Cargo\.toml|(hatch_|pdm_)?build\.py|\w*ffi_?build\w*\.py)"
)
# Other ignored files stay behind: `local_settings.py` is one, and holds passwords.
VERSION_MODULE = re.compile(r"(.*/)?_*(\w+_)?version_*\.py")
DERIVED = re.compile(r".*(\.(so|dylib|mo)|_pb2(_grpc)?\.py)")
EXTENSION_TAG = re.compile(r"\.cpython-3(\d+)")


@dataclass(frozen=True)
class Products:
    files: Mapping[str, Path] = field(default_factory=dict)
    """By place in the tree."""
    copies: Mapping[str, str] = field(default_factory=dict)
    """Places to which the build copies a file of the tree."""
    distribution: Distribution | None = None

    @classmethod
    def in_directory(cls, directory: Path) -> "Products":
        root = directory / "files"
        files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
        version = re.search(r"^Version: (\S+)", Distribution("", directory / "record").read("METADATA"), re.MULTILINE)
        distribution = Distribution(version[1] if version else "0", directory / "record")
        return cls(files, json.loads((directory / "copies.json").read_bytes()), distribution)


class ProductSupply:
    def __init__(self, directory: str, bench: Bench, workspace: Workspace, has_setup: bool) -> None:
        self._directory, self._bench, self._workspace = directory, bench, workspace
        self._base, self._has_setup = bench.base_tree, has_setup

    def for_tree(self, tree: str, environment: Environment) -> Products:
        """The user's own where they fit `tree`, else built."""
        declared = self._workspace.declarations(tree, self._directory)
        system, ignored = declared.build, self._ignored(environment.minor)
        installed = self._installed(environment)
        changed = sorted({path for path, _ in self._sources(tree) ^ self._sources(self._base)})
        reusable = {**installed, **ignored}
        derived = [place for place in reusable if DERIVED.fullmatch(place)]
        versions = {place: path for place, path in reusable.items() if place not in derived}
        if any(place in ignored for place in derived) and self._is_current(tree, ignored):
            return Products({**versions, **ignored})
        if self._has_setup and changed:
            # Making them is the setup command's job, and it must not find old ones.
            reusable, derived = versions, []
        is_present = environment.own_copy(declared.name)
        wants_metadata = not is_present and self._workspace.usage(tree, self._directory).reads_metadata
        if not system or not (system.compiles or (system.generates and (changed or not reusable)) or wants_metadata):
            self._refuse_stale(changed, derived, "Nothing here says how to build it. Set `setup` in swarm.toml.")
            return Products(reusable)
        try:
            built = self.built(tree, environment)
        except Cancelled:
            raise
        except SwarmError as error:
            self._refuse_stale(changed, derived, str(error))
            if system.compiles and self._sources(tree) and not derived and not self._has_setup:
                raise
            return Products(reusable)
        unbuilt = [place for place in derived if place not in built.files and not place.endswith(".so")]
        self._refuse_stale(changed, unbuilt, "The project's build does not make it. Set `setup` in swarm.toml.")
        kept = {place: reusable[place] for place in unbuilt}
        return Products({**built.files, **versions, **kept}, built.copies, built.distribution)

    def built(self, tree: str, environment: Environment) -> Products:
        is_like_base = self._inputs(tree) == self._inputs(self._base)
        return self._built(self._base if is_like_base else tree, environment.installation)

    @once
    def _built(self, tree: str, python: Environment) -> Products:
        system = self._workspace.declarations(tree, self._directory).build
        layout = self._workspace.layout(self._directory, tree)
        if system is None:
            return Products()

        def fill(directory: Path) -> None:
            build_into(directory, self._bench, tree, layout, system, python)

        if tree != self._base:
            # A patch's build could have made anything, so it lasts only as long as the run.
            directory = Path(tempfile.mkdtemp(prefix="build-", dir=self._bench.clone.git.directory.parent))
            fill(directory)
            return Products.in_directory(directory)
        key = digest(self._bench.clone.origin.cache_key, self._inputs(tree), python.interpreter, python.version)
        return Products.in_directory(stored("python/builds", key, fill, self._bench.cancellation))

    @once
    def _sources(self, tree: str) -> frozenset[tuple[str, str]]:
        layout, listing = self._workspace.layout(self._directory, tree), self._bench.clone.listing(tree)
        return frozenset(
            (path, entry.id)
            for path, entry in listing.items()
            if BUILD_SOURCE.fullmatch(path) and layout.owns(path) and not layout.is_test(path)
        )

    def _inputs(self, tree: str) -> list[tuple[str, str]]:
        declared, listing = self._workspace.declarations(tree, self._directory), self._bench.clone.listing(tree)
        files = [path for path in declared.files if declared.is_opaque or path.endswith(MANIFESTS)]
        return sorted({*self._sources(tree), *((path, listing[path].id) for path in files)})

    @once
    def _ignored(self, minor: int) -> dict[str, Path]:
        origin, layout = self._bench.clone.origin, self._workspace.layout(self._directory, self._base)
        places = [f":(literal){stem}" for stem in layout.importable.values()]
        places += [f":(glob){Path(root, '*.so')}" for root in layout.import_roots]
        listed = origin.git.optional("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *places)
        found = {place: origin.root / place for place in (listed or "").split("\0") if is_product(place, minor)}
        return {place: path for place, path in found.items() if path.is_file() and not path.is_symlink()}

    def _installed(self, environment: Environment) -> dict[str, Path]:
        layout = self._workspace.layout(self._directory, self._base)
        distribution = environment.own_copy(self._workspace.declarations(self._base, self._directory).name)
        if distribution is None:
            return {}
        names = (line.partition(",")[0] for line in distribution.read("RECORD").splitlines())
        files = {
            layout.place_of(name): distribution.record.parent / name
            for name in names
            if is_product(name, environment.minor) and not name.startswith(("..", "/"))
        }
        return {place: path for place, path in files.items() if place not in layout.paths and path.is_file()}

    def _is_current(self, tree: str, ignored: Mapping[str, Path]) -> bool:
        """Were the user's files built from the very sources that `tree` holds?"""
        origin = self._bench.clone.origin
        if {path for path, _ in self._sources(self._base)} - {path for path, _ in self._sources(tree)}:
            return False
        for path, id in self._sources(tree):
            made = [ignored[place].stat().st_mtime for place in _made_from(path, list(ignored))]
            if not (file := origin.root / path).is_file() or file.stat().st_mtime > min(made, default=float("inf")):
                return False
            data = file.read_bytes()
            if hashlib.new(origin.object_format, b"blob %d\0%b" % (len(data), data)).hexdigest() != id:
                return False
        return True

    def _refuse_stale(self, changed: list[str], derived: list[str], reason: str) -> None:
        for source in changed:
            for place in _made_from(source, derived):
                raise SwarmError(f"The change touches {source}, so {place} is out of date. {reason}")


def _made_from(source: str, places: list[str]) -> Iterator[str]:
    endings = {".po": (".mo",), ".proto": ("_pb2.py", "_pb2_grpc.py")}.get(Path(source).suffix, (".so", ".dylib"))
    return (place for place in places if place.endswith(endings))


def is_product(path: str, minor: int) -> bool:
    tag = EXTENSION_TAG.search(path)
    return bool(VERSION_MODULE.fullmatch(path) or DERIVED.fullmatch(path)) and (not tag or int(tag[1]) == minor)
