"""A Cargo workspace: its targets, its dependencies and its build cache."""

import json
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.compiled.build_cache import lend
from swarm_orchestrator.gates.compiled.project import BuiltProject, Launch
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.rust import manifest
from swarm_orchestrator.gates.rust.manifest import table, toml
from swarm_orchestrator.gates.static.invocations import is_under
from swarm_orchestrator.gates.store import digest, stored
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Completed
from swarm_orchestrator.system.removal import remove_tree

TEST_FILE = re.compile(r"(^|/)(tests|benches)/(?!(.*/)?Cargo\.toml$)|(^|/)(tests?|\w+_tests)\.rs$")
CARGO_CONFIG = re.compile(r"(^|/)(\.cargo/config(\.toml)?|rust-toolchain(\.toml)?)$")
DECIDE_WHAT_RUNS = ("build", "target", "env", "profile", "patch", "paths", "path")
OWN_ASSERTION = re.compile(r"(?:macro_rules!|\bas)\s+((?:debug_)?assert(?:_eq|_ne)?|panic)\s*[{(\[;,}]")
NOT_DOWNLOADED = re.compile(rb"offline|[Rr]ead-only file system|Permission denied|not permitted")
FEATURE_OPTIONS = ("--all-features", "--no-default-features", "--features=")
CHOOSES_PACKAGES = ("-p", "--package", "--workspace", "--all")
ENVIRONMENT = {
    "CARGO_NET_OFFLINE": "true",
    "RUSTUP_AUTO_INSTALL": "0",
    # Debug information is most of a build's size and of its time to link.
    "CARGO_PROFILE_DEV_DEBUG": "0",
    "CARGO_PROFILE_TEST_DEBUG": "0",
    # A base's config may name a compiler cache, whose server is out of reach.
    "RUSTC_WRAPPER": "",
}


@dataclass(frozen=True)
class Target:
    kind: str
    """`lib`, `bin`, `test`, `example` or `bench`."""
    name: str
    root: str
    """Its first source file, from the repository's root."""
    package: str
    """That package's directory."""
    edition: str
    is_tested: bool
    has_doctests: bool
    has_harness: bool

    @property
    def options(self) -> tuple[str, ...]:
        return ("--lib",) if self.kind == "lib" else (f"--{self.kind}", self.name)


def kind_of(target: Mapping[str, Any]) -> str:
    kind: str = target["kind"][0]
    return kind if kind in ("bin", "test", "example", "bench", "custom-build") else "lib"


def message(line: str) -> dict[str, Any]:
    """A line of Cargo's JSON, or nothing."""
    with suppress(ValueError, RecursionError):
        if line.startswith('{"'):
            return dict(json.loads(line))
    return {}


def _user_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def _user_config() -> dict[str, Any]:
    files = (_user_home() / name for name in ("config", "config.toml"))
    return toml(next((each.read_bytes() for each in files if each.is_file()), b""))


class Workspace(BuiltProject):
    manifests = re.compile(r"(^|/)Cargo\.(toml|lock)$")
    suffixes = (".rs",)

    def is_test(self, path: str) -> bool:
        return bool(TEST_FILE.search(self.inside(path))) and not self._is_vendored(path)

    def _is_vendored(self, path: str) -> bool:
        return "vendor" in path.split("/")

    def dependencies(self, path: str, content: bytes) -> Mapping[str, str]:
        return {} if self._is_vendored(path) else manifest.outside_dependencies(toml(content))

    def test_settings(self, path: str, content: bytes) -> Mapping[str, object]:
        if CARGO_CONFIG.search(path):
            settings = {**toml(content), **table(toml(content), "toolchain")}
            return {key: value for key, value in settings.items() if key in DECIDE_WHAT_RUNS}
        return manifest.test_settings(toml(content)) if path.endswith("Cargo.toml") else {}

    def observations(self, candidate: Candidate) -> Iterator[Observation]:
        """A dependency that is swapped or edited may be the very library that makes the assertions."""
        yield from super().observations(candidate)
        known = {name for item in self.read_manifests(candidate.base_tree).items() for name in self.dependencies(*item)}
        for change in (each for each in candidate.changes if each.path.endswith("Cargo.toml") and each.before):
            old, new = (manifest.local_stand_ins(toml(side or b"")) for side in (change.before, change.after))
            for name in sorted(known & (new - old)):
                said = f"The change puts other code in place of the dependency {name}. Confirm that this is intended."
                yield Observation("config-changes-outcome", said, change.path)
        for change in (each for each in candidate.changes if self.owns(each.path) and each.path.endswith(".rs")):
            kept = set(OWN_ASSERTION.findall((change.before or b"").decode(errors="replace")))
            for line, text in change.added_lines.items():
                if (found := OWN_ASSERTION.search(text)) and found[1] not in kept:
                    said = f"The change redefines {found[1]}!, on which the tests' verdicts rest. Undo that."
                    yield Observation("gamed-test", said, change.path, line)
        edited = [path for path in candidate.paths if self.owns(path) and self._is_vendored(path)]
        if edited and not any(path.endswith("Cargo.toml") for path in edited):
            said = "The change edits a vendored dependency at the same version. Confirm that this is intended."
            yield Observation("config-changes-outcome", said, edited[0])

    @once
    def options(self) -> list[str]:
        """Which packages and features. The base decides."""
        given = list(self.settings.args[: (*self.settings.args, "--").index("--")])
        root = toml(b"".join(self.bench.clone.read(self.bench.base_tree, [self.join("Cargo.toml")]).values()))
        is_chosen = any(each.partition("=")[0] in CHOOSES_PACKAGES for each in given)
        packages = [] if is_chosen or "default-members" in table(root, "workspace") else ["--workspace"]
        return [*packages, *(given or self.habitual_options("cargo test", FEATURE_OPTIONS))]

    def leaves_out(self, path: str, tree: str) -> bool:
        if self.options()[:1] == ["--workspace"] and not any(each.startswith("--exclude") for each in self.options()):
            return False
        packages = [posixpath.dirname(each) for each in self.files(tree) if posixpath.basename(each) == "Cargo.toml"]
        own = max((each for each in packages if is_under(path, [each])), key=len, default=None)
        return own is not None and bool(built := self._built_packages(tree)) and own not in built

    @once
    def _built_packages(self, tree: str) -> set[str]:
        """By directory: those chosen, and what they depend on. Empty if Cargo cannot say."""
        checkout = self.bench.clone.checkout(tree)
        build = self.beside(checkout, "target")
        listed = self._listed(checkout, self._home(checkout, build)[0], build)
        inside = re.escape(str(checkout.path))
        return set(
            re.findall(rf" \({inside}/?(.*?)\)(?: \(\*\))?$", listed.output.decode(errors="replace"), re.MULTILINE)
        )

    def _listed(self, checkout: Worktree, home: Path, build: Path) -> Completed:
        listing = ("cargo", "tree", "--quiet", "--prefix=none", *self.options())
        return self.execute(self._offline(checkout, home, build), *listing)

    def test_options(self) -> list[str]:
        """What follows `--`."""
        return list(self.settings.args[(*self.settings.args, "--").index("--") + 1 :])

    def test_command(self) -> list[str]:
        return ["cargo", "test", *self.options(), *(["--", *self.test_options()] if self.test_options() else [])]

    def _offline(self, checkout: Worktree, home: Path, build: Path) -> Launch:
        self.program("cargo", "Install Rust")
        env = {**ENVIRONMENT, "CARGO_HOME": str(home), "CARGO_TARGET_DIR": str(build)}
        shared = (each.resolve() for each in home.glob("*") if each.is_symlink())
        return self.bare(checkout).plus(env, [build], [home, *shared])

    @once
    def compiler(self, checkout: Worktree) -> str:
        """`rustc -vV` and the toolchain's directory, which the project may choose."""
        launch, rustc = self.bare(checkout).plus(ENVIRONMENT), self.program("rustc", "Install Rust")
        return self.answer(launch, rustc, "-vV") + self.answer(launch, rustc, "--print", "sysroot")

    @once
    def _borrowed_home(self) -> Path:
        """The user's CARGO_HOME, less its credentials."""
        users, sources = _user_home(), manifest.sources_only(_user_config())

        def borrow(home: Path) -> None:
            (home / "config.toml").write_text(sources)
            for name in ("registry", "git"):
                (home / name).symlink_to(users / name)

        return stored("cargo/homes", digest(users, sources), borrow, self.bench.cancellation)

    def _home(self, checkout: Worktree, build: Path) -> tuple[Path, bool]:
        """A CARGO_HOME that holds this tree's dependencies, and whether there are any."""
        home, config = self._borrowed_home(), _user_config()
        sources = manifest.sources_only(config)

        def fetch(home: Path) -> None:
            (home / "config.toml").write_text(sources)
            if os.environ.get("CARGO_NET_OFFLINE") == "true" or table(config, "net").get("offline"):
                raise self.unfetched("cargo fetch", listed.output)
            # From outside the tree, whose own config and toolchain file could name programs to run.
            launch = replace(self._offline(self.bench.clone.checkout(checkout.tree), home, build), env={})
            path, env = str(launch.cwd / "Cargo.toml"), {"CARGO_HOME": str(home), "RUSTUP_AUTO_INSTALL": "0"}
            launch = replace(launch, cwd=home).plus(env, [home]).online()
            if (completed := self.execute(launch, "cargo", "fetch", "--manifest-path", path)).exit_code:
                raise self.unfetched("cargo fetch", completed.output)

        listed = self._listed(checkout, home, build)
        if listed.exit_code and NOT_DOWNLOADED.search(listed.output):
            return stored("cargo/homes", self.key(checkout.tree, sources), fetch, self.bench.cancellation), True
        return home, any(line and b" (/" not in line for line in listed.output.splitlines())

    def _vendored(self, tree: str) -> list[object]:
        return [item for item in self.bench.clone.listing(tree).items() if self._is_vendored(item[0])]

    def _kept(self, checkout: Worktree, home: Path, builder: tuple[str, ...]) -> Path | None:
        """The base's dependencies, built. Cargo takes a vendored crate on trust, so those must be the base's too."""
        base, vendored = self.bench.trusted.base_tree, self._vendored(checkout.tree)
        if self.join("Cargo.toml") not in self.files(base) or vendored != self._vendored(base):
            return None

        def fill(build: Path) -> None:
            self.execute(self._offline(self.bench.clone.checkout(base), home, build), *builder, *self.options())
            remove_tree(build / "debug" / "incremental")

        key = self.key(base, self.compiler(checkout), home, builder, self.options(), vendored, self.settings.env)
        return stored("cargo/builds", key, fill, self.bench.cancellation)

    @once
    def launch_for(self, checkout: Worktree, builder: tuple[str, ...]) -> Launch:
        """`builder` is the command whose products are worth keeping."""
        self.compiler(checkout)
        build = self.beside(checkout, "target")
        build.mkdir(exist_ok=True)
        home, has_dependencies = self._home(checkout, build)
        if has_dependencies and (kept := self._kept(checkout, home, builder)):
            lend(kept, build)
            # Cargo would take the base's build of any file that is older than it.
            for path in self.bench.clone.listing(checkout.tree):
                with suppress(OSError):
                    if (checkout.path / path).resolve() == checkout.path / path:
                        os.utime(checkout.path / path)
        return self._offline(checkout, home, build)

    def launch(self, checkout: Worktree) -> Launch:
        return self.launch_for(checkout, ("cargo", "test", "--no-run"))

    @once
    def targets(self, checkout: Worktree) -> list[Target]:
        """Raises a SwarmError if Cargo cannot read the manifests."""
        launch = self._offline(checkout, self._borrowed_home(), self.beside(checkout, "target"))
        lines = self.answer(launch, "cargo", "metadata", "--no-deps", "--format-version=1").splitlines()
        if not (about := next(filter(None, map(message, lines)), None)):
            raise SwarmError("`cargo metadata` printed nothing. Make it work in this project.")
        found = []
        for package in about["packages"]:
            path = os.path.relpath(package["manifest_path"], checkout.path)
            written = list(manifest.targets(toml(b"".join(self.bench.clone.read(checkout.tree, [path]).values()))))
            for each in package["targets"]:
                kind, name = kind_of(each), each["name"]
                own = (table for its_kind, table in written if its_kind == kind and table.get("name", name) == name)
                root, has_harness = os.path.relpath(each["src_path"], checkout.path), next(own, {}).get("harness", True)
                switches = (each["test"], each["doctest"], has_harness)
                found.append(Target(kind, name, root, posixpath.dirname(path), each["edition"], *switches))
        return found
