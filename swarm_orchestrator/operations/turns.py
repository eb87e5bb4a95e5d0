"""Judging what an agent has done in a checkout of the user's, commits included."""

from pathlib import Path

from swarm_orchestrator.operations.judge import judge_working_tree
from swarm_orchestrator.operations.run import RunRequest
from swarm_orchestrator.reports.result import Result
from swarm_orchestrator.system.repository import Repository

MAX_COMMITS = 500
MAKING = ("commit:", "commit (amend):", "cherry-pick:", "revert:")
IDENTITY = "%at %ae %s"
"""What a rebase leaves as it was."""


def judge_turn(workspace: Path, since: float | None) -> Result:
    """The working tree, with the commits made on top of HEAD after `since`."""
    base = _before_own_commits(Repository.discover(workspace), since) if since else "HEAD"
    return judge_working_tree(RunRequest(workspace, base))


def _before_own_commits(repository: Repository, since: float) -> str:
    """What a pull, a merge or a switch brought is somebody else's work, so the walk back ends there."""

    def rows(command: str, *fields: str) -> list[list[str]]:
        form = "--format=" + "%x00".join(fields)
        text = repository.git.optional(command, f"-{MAX_COMMITS}", "--no-show-signature", "--date=unix", form, "HEAD")
        return [line.split("\0") for line in (text or "").split("\n") if line]

    made = {
        identity
        for when, what, identity in rows("reflog", "%gd", "%gs", IDENTITY)
        if int(when.removeprefix("HEAD@{")[:-1]) > since and what.startswith(MAKING)
    }
    history = rows("log", "%H", "%P", IDENTITY)
    parents_of = {commit: parents.split() for commit, parents, _ in history}
    own = {commit for commit, _, identity in history if identity in made}
    commit = next(iter(parents_of), "HEAD")
    while parents := parents_of.get(commit):
        theirs = [each for each in parents if each not in own]
        if len(parents) > 1 and len(theirs) == 1:
            return theirs[0]
        if commit not in own:
            break
        commit = parents[0]
    return commit
