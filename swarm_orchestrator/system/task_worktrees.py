"""Linked worktrees of the user's repository, for agents that the user runs. Unlike a run's, they share its branches."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.system.bringing import NOBODY
from swarm_orchestrator.system.git import Git, GitError
from swarm_orchestrator.system.locks import locked
from swarm_orchestrator.system.repository import Repository


def main_checkout(root: Path) -> Repository:
    """A bare repository has worktrees but no checkout of its own, so its directory stands in."""
    if (root / ".git").exists() or not (root / "HEAD").exists():
        return Repository.discover(root)
    return Repository(root, root, Git(root).text("rev-parse", "--show-object-format"))


def head_with(repository: Repository, ref: str, tips: Iterable[str]) -> str:
    """`ref`, with those of `tips` merged in that it lacks. No branch moves."""
    git, head = repository.git, repository.resolve(ref)
    for tip in tips:
        if git.optional("cat-file", "-e", tip) is None or repository.contains(head, tip):
            continue
        if repository.contains(tip, head):
            head = tip
            continue
        try:
            tree = git.text("merge-tree", "--write-tree", head, tip)
        except GitError:
            raise UsageError(
                f"It needs the work in {tip[:12]}, which conflicts with {ref}. Merge that first: git merge {tip[:12]} "
                "(or, if you have squashed it in, delete its branch)."
            ) from None
        if tree != git.text("rev-parse", f"{head}^{{tree}}"):
            head = git.text(
                *NOBODY, "commit-tree", "-p", head, "-p", tip, "-m", "Merge the work of a needed task", tree
            )
    return head


def add_worktree(repository: Repository, path: Path, branch: str, base: str | None) -> tuple[Path, str]:
    """On a new branch at `base`, or with None on `branch` as it is. Returns the path and branch, numbered if taken."""
    git = repository.git
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n")
    # Git's own locks make one of two worktrees that are added together fail.
    with locked(repository.common_directory / "swarm-worktrees.lock"):
        paths = (path.with_name(path.name + f"-{number}" * (number > 1)) for number in itertools.count(1))
        path = next(each for each in paths if not each.exists()).resolve()
        if base:
            branch = repository.create_branch(branch, base, b"")
        # Forced, if git still remembers a worktree here whose directory was deleted.
        git.run("worktree", "add", "--quiet", *["--force"] * _is_remembered(repository, path), path, branch)
    return path, branch


def _is_remembered(repository: Repository, path: Path) -> bool:
    return f"worktree {path}" in repository.git.records("worktree", "list", "--porcelain", "-z")


def commit_files(worktree: Repository, message: str, judged_tree: str | None) -> str:
    """Commits what is on disk, if HEAD lacks any of it, and returns HEAD."""
    git, head = worktree.git, worktree.resolve("HEAD")
    git.run("add", "--update")
    new = "".join(f"{path}\0" for path in worktree.untracked_paths())
    git.run("update-index", "--add", "-z", "--stdin", stdin=new.encode(errors="surrogateescape"))
    tree = git.text("write-tree")
    if judged_tree not in (None, tree):
        raise UsageError("The files changed while the gates ran, so the verdict is not about them. Run this again.")
    if tree != git.text("rev-parse", "HEAD^{tree}"):
        who = worktree.identity()
        identity = ("-c", f"user.name={who.name}", "-c", f"user.email={who.email}", "-c", "commit.gpgSign=false")
        git.run(*identity, "commit", "--quiet", "--file=-", stdin=message.encode())
        head = worktree.resolve("HEAD")
    return head


def remove_if_saved(repository: Repository, path: Path) -> bool:
    """Only a worktree whose every change is committed on a branch."""
    worktree = Repository.discover(path)
    if worktree.root != path or worktree.dirty_paths() or worktree.git.optional("symbolic-ref", "HEAD") is None:
        return False
    # Commits made inside a submodule live in the worktree's own git directory.
    if worktree.git.text("submodule", "foreach", "--quiet", "git rev-list -1 --all --not --remotes --tags"):
        return False
    repository.git.run("worktree", "remove", "--force", path)
    return True
