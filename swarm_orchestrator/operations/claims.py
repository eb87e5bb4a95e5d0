"""Working on a task: taking it, with a worktree; giving it up or handing it on; and finishing it through the gates."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.ids import slug
from swarm_orchestrator.board import asks, tasks
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.expiry import expire, kept_alive
from swarm_orchestrator.board.tasks import Task
from swarm_orchestrator.operations.callers import agent_named, board_at, require_person
from swarm_orchestrator.operations.task_checkouts import (
    base_for,
    base_here,
    base_now,
    checkout_of,
    give_back_unused_worktree,
    has_branch,
    is_on_its_branch,
    save_work,
    worktree_of,
)
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.system import task_worktrees

if TYPE_CHECKING:
    from swarm_orchestrator.operations.run import RunRequest
    from swarm_orchestrator.reports.result import Result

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
            give_back_unused_worktree(database, task, workspace)
        if worktree_of(task):
            notes = ["Its worktree is as it was left." + " It holds work, so go on there and not here." * here]
        elif here:
            task = tasks.update(database, task.id, base=base_here(task, workspace), worktree=None, branch=None)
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

    checkout = checkout_of(task, request.workspace)
    flags = {**request.flags, "oracle": task.oracle}
    with kept_alive(task.holder or PERSON):
        result = judge_working_tree(
            replace(request, workspace=checkout.root, base=base_now(task, checkout), flags=flags)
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
    checkout = checkout_of(task, request.workspace)
    if not checkout.working_tree_patch(base_now(task, checkout)):
        raise UsageError(
            f"Nothing has changed in {checkout.root}, so the gates have nothing to pass. "
            f'If no change is needed, a person can say so: swarm task done {task.id} --override "WHY".'
        )
    result = judge_task(database, task, request)
    verdict, candidate = result.assessment.verdict, result.assessment.candidate
    if verdict not in STAGES or not candidate or result.exit_code not in (0, 3):
        return tasks.get(database, task.id), result
    _require_unchanged(database, task)
    saved = save_work(task, candidate["tree"])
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
    saved = {} if task.status == "review" and not is_on_its_branch(task) else save_work(task, None)
    return tasks.move(database, task.id, "done", caller, override=reason.strip(), **saved)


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


def _give_worktree(database: Database, task: Task, holder: str) -> tuple[Task, list[str]]:
    from swarm_orchestrator.base.config import PROJECT_FILE, load_settings
    from swarm_orchestrator.operations.bootstrap import bootstrap

    main = task_worktrees.main_checkout(Path(task.repository))
    # A branch that outlived its worktree still holds the work.
    kept = task.worktree and task.base and has_branch(main, task)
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
