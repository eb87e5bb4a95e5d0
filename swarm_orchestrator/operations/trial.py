"""One task, given to several models or agents at once. Each arm is an ordinary run."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.controller.plan import Plan
from swarm_orchestrator.evidence.journal import Event
from swarm_orchestrator.operations.job import Job
from swarm_orchestrator.operations.run import RunRequest, Subject
from swarm_orchestrator.operations.staffing import require_staff
from swarm_orchestrator.operations.work import Options, checked, new_sitting
from swarm_orchestrator.reports.trial import Arm
from swarm_orchestrator.system.repository import Repository

AGENTS = ("claude", "codex", "gemini", "cmd")
MAX_ARMS = 8


def _settings_of(arm: str, settings: Settings) -> Settings:
    is_an_agent = arm.partition(":")[0] in AGENTS
    own = {"agent": arm, "model": None} if is_an_agent else {"agent": None, "model": arm}
    return settings.model_copy(update={**own, "auto_model": False})


def run_trial(
    request: RunRequest,
    text: str,
    names: Sequence[str],
    options: Options,
    listener: Callable[[int], Callable[[Event], None]],
) -> list[Arm]:
    """`listener` gives what hears the events of the arm with that index. Each arm has the whole budget."""
    if not 2 <= len(names) <= MAX_ARMS or not all(map(str.strip, names)):
        raise UsageError(f"A trial takes 2 to {MAX_ARMS} arms. Name each with --arm MODEL or --arm AGENT.")
    subject, plan = Subject.of(request), Plan.of_one_task(checked("task", text))
    job = Job(plan.goal, plan, True, str(Path.cwd()), options.include_prompts)
    subjects = [replace(subject, settings=_settings_of(name, subject.settings)) for name in names]
    for name, each in zip(names, subjects, strict=True):
        try:
            require_staff(each.settings)
        except UsageError as error:
            raise UsageError(f"The arm '{name}' cannot run. {error}") from None

    def attempt(index: int) -> Arm:
        bundle = request.bundle / f"arm-{index + 1}" if request.bundle else None
        own, started = replace(request, bundle=bundle, listeners=[listener(index)]), time.monotonic()
        try:
            with new_sitting(own, subjects[index], job, options) as sitting:
                result = sitting.conduct()
        except Cancelled:
            raise
        except SwarmError as error:
            return Arm(names[index], time.monotonic() - started, error=" ".join(str(error).split()))
        seconds = time.monotonic() - started
        return Arm(names[index], seconds, result, _changed_lines(subject.repository, result.base, result.branch))

    with ThreadPoolExecutor(len(names)) as pool:
        return list(pool.map(attempt, range(len(names))))


def _changed_lines(repository: Repository, base: str, branch: str | None) -> tuple[int, int] | None:
    if branch is None:
        return None
    rows = [
        row.split("\t")
        for row in repository.git.text("diff-tree", "-r", "-M", "--numstat", base, f"refs/heads/{branch}").splitlines()
    ]
    added, removed = (sum(int(row[side]) for row in rows if row[side].isdigit()) for side in (0, 1))
    return added, removed
