"""Installing dependencies with the project's own package manager. These are the only commands that get the network."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.javascript.declared import LOCKS
from swarm_orchestrator.gates.javascript.logins import forget_logins
from swarm_orchestrator.gates.javascript.packages import MANIFEST, PNPM_WORKSPACE, Packages, parse_manifest, strings
from swarm_orchestrator.gates.javascript.registry import RegistrySettings
from swarm_orchestrator.gates.store import digest, shelf, stored
from swarm_orchestrator.system.process import Command
from swarm_orchestrator.system.sandbox import Access
from swarm_orchestrator.system.sandbox.scratch import scratch_directory

TIMEOUT_S = 1800
MAX_CAUSE_CHARACTERS = 700
DECLARING = re.compile(rf"(^|/)({MANIFEST}|{PNPM_WORKSPACE}|{'|'.join(LOCKS)})$|\.(patch|tgz)$")
# These can name a registry or a program, so they come from the base alone.
CONFIGURING = re.compile(r"(^|/)\.(npmrc|yarnrc(\.yml)?|yarn/plugins/.*)$")
OPTIONS = {
    "npm": ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--include=dev", "--loglevel=error"),
    "pnpm": ("--ignore-scripts", "--ignore-pnpmfile", "--no-frozen-lockfile", "--package-import-method=copy"),
    "yarn": ("--ignore-scripts", "--ignore-engines", "--non-interactive", "--no-progress"),
    "berry": ("--mode=skip-build",),
}
PACKAGES = {"pnpm": "pnpm", "yarn": "yarn", "berry": "@yarnpkg/cli-dist"}
PNPM_BY_LOCK = {b"5": "7", b"6": "8"}
NEXT_STEP = "Check your npm registry settings, or install the project's dependencies yourself and run again."


class Installer:
    def __init__(self, bench: Bench, node_version: str) -> None:
        self._bench, self._node_version = bench, node_version
        self._repository = digest(bench.clone.origin.cache_key)

    @cached_property
    def _registry(self) -> RegistrySettings:
        return RegistrySettings.of_user()

    def kept(self, base: Packages, root: str, declarations: object) -> Path:
        """The base's dependencies. Their install scripts run, so what they built serves this repository alone."""

        def fill(directory: Path) -> None:
            self.install(base, base, root, directory)
            if names := sorted(
                {path.as_posix().rpartition("node_modules/")[2] for path in with_scripts(directory / root)}
            ):
                # A script that fails leaves one package unusable, and the tests that need it will say so.
                self._rebuild(base, root, directory, names)

        settings = [
            base.listing[path].id for path in base.listing if CONFIGURING.search(path) or path.endswith(".patch")
        ]
        key = digest(self._repository, root, declarations, settings, self._node_version, self._registry.registries)
        return stored("javascript/dependencies", key, fill, self._bench.cancellation)

    def install(self, packages: Packages, base: Packages, root: str, directory: Path) -> None:
        """Into `directory`, which stands for the repository's root. Nothing that is installed runs."""
        for source, wanted in ((packages, DECLARING), (base, CONFIGURING)):
            files = (path for path, entry in source.listing.items() if entry.mode.startswith("100"))
            paths = [path for path in files if wanted.search(path) and "node_modules/" not in path]
            for path, content in source.clone.read(source.tree, paths).items():
                (directory / path).parent.mkdir(parents=True, exist_ok=True)
                (directory / path).write_bytes(content)
        manager, program, readable = self._manager(base if base.at(root).manifest else packages, root)
        words = [*program, "install", *OPTIONS[manager]]
        try:
            self._download(words, directory / root, directory, readable)
        except SwarmError as error:
            if manager != "npm" or "ERESOLVE" not in str(error):
                raise
            self._download([*words, "--legacy-peer-deps"], directory / root, directory, readable)
        forget_logins(directory / root)

    def _manager(self, packages: Packages, root: str) -> tuple[str, list[str], tuple[Path, ...]]:
        """Its name, the words that start it, and where it lies."""
        own = packages.at(root)
        lock = next((name for name in LOCKS if own.join(name) in packages.listing), "")
        pinned = re.match(r"(pnpm|yarn|npm)@(\d[\w.-]*)", str(own.manifest.get("packageManager")))
        name = (
            pinned[1] if pinned else LOCKS.get(lock, "pnpm" if own.join(PNPM_WORKSPACE) in packages.listing else "npm")
        )
        if name == "npm":
            return name, [name], ()
        start = packages.read(own.join(lock))[:400]
        format = re.search(rb"lockfileVersion: '?(\d+)", start)
        unpinned = PNPM_BY_LOCK.get(format[1] if format else b"", "10") if name == "pnpm" else "1"
        version = pinned[2] if pinned else "4" if b"__metadata" in start else unpinned
        manager = "berry" if name == "yarn" and version.partition(".")[0] != "1" else name
        found = shutil.which(name, path=self._bench.sandbox.environment["PATH"])
        # Corepack's stand-in would fetch the program anew into each command's empty home.
        if found and not pinned and manager != "berry" and "corepack" not in os.path.realpath(found):
            return manager, [found], (Path(found).resolve().parent.parent,)
        wanted = f"{PACKAGES[manager]}@{version}"

        def fill(directory: Path) -> None:
            self._download(["npm", "install", *OPTIONS["npm"], f"--prefix={directory}", wanted], directory, directory)

        home = stored("javascript/managers", digest(wanted, self._registry.registries), fill, self._bench.cancellation)
        return manager, [str(home / "node_modules" / ".bin" / name)], (home,)

    def _download(self, words: Sequence[str], cwd: Path, directory: Path, readable: Sequence[Path] = ()) -> None:
        cache, registry = shelf(f"javascript/downloads/{self._repository}"), self._registry
        with scratch_directory() as home:
            (home / ".npmrc").write_text(registry.npmrc, "utf-8")
            env = {**_manager_settings(cache), **registry.env, "HOME": str(home)}
            if "" in registry.registries:
                env = dict.fromkeys(("YARN_NPM_REGISTRY_SERVER",), registry.registries[""]) | env
            access = Access((directory, cache, home), (*readable, *registry.readable), network=True)
            command = Command(words, cwd, env, timeout_s=TIMEOUT_S)
            completed = self._bench.sandbox.run(command, access, self._bench.cancellation)
        if completed.exit_code or completed.ending != "exited":
            output = re.sub(
                r"npm error (A complete log.*)?", "", registry.scrub(completed.output.decode(errors="replace"))
            )
            lines = (line for line in output.splitlines() if not re.match(r"\s*(Progress|WARN|warning|\+)", line))
            cause = " ".join(" ".join(lines).split())[:MAX_CAUSE_CHARACTERS] or completed.ending
            raise SwarmError(f"`{posixpath.basename(words[0])} install` failed ({cause}). {NEXT_STEP}")

    def _rebuild(self, base: Packages, root: str, directory: Path, names: Sequence[str]) -> None:
        """With the network, from which many fetch a binary, but with neither credentials nor the download cache."""
        manager, program, readable = self._manager(base, root)
        words = [*program, "rebuild", *names] if manager in ("pnpm", "berry") else ["npm", "rebuild", *names]
        env = {**_manager_settings(directory / ".downloads"), **self._registry.without_credentials}
        access = Access((directory,), (*readable, *self._registry.certificates), network=True)
        command = Command(words, directory / root, env, timeout_s=TIMEOUT_S)
        self._bench.sandbox.run(command, access, self._bench.cancellation)


def _manager_settings(cache: Path) -> Mapping[str, str]:
    return {
        "npm_config_cache": str(cache / "npm"),
        "npm_config_engine_strict": "false",
        "npm_config_fetch_retries": "1",
        "npm_config_store_dir": str(cache / "pnpm"),
        "npm_config_manage_package_manager_versions": "false",
        "YARN_CACHE_FOLDER": str(cache / "yarn"),
        # The sandbox hides the npmrc beside Node, and yarn stops at a file that it cannot read.
        "PREFIX": str(cache),
        "YARN_IGNORE_PATH": "1",
        "YARN_NODE_LINKER": "node-modules",
        "YARN_ENABLE_GLOBAL_CACHE": "false",
        "YARN_ENABLE_TELEMETRY": "false",
        "NO_COLOR": "1",
    }


def with_scripts(root: Path) -> Iterator[Path]:
    """The installed packages that have something to build or fetch."""
    places = (f"node_modules/{store}{name}" for store in ("", ".pnpm/*/node_modules/") for name in ("*", "@*/*"))
    for package in (path for place in places for path in root.glob(place)):
        if not package.is_symlink() and (package / MANIFEST).is_file():
            scripts = strings(parse_manifest((package / MANIFEST).read_bytes()).get("scripts"))
            if (
                not scripts.keys().isdisjoint(("preinstall", "install", "postinstall"))
                or (package / "binding.gyp").exists()
            ):
                yield package
