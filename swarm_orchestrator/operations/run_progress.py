"""Where one run stands, and what it has changed so far. It only reads, and may do so while the run goes on."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import swarm_verify
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.controller.state import State
from swarm_orchestrator.operations.runs import RunInfo
from swarm_orchestrator.reports.graph import status_of
from swarm_orchestrator.system.git import Git, GitError

UNREADABLE = (OSError, ValueError, LookupError, TypeError, SwarmError, swarm_verify.BadUsage)


@dataclass(frozen=True)
class RunProgress:
    id: str
    title: str
    mode: str
    repository: str
    status: str
    """running, resumable, abandoned, or the verdict."""
    tasks: dict[str, str]
    halt: str | None
    """Why it stopped short."""
    result: dict[str, Any] | None
    """As `--json` prints it."""
    decision: str | None


def progress(info: RunInfo, state: State) -> RunProgress:
    order, result = info.order, info.outcome.document if info.outcome and not info.is_going else None
    tasks = {id: status_of(task, state) for id, task in state.tasks.items()}
    facts = info.directory.id, order.title, order.mode, order.repository, info.status
    decision = decision_beside(Path(result["bundle"])) if result and info.status == "needs-review" else None
    return RunProgress(*facts, tasks, state.halt.message if state.halt else None, result, decision)


def decision_beside(bundle: Path) -> str | None:
    """What a signed decision on this bundle says. Whether its signer counts is for `swarm verify --approver` to say."""
    with suppress(*UNREADABLE), swarm_verify.approval_beside(bundle).open("rb") as file:
        return _signed_decision(bundle, file.read(2 * swarm_verify.MAX_APPROVAL_BYTES))
    return None


@lru_cache(maxsize=1024)
def _signed_decision(bundle: Path, approval: bytes) -> str | None:
    """Every view asks, so each approval is checked once."""
    from swarm_orchestrator.operations.review import verified

    signer = swarm_verify.check_approval(swarm_verify.approval_beside(bundle), verified(bundle), None).approver
    return json.loads(approval.partition(b"\n")[0])["decision"] if signer else None


def changes(state: State) -> list[tuple[str, str]]:
    """From which commit to which tree: what has landed, then what each other task has handed in."""
    handed_in = (each for each in state.tasks.values() if each.phase != "landed")
    landed = [(state.base, state.head)] if state.landings else []
    return landed + [(each.start, each.proposal.tree) for each in handed_in if each.proposal]


def change_so_far(info: RunInfo) -> tuple[bytes, list[str]]:
    """The patch and its paths. Both are empty once the run's clone is gone."""
    clone, pairs = info.directory.work / "git", changes(info.state())
    git = Git(clone).using(GIT_DIR=clone, GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    with suppress(GitError):
        if clone.is_dir():
            paths = [path for pair in pairs for path in git.records("diff-tree", "-r", "-z", "--name-only", *pair)]
            return Redactor.from_environment().scrub_bytes(b"".join(git.patch(*pair) for pair in pairs)), paths
    return b"", []
