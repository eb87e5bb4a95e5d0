"""Working on a task: taking it, with a worktree; giving it up or handing it on; and finishing it through the gates."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.ids import slug
from swarm_orchestrator.board import asks, leases, tasks
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.expiry import expire, kept_alive
from swarm_orchestrator.board.tasks import Task
from swarm_orchestrator.operations.callers import agent_named, board_at, require_person
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.system import task_worktrees
from swarm_orchestrator.system.repository import Repository

if TYPE_CHECKING:
    from swarm_orchestrator.operations.run import RunRequest
    from swarm_orchestrator.reports.result import Result

MADE_HERE = r"^(commit|cherry-pick|revert|am)|\((pick|continue|squash|fixup|reword|edit)\)"
STAGES: dict[str, tasks.Stage] = {"accepted": "done", "needs-review": "review"}


class Claim(NamedTuple):
    task: Task
    notes: list[str]
    """How its worktree was made ready."""
    handoff: asks.Ask | None


def claim_task(database: Database, caller: str, task_id: int | None, workspace: Path, here: bool = False) -> Claim:
    """With no id, the most urgent ready task. `here` works in `workspace`, and makes no worktree."""
    expire(database)
    with database.transaction():
        before = _next(database, caller, board_at(workspace)) if task_id is None else tasks.get(database, task_id)
        task = tasks.claim(database, before.id, caller)
    notes: list[str] = []
    try:
        if here:
            _give_back_unused_worktree(database, task, workspace)
        if task.worktree and Path(task.worktree, ".git").exists():
            notes = ["Its worktree is as it was left." + " It holds work, so go on there and not here." * here]
        elif here:
            task = tasks.update(database, task.id, base=_base_here(task, workspace), worktree=None, branch=None)
        else:
            task, notes = _give_worktree(database, task, caller)
    except BaseException:
        if before.holder is None:
            tasks.release(database, task.id, caller)
        raise
    return Claim(task, notes, asks.last_handoff(database, task=task.id))


def release_task(database: Database, caller: str, task_id: int) -> Task:
    """A person can release anybody's claim, an orphan's too. No file is removed."""
    with database.transaction():
        _held(database, caller, task_id, "release")
        return tasks.release(database, task_id, caller)


def hand_off(database: Database, caller: str, task_id: int, note: str, to: str | None = None) -> Task:
    """Releases the task with a note for whoever takes it next. `to` assigns it, and is told."""
    recipient = agent_named(database, to) if to else None
    with database.transaction():
        task = _held(database, caller, task_id, "hand off")
        asks.open_ask(database, "handoff", caller, note, recipient=recipient, repository=task.repository, task=task.id)
        if recipient != task.assignee:
            tasks.assign(database, task.id, recipient, caller)
        return tasks.release(database, task.id, caller)


def judge_task(database: Database, task: Task, request: "RunRequest") -> "Result":
    """The verdict on a claimed task's work so far. Without a worktree, that is the work in `request.workspace`."""
    from swarm_orchestrator.operations.judge import judge_working_tree

    checkout = _checkout(task, request.workspace)
    flags = {**request.flags, "oracle": task.oracle}
    with kept_alive(task.holder or PERSON):
        result = judge_working_tree(
            replace(request, workspace=checkout.root, base=_base_now(task, checkout), flags=flags)
        )
    tasks.record(
        database, "task.judged", task, task.holder or PERSON, verdict=result.assessment.verdict, run=result.run
    )
    return result


def judge_work(
    database: Database, caller: str, task_id: int | None, base: str | None, request: "RunRequest"
) -> "Result":
    """A task's work, by default that of the one which the caller holds, or else the workspace's against `base`."""
    from swarm_orchestrator.operations.judge import judge_working_tree

    if task_id is not None and base:
        raise UsageError("A task is judged against the commit that it started from. Name a task or a base, not both.")
    held = [] if base else tasks.held_by(database, caller) if task_id is None else [tasks.get(database, task_id)]
    if len(held) > 1:
        raise UsageError(f"You hold tasks {', '.join(str(each.id) for each in held)}. Say which to judge.")
    return judge_task(database, held[0], request) if held else judge_working_tree(replace(request, base=base or "HEAD"))


def finish_task(database: Database, caller: str, task_id: int, request: "RunRequest") -> tuple[Task, "Result"]:
    """Accepted work is done, and work that needs review waits for a person. Any other stays claimed."""
    task = _held(database, caller, task_id, "finish")
    checkout = _checkout(task, request.workspace)
    if not checkout.working_tree_patch(_base_now(task, checkout)):
        raise UsageError(
            f"Nothing has changed in {checkout.root}, so the gates have nothing to pass. "
            f'If no change is needed, a person can say so: swarm task done {task.id} --override "WHY".'
        )
    result = judge_task(database, task, request)
    verdict, candidate = result.assessment.verdict, result.assessment.candidate
    if verdict not in STAGES or not candidate or result.exit_code not in (0, 3):
        return tasks.get(database, task.id), result
    _require_unchanged(database, task)
    saved = _save(task, candidate["tree"])
    with database.transaction():
        _require_unchanged(database, task)
        return tasks.move(database, task.id, STAGES[verdict], caller, verdict=verdict, run=result.run, **saved), result


def override_task(database: Database, caller: str, task_id: int, reason: str) -> Task:
    """Done on a person's word. The last verdict, if any, stays beside the reason."""
    require_person(caller, "call a task done without its gates")
    task = tasks.get(database, task_id)
    if not reason.strip():
        raise UsageError("An override needs a reason.")
    if task.status not in tasks.UNFINISHED:
        raise UsageError(f"Task {task.id} is {task.status} already.")
    # A run's work is on the run's branch, whatever an earlier holder left in the worktree.
    saved = {} if task.status == "review" and not _is_on_its_branch(task) else _save(task, None)
    return tasks.move(database, task.id, "done", caller, override=reason.strip(), **saved)


def base_for(database: Database, repository: Repository, ref: str, wanted: list[Task]) -> str:
    """`ref`, with the work of the finished tasks that these need. A branch that was deleted counts as merged."""
    needed = (tasks.get(database, need) for need in sorted({need for task in wanted for need in task.needs}))
    tips = (each.tip for each in needed if each.status == "done" and each.tip and _has_branch(repository, each))
    return task_worktrees.head_with(repository, ref, tips)


def _has_branch(repository: Repository, task: Task) -> bool:
    return repository.git.optional("show-ref", "--verify", f"refs/heads/{task.branch}") is not None


def _next(database: Database, caller: str, repository: str) -> Task:
    ready = tasks.listed(database, repository, ["ready"], open_to=caller, limit=1)
    if not ready:
        raise UsageError("No task is ready for you here. `swarm task list` shows what each one waits for.")
    return ready[0]


def _held(database: Database, caller: str, task_id: int, verb: str) -> Task:
    task = tasks.get(database, task_id)
    if task.status == "review":
        raise UsageError(f'Task {task.id} waits for a person\'s review: swarm task done {task.id} --override "WHY".')
    if task.holder is None:
        raise UsageError(f"Nobody holds task {task.id}: it is {task.status}.")
    if task.holder != caller:
        require_person(caller, f"{verb} a task that {task.holder} holds")
    return task


def _require_unchanged(database: Database, judged: Task) -> None:
    now = tasks.get(database, judged.id)
    if (now.holder, now.oracle) != (judged.holder, judged.oracle):
        raise UsageError(f"Task {now.id} changed hands or was edited while the gates ran. It is now {now.status}.")


def _own_checkout(task: Task, workspace: Path) -> Repository:
    if board_at(workspace) != task.repository:
        raise UsageError(f"Task {task.id} belongs to {task.repository}. Run this there.")
    return Repository.discover(workspace)


def _base_here(task: Task, workspace: Path) -> str:
    """Work that was handed on in the same checkout is judged whole."""
    checkout = _own_checkout(task, workspace)
    return task.base if task.base and checkout.contains("HEAD", task.base) else checkout.resolve("HEAD")


def _give_back_unused_worktree(database: Database, task: Task, workspace: Path) -> None:
    """For an agent that has found that it may not write there."""
    here = _own_checkout(task, workspace).root
    if not task.worktree or not Path(task.worktree, ".git").exists() or here == Path(task.worktree):
        return
    main, worktree = task_worktrees.main_checkout(Path(task.repository)), Repository.discover(Path(task.worktree))
    if worktree.resolve("HEAD") == task.base and task_worktrees.remove_if_saved(main, worktree.root):
        main.git.optional("update-ref", "-d", f"refs/heads/{task.branch}", task.base)
        if lease := leases.holder_of(database, "worktree", task.worktree):
            leases.release(database, lease, lease.holder)


def _give_worktree(database: Database, task: Task, holder: str) -> tuple[Task, list[str]]:
    from swarm_orchestrator.base.config import PROJECT_FILE, load_settings
    from swarm_orchestrator.operations.bootstrap import bootstrap

    main = task_worktrees.main_checkout(Path(task.repository))
    # A branch that outlived its worktree still holds the work.
    kept = task.worktree and task.base and _has_branch(main, task)
    base = task.base if task.base and kept else base_for(database, main, "HEAD", [task])
    settings = load_settings({}, main.read(base, PROJECT_FILE))
    parent = expanded(settings.worktree_directory) / main.root.name
    name = task.branch if task.branch and kept else f"swarm/task-{task.id}-{slug(task.title)}"
    path, branch = task_worktrees.add_worktree(
        main, main.root / parent / f"task-{task.id}", name, None if kept else base
    )
    with database.transaction():
        _held(database, holder, task.id, "finish")
        task = tasks.hold(
            database, tasks.update(database, task.id, worktree=str(path), branch=branch, base=base), holder
        )
    return task, bootstrap(main, path, base, settings)


def _checkout(task: Task, workspace: Path) -> Repository:
    if task.base is None:
        raise UsageError(f"Task {task.id} has no checkout here: {task.holder or 'nobody'} is working on it.")
    if task.worktree and not Path(task.worktree, ".git").exists():
        raise UsageError(f"Task {task.id}'s worktree is gone. `swarm task claim {task.id}` makes it again.")
    return Repository.discover(Path(task.worktree)) if task.worktree else _own_checkout(task, workspace)


def _base_now(task: Task, checkout: Repository) -> str:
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


def _is_on_its_branch(task: Task) -> bool:
    if not task.worktree or not Path(task.worktree, ".git").exists():
        return False
    return Repository.discover(Path(task.worktree)).git.optional("symbolic-ref", "--short", "HEAD") == task.branch


def _save(task: Task, judged_tree: str | None) -> dict[str, str | None]:
    """Work in the user's own checkout is left for them to commit."""
    if not task.worktree or not Path(task.worktree, ".git").exists():
        return {}
    worktree = Repository.discover(Path(task.worktree))
    tip = task_worktrees.commit_files(worktree, task.title, judged_tree)
    return {"tip": tip, "branch": worktree.git.optional("symbolic-ref", "--short", "HEAD")}
