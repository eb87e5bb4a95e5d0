"""A repository's trees as bytes, for a machine that shares no disk with it."""

import socket
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from swarm_orchestrator.gates.store import digest
from swarm_orchestrator.system import outside_content
from swarm_orchestrator.system.clone import GITLINK, PrivateClone
from swarm_orchestrator.system.git import Git
from swarm_orchestrator.system.repository import Repository


@dataclass(frozen=True)
class Parcel:
    """Holds tracked content alone: no history, no other branch, nothing untracked."""

    name: str
    known_as: str
    object_format: str
    commit: str
    tag: str | None
    """The nearest, from which a build takes the project's version."""
    base: bytes
    change: bytes
    """A pack of what the other trees add to the base's."""
    submodules: Mapping[str, bytes]
    """A pack for each, by path."""
    large_files: Mapping[str, bytes]
    """By path in the git directory."""

    @classmethod
    def of(cls, clone: PrivateClone, trees: Collection[str]) -> "Parcel":
        origin, base_tree = clone.origin, clone.tree_of(clone.base)
        trees = {base_tree, *trees}
        entries = (each for tree in trees for each in clone.listing(tree).items())
        links = {(path, entry.id) for path, entry in entries if entry.mode == GITLINK}
        return cls(
            origin.root.name,
            digest(socket.gethostname(), origin.common_directory),
            origin.object_format,
            clone.base,
            origin.git.optional("describe", "--tags", "--abbrev=0"),
            _pack(clone.git, [clone.base]),
            _pack(clone.git, [*trees, f"^{base_tree}"]),
            dict(_submodules(origin.root, Path(), links)),
            _large_files(clone, trees),
        )

    def unpack(self, directory: Path) -> PrivateClone:
        """A stand-in for the user's repository, and a private clone of that, as a local run would have."""
        root = directory / "origin" / self.name
        git = self._repository(root, self.base)
        (root / ".git" / "shallow").write_text(f"{self.commit}\n")
        for ref in ("HEAD", f"refs/tags/{self.tag}") if self.tag else ("HEAD",):
            git.run("update-ref", ref, self.commit)
        for path, pack in self.submodules.items():
            self._repository(root / path, pack)
        for path, content in self.large_files.items():
            (file := root / ".git" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        origin = Repository(root, root / ".git", self.object_format, self.known_as)
        clone = PrivateClone(directory / "work", origin, self.commit, 1)
        clone.git.run("index-pack", "--stdin", stdin=self.change)
        return clone

    def _repository(self, root: Path, pack: bytes) -> Git:
        root.mkdir(parents=True, exist_ok=True)
        git = Git(root)
        git.run("init", "--quiet", "--template=", f"--object-format={self.object_format}")
        git.run("index-pack", "--stdin", stdin=pack)
        return git


def _pack(git: Git, revisions: Iterable[str]) -> bytes:
    objects = git.run("rev-list", "--objects", "--no-walk", *revisions, "--")
    return git.run("pack-objects", "--quiet", "--stdout", stdin=objects)


def _submodules(root: Path, parent: Path, links: Iterable[tuple[str, str]]) -> Iterator[tuple[str, bytes]]:
    commits = defaultdict(list)
    for path, commit in links:
        if outside_content.has_submodule(root / parent / path, commit):
            commits[parent / path].append(commit)
    for place, own in commits.items():
        git = Git(root / place)
        yield str(place), _pack(git, own)
        nested = {link for commit in own for link in outside_content.submodules_in(git, commit).items()}
        yield from _submodules(root, place, nested)


def _large_files(clone: PrivateClone, trees: Iterable[str]) -> dict[str, bytes]:
    directory = clone.origin.common_directory
    if not (directory / outside_content.LFS_STORE).is_dir():
        return {}
    pointers = (each for tree in trees for each in clone.read(tree, clone.mentions(tree, ["oid sha256:"])).values())
    stored = filter(None, (outside_content.large_file(directory, pointer) for pointer in pointers))
    return {str(file.relative_to(directory)): file.read_bytes() for file in set(stored)}
