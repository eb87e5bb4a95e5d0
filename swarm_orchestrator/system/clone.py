"""A run's private clone: the base's history and nothing else of the user's."""

import copy
import os
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.system import outside_content
from swarm_orchestrator.system.git import Git, GitError
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.repository import BUILD_OUTPUT, Identity, Repository

GITLINK = "160000"
# Manifests and changed files are read again and again, and each reading would start a process.
KEPT_BLOB_BYTES, KEPT_BLOBS = 100_000, 200
# A long plan passes through thousands of trees.
KEPT_LISTINGS = 32


@dataclass(frozen=True)
class Entry:
    mode: str
    id: str


@dataclass(frozen=True)
class Worktree:
    path: Path
    tree: str
    """What was checked out."""
    git: Git = field(compare=False)
    """Names its git directory outright: the `.git` file in the tree is the sandboxed code's to rewrite."""
    git_directory: Path
    """The clone, which a sandbox must be able to read for git to work in this tree."""

    def restore(self) -> None:
        """Undo what a test run did to the tree. Ignored files, such as bytecode and build products, stay."""
        self.git.run("read-tree", "-u", "--reset", "HEAD")
        self.git.run("clean", "-ffdq")


class PrivateClone:
    def __init__(self, directory: Path, origin: Repository, base: str, history: int) -> None:
        """Fetch `base` and up to `history` commits behind it into `directory`, unless an earlier sitting did."""
        self.origin = origin
        self._fetched = self.base = base
        self._directory = directory.resolve()
        self._git_directory = self._directory / "git"
        self._worktree_lock = threading.Lock()
        self.listing = lru_cache(KEPT_LISTINGS)(self._listing)
        self._small_blobs: dict[str, bytes] = {}
        self._trees: dict[str, str] = {}
        self._checkouts = self._directory / "checkouts"
        # The user's own settings (hooks, filters, line-ending conversion, signing) have no say in here.
        self.git = Git(self._git_directory).using(
            GIT_DIR=self._git_directory,
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            GIT_ATTR_NOSYSTEM="1",
            GIT_CONFIG_COUNT="1",
            GIT_CONFIG_KEY_0="core.attributesFile",
            GIT_CONFIG_VALUE_0=os.devnull,
        )
        if self._git_directory.exists():
            self.base = self.git.text("rev-parse", "base")
            return
        self._git_directory.mkdir(parents=True)
        self.git.run("init", "--quiet", "--bare", "--template=", f"--object-format={origin.object_format}")
        self._write_excludes()
        try:
            self._fetch(base, history)
        except GitError:
            # A partial clone holds the files of its checkout, but not those of older commits.
            try:
                self._fetch(base, 1)
            except GitError as error:
                if "promisor" not in error.stderr:
                    raise
                raise UsageError(
                    f"This partial clone lacks files of {base[:12]}, and Swarm downloads none. Check that commit "
                    "out in full once (with `git sparse-checkout disable`, if it is sparse) and run this again."
                ) from None

    def bring(self, commit: str, history: int) -> None:
        """One more of the user's commits, for a new one to follow."""
        self._fetch(commit, history, "earlier")

    def _fetch(self, base: str, depth: int, branch: str = "base") -> None:
        options: tuple[str, ...] = (
            "--quiet",
            "--keep",
            "--no-tags",
            "--no-auto-gc",
            "--update-shallow",
            f"--depth={depth}",
        )
        trusted = Git(self._git_directory).using(GIT_DIR=self._git_directory, GIT_NO_LAZY_FETCH="1")
        allow = ("-c", "protocol.version=2", "-c", "protocol.file.allow=always")
        # The pack crosses a pipe and lives for one run, so searching for deltas or compressing it is wasted time.
        options += ("--upload-pack=git -c pack.window=0 -c pack.compression=0 upload-pack",)
        source = (self.origin.common_directory, f"{base}:refs/heads/{branch}")
        trusted.run(*allow, "fetch", *options, *source, interruptible=True)

    def _write_excludes(self) -> None:
        theirs = self.origin.common_directory / "info" / "exclude"
        ours = self._git_directory / "info" / "exclude"
        ours.parent.mkdir()
        ours.write_bytes("\n".join([*BUILD_OUTPUT, ""]).encode() + (theirs.read_bytes() if theirs.exists() else b""))

    def tree_of(self, commit: str) -> str:
        tree = self._trees.get(commit) or self.git.text("rev-parse", f"{commit}^{{tree}}")
        # A ref's name may move, and a commit's id never does.
        if len(commit) == len(tree):
            self._trees[commit] = tree
        return tree

    def _listing(self, tree: str) -> Mapping[str, Entry]:
        rows = (record.split("\t", 1) for record in self.git.records("ls-tree", "-r", "-z", tree))
        return {path: Entry(*about.split()[::2]) for about, path in rows}

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        contents = {id: self._small_blobs.get(id, b"") for id in ids}
        wanted = [id for id, content in contents.items() if not content]
        if not wanted:
            return contents
        output = self.git.run("cat-file", "--batch", stdin="".join(f"{id}\n" for id in wanted).encode())
        position = 0
        for id in wanted:
            start = output.index(b"\n", position) + 1
            size = int(output[position:start].split()[2])
            contents[id] = output[start : start + size]
            position = start + size + 1
            if size <= KEPT_BLOB_BYTES and len(self._small_blobs) < KEPT_BLOBS:
                self._small_blobs[id] = contents[id]
        return contents

    def read(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of those of `paths` that are files in `tree`."""
        listing = self.listing(tree)
        entries = {path: listing[path].id for path in paths if path in listing and listing[path].mode != GITLINK}
        contents = self.blobs(entries.values())
        return {path: contents[id] for path, id in entries.items()}

    def mentions(self, tree: str, words: Iterable[str]) -> list[str]:
        """The text files in `tree` that contain any of `words`."""
        patterns = [part for word in words for part in ("-e", word)]
        found = self.git.optional("grep", "-z", "-l", "-I", "-F", *patterns, tree) if patterns else None
        return [record.split(":", 1)[1] for record in (found or "").split("\0")[:-1]]

    @contextmanager
    def index(self, tree: str) -> Iterator[Git]:
        """A git whose scratch index starts as `tree`."""
        path = self._directory / f"index-{uuid.uuid4().hex}"
        git = self.git.using(GIT_INDEX_FILE=path)
        try:
            git.run("read-tree", tree)
            yield git
        finally:
            path.unlink(missing_ok=True)

    def apply(self, tree: str, patch: bytes, *options: str) -> str:
        if not patch:
            return tree
        with self.index(tree) as git:
            git.run("apply", "--cached", "--whitespace=nowarn", *options, stdin=patch)
            return git.text("write-tree")

    def graft(self, tree: str, source: str, paths: Iterable[str]) -> str:
        """`tree` with each of `paths` as it is in `source`, or gone if `source` lacks it."""
        listing, gone = self.listing(source), Entry("0", "0" * len(tree))
        rows = [f"{(entry := listing.get(path, gone)).mode} {entry.id}\t{path}\0" for path in paths]
        if not rows:
            return tree
        with self.index(tree) as git:
            git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(sorted(rows))))
            return git.text("write-tree")

    def commit(self, tree: str, parent: str, message: str, author: Identity | None = None) -> str:
        author = author or Identity()
        git = self.git.using(
            GIT_AUTHOR_NAME=author.name,
            GIT_AUTHOR_EMAIL=author.email,
            GIT_COMMITTER_NAME=author.name,
            GIT_COMMITTER_EMAIL=author.email,
        )
        return git.text("commit-tree", "-p", parent, tree, stdin=message.replace("\0", "").encode(errors="replace"))

    def advance_base(self, patch: bytes) -> str:
        """Make the user's uncommitted work part of the base, as a commit of its own."""
        commit = self.commit(self.apply("base", patch), "base", "Uncommitted work\n", self.origin.identity())
        self.git.run("update-ref", "refs/heads/base", commit)
        self.base = commit
        return commit

    def pack(self, *commits: str) -> bytes:
        """The objects of `commits` that the user's repository lacks."""
        revisions = "\n".join([*commits, f"^{self._fetched}\n"]).encode()
        return self.git.run("pack-objects", "--quiet", "--revs", "--stdout", stdin=revisions)

    def within(self, folder: str) -> "PrivateClone":
        """The same clone, with checkouts of its own that can be removed together."""
        view = copy.copy(self)
        view._checkouts = self._directory / folder
        return view

    def checkout(self, tree: str, commit: str | None = None) -> Worktree:
        """A new worktree whose HEAD holds `tree`, named like the user's own, as some suites expect."""
        commit = commit or ("base" if tree == self.tree_of(self.base) else self.commit(tree, "base", "Candidate"))
        path = self._checkouts / uuid.uuid4().hex[:8] / self.origin.root.name.replace(os.pathsep, "-")
        with self._worktree_lock:
            self.git.run("worktree", "add", "--quiet", "--detach", "--no-checkout", path, commit)
        own_directory = os.fsdecode((path / ".git").read_bytes()).removeprefix("gitdir: ").removesuffix("\n")
        git = Git(path, self.git.env).using(GIT_DIR=own_directory, GIT_WORK_TREE=path)
        git.run("read-tree", "-u", "--reset", "HEAD")
        submodules = {name: entry.id for name, entry in self.listing(tree).items() if entry.mode == GITLINK}
        outside_content.fill_submodules(self.origin.root, path, submodules)
        outside_content.fill_large_files(self.origin.common_directory, git)
        return Worktree(path, tree, git, self._git_directory)

    def shelf(self, tree: str) -> Path:
        """A directory in which the checkouts of `tree` can leave things for each other."""
        path = self._checkouts / f"shelf-{tree}"
        path.mkdir(parents=True, exist_ok=True)
        return path

    def reopen(self, path: Path, own_directory: Path, tree: str) -> Worktree:
        """A worktree that a killed run left behind."""
        (own_directory / "index.lock").unlink(missing_ok=True)
        git = Git(path, self.git.env).using(GIT_DIR=own_directory, GIT_WORK_TREE=path)
        return Worktree(path, tree, git, self._git_directory)

    def remove_checkouts(self) -> None:
        remove_tree(self._checkouts)
        with self._worktree_lock:
            self.git.run("worktree", "prune")

    def remove(self) -> None:
        remove_tree(self._directory)
