"""Judging what an agent has done in a checkout of the user's, commits included."""

from pathlib import Path

from swarm_orchestrator.operations.judge import judge_working_tree
from swarm_orchestrator.operations.run import RunRequest
from swarm_orchestrator.reports.result import Result
from swarm_orchestrator.system.repository import Repository

MAX_MOVES = 500


def judge_turn(workspace: Path, since: float | None) -> Result:
    """The working tree, with the commits made on top of HEAD after `since`."""
    base = _before_own_commits(Repository.discover(workspace), since) if since else "HEAD"
    return judge_working_tree(RunRequest(workspace, base))


def _before_own_commits(repository: Repository, since: float) -> str:
    """What a pull, a merge or a switch brought is somebody else's work, so the walk back ends there."""
    moves = repository.git.optional("reflog", f"-{MAX_MOVES}", "--date=unix", "--format=%H %gd %gs", "HEAD") or ""
    for move in moves.splitlines():
        commit, when, what = f"{move} ".split(" ", 2)
        if int(when.removeprefix("HEAD@{")[:-1]) <= since or not what.startswith(("commit:", "commit (amend):")):
            return commit
    return "HEAD"
