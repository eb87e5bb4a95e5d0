"""The user's repository. A run reads it, and writes nothing to it but branches and refs of its own."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.system.change_size import MAX_CHANGE_BYTES, bounded_patch, check_sizes
from swarm_orchestrator.system.git import Git, GitError

# What running a project leaves behind, even where its .gitignore does not say so.
BUILD_OUTPUT = (
    "__pycache__/",
    "*.py[co]",
    "*.egg-info/",
    ".coverage",
    ".coverage.*",
    ".hypothesis/",
    ".mypy_cache/",
    ".nox/",
    ".pytest_cache/",
    ".ruff_cache/",
    ".tox/",
    ".venv/",
    "node_modules/",
    ".DS_Store",
)


@dataclass(frozen=True)
class Identity:
    name: str = "Swarm"
    email: str = "swarm@localhost"


@dataclass(frozen=True)
class Repository:
    root: Path
    common_directory: Path
    object_format: str
    known_as: str | None = None
    """For a stand-in that lasts for one job, a name that lasts."""

    @property
    def cache_key(self) -> Path | str:
        """Keeps one repository's builds from another's."""
        return self.known_as or self.common_directory

    @classmethod
    def discover(cls, directory: Path) -> "Repository":
        if not directory.is_dir():
            raise UsageError(f"{directory} is not a directory.")
        query = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format")
        try:
            root, common, object_format = Git(directory).text("rev-parse", *query).split("\n")
        except GitError as error:
            if "not a git repository" not in error.stderr:
                raise UsageError(f"git cannot use {directory}: {error.stderr}") from None
            raise UsageError(
                f"{directory.resolve()} is not in a git repository. Run `git init` and commit, or pass --workspace."
            ) from None
        return cls(Path(root), Path(common), object_format)

    @property
    def git(self) -> Git:
        return Git(self.root)

    def resolve(self, ref: str) -> str:
        commit = self.git.optional("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        if commit:
            return commit
        if ref == "HEAD":
            raise UsageError("This repository has no commits yet. Make one first: git commit --allow-empty -m Start")
        shallow = (self.common_directory / "shallow").exists()
        hint = "This is a shallow clone: fetch it first." if shallow else "Check the name, or fetch it first."
        raise UsageError(f"'{ref}' is not a commit in this repository. {hint}")

    def is_empty(self) -> bool:
        """With no commit and no file."""
        return not self.git.optional("rev-parse", "--verify", "--quiet", "HEAD") and not self.dirty_paths()

    def empty_commit(self) -> str:
        """For the first branch of a new project to start from. No ref names it until that branch exists."""
        author = self.identity()
        who = ("-c", f"user.name={author.name}", "-c", f"user.email={author.email}", "-c", "commit.gpgSign=false")
        return self.git.text(*who, "commit-tree", "-m", "Start", self.git.text("mktree", stdin=b""))

    def read(self, commit: str, path: str) -> bytes | None:
        try:
            return self.git.run("cat-file", "blob", f"{commit}:{path}")
        except GitError:
            return None

    def identity(self) -> Identity:
        name, email = self.git.optional("config", "user.name"), self.git.optional("config", "user.email")
        return Identity(name, email) if name and email else Identity()

    def untracked_paths(self) -> list[str]:
        """New files that belong to the user's work: not ignored, not build output, not a virtual environment."""
        excludes = [f"--exclude={pattern}" for pattern in BUILD_OUTPUT]
        paths = self.git.records("ls-files", "-z", "--others", "--exclude-standard", *excludes)
        environments = tuple(path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
        return [path for path in paths if not path.startswith(environments) and not path.endswith("/")]

    def dirty_paths(self) -> list[str]:
        changed = self.git.records("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
        return [entry[3:] for entry in changed] + self.untracked_paths()

    def writing_objects_to(self, scratch: str) -> Git:
        # Quoted, because a colon in the path would otherwise separate two directories.
        objects = str(self.common_directory / "objects").replace("\\", "\\\\").replace('"', '\\"')
        return self.git.using(GIT_OBJECT_DIRECTORY=scratch, GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{objects}"')

    def working_tree_patch(self, base: str, unless_new: str | None = None) -> bytes:
        with self.working_tree(unless_new, is_bounded=True) as (git, tree):
            return bounded_patch(git, "diff-tree", "-r", base, tree)

    @contextmanager
    def working_tree(self, unless_new: str | None = None, is_bounded: bool = False) -> Iterator[tuple[Git, str]]:
        """The tree that the files on disk make, and a git that sees it. Its index and objects are scratch files."""
        index = Path(self.git.text("rev-parse", "--path-format=absolute", "--git-path", "index"))
        with tempfile.TemporaryDirectory(prefix="swarm-") as scratch:
            git = self.writing_objects_to(scratch).using(GIT_INDEX_FILE=Path(scratch, "index"))
            if index.exists():
                shutil.copy2(index, Path(scratch, "index"))
            git.run("add", "--update")
            untracked = [path for path in self.untracked_paths() if path != unless_new]
            if is_bounded:
                check_sizes(self._sizes_as_stored(untracked))
            new = "".join(f"{path}\0" for path in untracked)
            git.run("update-index", "--add", "-z", "--stdin", stdin=new.encode(errors="surrogateescape"))
            yield git, git.text("write-tree")

    def _sizes_as_stored(self, untracked: list[str]) -> dict[str, int]:
        """Only of files that are past the limit alone, which git would take long to read. A filter may shrink one."""
        sizes = {path: (self.root / path).lstat().st_size for path in untracked}
        return {
            path: size
            for path, size in sizes.items()
            if size > MAX_CHANGE_BYTES
            and self.git.records("check-attr", "-z", "filter", "--", path)[2] == "unspecified"
        }

    def staged_patch(self, base: str) -> bytes:
        """During `git commit -a` or `git commit FILE`, what is staged is in an index that git names to its hooks."""
        named = os.environ.get("GIT_INDEX_FILE")
        git = self.git.using(GIT_INDEX_FILE=named) if named else self.git
        if git.run("ls-files", "--unmerged"):
            raise UsageError("Some files still have conflicts. Resolve and stage them, then run this again.")
        return bounded_patch(git, "diff-index", "--cached", "--ita-invisible-in-index", base)

    def create_branch(self, name: str, commit: str, pack: bytes) -> str:
        """Add `commit` under `name`, or under the first numbered variant that is free or holds it already."""
        if pack:
            self.git.run("unpack-objects", "-q", stdin=pack)
        if self.git.optional("show-ref", "--verify", f"refs/heads/{name.split('/')[0]}"):
            name = name.replace("/", "-")
        for number in itertools.count(1):
            branch = name if number == 1 else f"{name}-{number}"
            try:
                self.git.run("update-ref", "-m", "swarm", f"refs/heads/{branch}", commit, "")
            except GitError as error:
                if "exists" not in error.stderr:
                    raise
                if self.git.optional("rev-parse", "--verify", f"refs/heads/{branch}") != commit:
                    continue
            break
        return branch

    def save_refs(self, refs: Mapping[str, str], pack: bytes, base: str) -> None:
        if self.git.optional("cat-file", "-e", base) is None:
            raise SwarmError(f"Its work builds on {base[:12]}, which {self.root} no longer has. Fetch that first.")
        self.git.run("unpack-objects", "-q", stdin=pack)
        for name, commit in refs.items():
            self.git.run("update-ref", "-m", "swarm", name, commit)

    def advance_branch(self, branch: str, old: str, new: str, pack: bytes) -> bool:
        self.git.run("unpack-objects", "-q", stdin=pack)
        return self.move_branch(branch, old, new)

    def move_branch(self, branch: str, old: str, new: str | None) -> bool:
        """Move a branch of ours, or with None delete it, unless the user has moved it or checked it out."""
        ref = f"refs/heads/{branch}"
        found = self.git.text("for-each-ref", "--format=%(objectname)%(worktreepath)", ref)
        if found == old:
            return (
                self.git.optional("update-ref", "-m", "swarm", *((ref, new) if new else ("-d", ref)), old) is not None
            )
        return new is not None and found.startswith(new)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.git.optional("merge-base", "--is-ancestor", ancestor, commit) is not None
