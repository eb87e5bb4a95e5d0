"""Where a tree's dependencies come from: the user's own node_modules, else an installation of ours."""

import shutil
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.javascript.declared import ADDRESS, Declared, by_address, pins_in, satisfies
from swarm_orchestrator.gates.javascript.installer import Installer, with_scripts
from swarm_orchestrator.gates.javascript.packages import MANIFEST, Package, Packages, parse_manifest, strings, upwards
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.system.process import Command
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.sandbox import Access

INSTALLATION_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".")


def installed(supply: Path, directory: str, name: str) -> Path | None:
    """As Node finds it, but never above `supply`."""
    places = (supply / each / "node_modules" / name for each in upwards(directory))
    return next((place for place in places if (place / MANIFEST).is_file()), None)


def version_of(package: Path) -> str:
    return str(parse_manifest((package / MANIFEST).read_bytes()).get("version", ""))


class Dependencies:
    """A supply is a directory that stands for the repository's root. Only its node_modules are ever shown."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._users = bench.trusted, bench.clone.origin.root.resolve()
        # What a goal's earlier tasks added to the head is installed as a change's own is.
        self._base, self._head = bench.trusted.base_tree, bench.base_tree
        self.judged = bench.base_tree
        """The change. Trees that mix it with the base need its dependencies, whichever manifest they hold."""

    @once
    def packages(self, tree: str) -> Packages:
        return Packages(self._bench.clone, tree)

    @once
    def node_version(self) -> str:
        command = Command(["node", "--version"], Path("/"))
        completed = self._bench.sandbox.run(command, Access(), self._bench.cancellation)
        if completed.exit_code:
            raise SwarmError("This repository has a JavaScript project, and `node` does not start. Put it on the PATH.")
        return completed.output.decode(errors="replace").strip()

    @once
    def _declared(self, tree: str, root: str) -> Declared:
        return Declared.of(self.packages(tree), root)

    def supply(self, tree: str, root: str) -> Path | None:
        """None if nothing needs installing."""
        for each in dict.fromkeys((tree, self.judged)) if tree != self._head else (tree,):
            if not self._declared(each, root).is_met_by(self._declared(self._base, root)):
                # Trees that declare the same share one installation.
                key = (Dependencies, root, repr(self._declared(each, root)))
                return self._bench.shared(key, partial(self._for_a_change, each, root))
        return self._for_the_base(root)

    def is_changed(self, directory: str) -> bool:
        root = self.packages(self.judged).root_of(directory)
        return not self._declared(self.judged, root).is_met_by(self._declared(self._base, root))

    def identity(self, root: str) -> str:
        supply = self._for_the_base(root)
        records = [supply / root / "node_modules" / name for name in INSTALLATION_RECORDS] if supply else []
        return f"{self.node_version()} {supply} {[path.stat().st_mtime_ns for path in records if path.exists()]}"

    @once
    def _for_the_base(self, root: str) -> Path | None:
        declared = self._declared(self._base, root)
        if not declared.wanted:
            return None
        if self._users_will_do(self._base, root):
            return self._users
        try:
            return Installer(self._bench, self.node_version()).kept(self.packages(self._base), root, declared)
        except Cancelled:
            raise
        except SwarmError:
            if (self._users / root / "node_modules").is_dir():
                return self._users
            raise

    def _for_a_change(self, tree: str, root: str) -> Path:
        if self._users_will_do(tree, root):
            return self._users
        if names := by_address(self._declared(self._base, root), self._declared(tree, root)):
            raise SwarmError(
                f"The change gives {names[0]} by its address, and a change's own dependencies come only from the "
                "registry. Install it yourself once you trust it, and run again."
            )
        directory = Path(tempfile.mkdtemp(prefix="dependencies-", dir=self._bench.clone.git.directory.parent))
        Installer(self._bench, self.node_version()).install(
            self.packages(tree), self.packages(self._base), root, directory
        )
        # No script runs for a change, so what has to be built comes from the base, where the version is the same.
        for package in list(with_scripts(directory / root)):
            with suppress(OSError):
                base = self._for_the_base(root)
                if base and version_of(built := base / package.relative_to(directory)) == version_of(package):
                    remove_tree(package)
                    shutil.copytree(built, package, symlinks=True)
        return directory

    def _users_will_do(self, tree: str, root: str) -> bool:
        declared, packages = self._declared(tree, root), self.packages(tree)
        for (directory, name), wanted in declared.wanted.items():
            found = installed(self._users, directory, name)
            is_optional = name in strings(packages.at(directory).manifest.get("optionalDependencies"))
            if not (is_optional or (found and (ADDRESS.match(wanted) or satisfies(version_of(found), wanted)))):
                return False
        lock = self._users / (declared.lock_path or "")
        if not lock.is_file() or pins_in(lock.read_bytes()) == declared.pins:
            return True
        # Their lock file differs for a harmless reason if they have only added dependencies since.
        manifests = {each.directory: self._users / each.join(MANIFEST) for each in packages.members(root)}
        theirs = {
            (directory, name)
            for directory, path in manifests.items()
            for name in Package(directory, parse_manifest(path.read_bytes() if path.is_file() else None)).dependencies
        }
        return bool(theirs - {(each.directory, name) for each in packages.members(root) for name in each.dependencies})
