"""Where a task's work lies, and which commit it is judged against."""

from pathlib import Path

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import leases, tasks
from swarm_orchestrator.board.tasks import Task
from swarm_orchestrator.operations.callers import board_at
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.system import task_worktrees
from swarm_orchestrator.system.repository import Repository

MADE_HERE = r"^(commit|cherry-pick|revert|am)|\((pick|continue|squash|fixup|reword|edit)\)"


def worktree_of(task: Task) -> Path | None:
    """None if it never had one, or that is gone."""
    return Path(task.worktree) if task.worktree and Path(task.worktree, ".git").exists() else None


def base_for(database: Database, repository: Repository, ref: str, wanted: list[Task]) -> str:
    """`ref`, with the work of the finished tasks that these need. A branch that was deleted counts as merged."""
    needed = (tasks.get(database, need) for need in sorted({need for task in wanted for need in task.needs}))
    tips = (each.tip for each in needed if each.status == "done" and each.tip and has_branch(repository, each))
    return task_worktrees.head_with(repository, ref, tips)


def has_branch(repository: Repository, task: Task) -> bool:
    return repository.git.optional("show-ref", "--verify", f"refs/heads/{task.branch}") is not None


def _own_checkout(task: Task, workspace: Path) -> Repository:
    if board_at(workspace) != task.repository:
        raise UsageError(f"Task {task.id} belongs to {task.repository}. Run this there.")
    return Repository.discover(workspace)


def base_here(task: Task, workspace: Path) -> str:
    """Work that was handed on in the same checkout is judged whole."""
    checkout = _own_checkout(task, workspace)
    return task.base if task.base and checkout.contains("HEAD", task.base) else checkout.resolve("HEAD")


def give_back_unused_worktree(database: Database, task: Task, workspace: Path) -> None:
    """For an agent that has found that it may not write there."""
    here = _own_checkout(task, workspace).root
    if (path := worktree_of(task)) is None or here == path:
        return
    main, worktree = task_worktrees.main_checkout(Path(task.repository)), Repository.discover(path)
    if worktree.resolve("HEAD") == task.base and task_worktrees.remove_if_saved(main, worktree.root):
        main.git.optional("update-ref", "-d", f"refs/heads/{task.branch}", task.base)
        if lease := leases.holder_of(database, "worktree", str(path)):
            leases.release(database, lease, lease.holder)


def checkout_of(task: Task, workspace: Path) -> Repository:
    if task.base is None:
        raise UsageError(f"Task {task.id} has no checkout here: {task.holder or 'nobody'} is working on it.")
    if task.worktree and not worktree_of(task):
        raise UsageError(f"Task {task.id}'s worktree is gone. `swarm task claim {task.id}` makes it again.")
    return Repository.discover(Path(task.worktree)) if task.worktree else _own_checkout(task, workspace)


def base_now(task: Task, checkout: Repository) -> str:
    """After a merge or a rebase, what came from the main checkout is no part of the task's change."""
    assert task.base
    if not task.worktree:
        return task.base
    main = task_worktrees.main_checkout(Path(task.repository))
    # If the main checkout has taken in the task's own commits, they are still to be judged.
    logs = ("--ignore-missing", "HEAD", f"refs/heads/{task.branch}")
    own = set(
        checkout.git.text("log", "--walk-reflogs", "-E", f"--grep-reflog={MADE_HERE}", "--format=%H", *logs).split()
    )
    fork = checkout.git.optional("merge-base", "HEAD", main.resolve("HEAD"))
    if fork and checkout.contains(fork, task.base):
        gained = checkout.git.text("rev-list", f"{task.base}..{fork}").split()
        return fork if own.isdisjoint(gained) else task.base
    return task.base


def is_on_its_branch(task: Task) -> bool:
    if (path := worktree_of(task)) is None:
        return False
    return Repository.discover(path).git.optional("symbolic-ref", "--short", "HEAD") == task.branch


def save_work(task: Task, judged_tree: str | None) -> dict[str, str | None]:
    """Work in the user's own checkout is left for them to commit."""
    if (path := worktree_of(task)) is None:
        return {}
    worktree = Repository.discover(path)
    tip = task_worktrees.commit_files(worktree, task.title, judged_tree)
    return {"tip": tip, "branch": worktree.git.optional("symbolic-ref", "--short", "HEAD")}
