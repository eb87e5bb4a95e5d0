"""Runs at arm's length: starting and resuming one in a process of its own, and steering it from another."""

import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.config import validated
from swarm_orchestrator.base.directories import expanded, private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.ids import new_run_id
from swarm_orchestrator.base.ledger import whole_lines
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.controller.notes import conversation_file
from swarm_orchestrator.controller.plan import MAX_PROMPT_CHARACTERS
from swarm_orchestrator.controller.state import TaskState
from swarm_orchestrator.operations import runs
from swarm_orchestrator.operations.run_directory import ID_VARIABLE, RunDirectory
from swarm_orchestrator.system.detached import start_module
from swarm_orchestrator.workers.mail import Mailbox

START_S, POLL_S = 30, 0.03
KEEP_OUTPUT_S, MAX_OUTPUT_CHARACTERS = 30 * 86_400, 20_000
RESUME_FLAGS = ("model", "agent", "local_endpoint", "max_tokens", "max_cost", "max_wall_minutes")
START_FLAGS = (*RESUME_FLAGS, "attempts", "oracle")
# Once a worker has been called, the model and the agent have been found.
UNDER_WAY = (b'"attempt.started"', b'"planning.started"', b'"step.started"', b'"integration.started"')
ERROR_PREFIX = "swarm: "


def start_task(workspace: Path, text: str, flags: Mapping[str, Any] | None = None) -> str:
    """The run's id, once it is under way. `flags` holds any of START_FLAGS. One that cannot start raises its error."""
    return start(["run", "-f", "-", *_flags(flags, START_FLAGS)], workspace, text)


def start_goal(workspace: Path, text: str, flags: Mapping[str, Any] | None = None) -> str:
    return start(["parallel", "-f", "-", *_flags(flags, (*START_FLAGS, "concurrency"))], workspace, text)


def start_tasks(workspace: Path, task_ids: Sequence[int], flags: Mapping[str, Any] | None = None) -> str:
    named = (f"--task={each}" for each in task_ids)
    return start(["parallel", *named, *_flags(flags, (*START_FLAGS, "concurrency"))], workspace)


def start_workflow(workspace: Path, name: str, text: str, flags: Mapping[str, Any] | None = None) -> str:
    return start(["run", f"--workflow={name}", "-f", "-", *_flags(flags, START_FLAGS)], workspace, text)


def start(arguments: Sequence[str], workspace: Path, stdin: str = "") -> str:
    """Any `swarm` command that opens a run."""
    return _launch(RunDirectory.of(new_run_id()), arguments, expanded(workspace), stdin)


def resume(name: str, message: str = "", flags: Mapping[str, Any] | None = None) -> str:
    info = runs.to_resume(name, Path())
    id = info.directory.id
    if info.is_going:
        raise UsageError(f"Run {id} is still going. Steer it, or stop it first.")
    if not info.directory.can_resume:
        raise UsageError(f"Run {id} has ended already.")
    arguments = ["resume", id, *_flags(flags, (*RESUME_FLAGS, "concurrency"))]
    if message.strip():
        arguments.append(f"--message={_checked(message)}")
    return _launch(info.directory, arguments, Path(info.order.repository), "")


def output(id: str) -> str:
    """The end of what a detached run has said, errors included. It is there even if the run left nothing else."""
    path = _log(Path(id).name)
    text = path.read_text(errors="replace") if path.is_file() else ""
    return Redactor.from_environment().scrub(text)[-MAX_OUTPUT_CHARACTERS:].strip()


def was_detached(id: str) -> bool:
    return _log(id).exists()


def steer(name: str, message: str, task: str | None = None) -> list[str]:
    """The tasks whose workers will hear it."""
    info, message = runs.chosen(name, Path()), _checked(message)
    id = info.directory.id
    if not info.is_going:
        hint = f' Use `swarm resume {id} -m "..."`.' * info.directory.can_resume
        raise UsageError(f"Run {id} is not going.{hint}")
    files = {each.id: conversation_file(info.directory.private, each.worker) for each in _active_tasks(info)}
    if task is not None and task not in files:
        raise UsageError(f"No worker is at task '{task}'." + f" These have one: {', '.join(files)}." * bool(files))
    if not files:
        raise UsageError("No worker is in the middle of a task, so none would hear that. Try again when one is.")
    boxes = {each: Mailbox(files[each]) for each in ([task] if task else files)}
    for box in boxes.values():
        box.put(message)
    still_active = {each.id for each in _active_tasks(info)}
    if not (reached := [each for each, box in boxes.items() if each in still_active or not box.has_mail]):
        raise UsageError(f"The work was finished just before that arrived. `swarm revise {id}` can take it further.")
    return reached


def _active_tasks(info: runs.RunInfo) -> list[TaskState]:
    return [each for each in info.state().tasks.values() if each.can_be_steered]


def _checked(message: str) -> str:
    if not 0 < len(message.strip()) <= MAX_PROMPT_CHARACTERS or "\0" in message:
        raise UsageError(f"The message must be text of 1 to {MAX_PROMPT_CHARACTERS:,} characters.")
    return Redactor.from_environment().scrub(message.strip())


def _flags(flags: Mapping[str, Any] | None, allowed: Sequence[str]) -> list[str]:
    given = {key: value for key, value in (flags or {}).items() if value not in (None, "")}
    if others := given.keys() - set(allowed):
        raise UsageError(f"`{min(others)}` cannot be set here. These can: {', '.join(allowed)}.")
    if any("\0" in str(value) for value in given.values()):
        raise UsageError("A setting cannot hold a NUL character.")
    settings = validated(given, "The request")
    return [f"--{key.replace('_', '-')}={getattr(settings, key)}" for key in given]


def _log(id: str) -> Path:
    return state_directory() / "detached" / f"{id}.log"


def _launch(directory: RunDirectory, arguments: Sequence[str], cwd: Path, text: str) -> str:
    if not cwd.is_dir():
        raise UsageError(f"{cwd} is not a directory.")
    log, journal = _log(directory.id), directory.path / "journal.jsonl"
    for old in private_directory(log.parent).glob("*.log"):
        if time.time() - old.stat().st_mtime > KEEP_OUTPUT_S:
            old.unlink(missing_ok=True)
    # A resumed run drops its closing line, so bytes cannot be counted.
    earlier = sum(map(whole_lines(journal).count, UNDER_WAY))
    with tempfile.TemporaryFile() as stdin:
        stdin.write(text.encode(errors="replace"))
        stdin.seek(0)
        process = start_module("swarm_orchestrator", arguments, cwd, log, {ID_VARIABLE: directory.id}, stdin)
    deadline = time.monotonic() + START_S
    while process.returncode is None and time.monotonic() < deadline:
        if sum(map(whole_lines(journal).count, UNDER_WAY)) > earlier:
            return directory.id
        time.sleep(POLL_S)
    _raise_its_error(process, directory)
    return directory.id


def _raise_its_error(process: subprocess.Popen[bytes], directory: RunDirectory) -> None:
    said = f"\n{output(directory.id)}"
    _, has_error, error = said.rpartition(f"\n{ERROR_PREFIX}")
    if process.returncode is not None and (has_error or directory.outcome is None):
        kind = UsageError if process.returncode == UsageError.exit_code else SwarmError
        raise kind(error.strip() or f"The run ended with exit code {process.returncode} before it began.")
