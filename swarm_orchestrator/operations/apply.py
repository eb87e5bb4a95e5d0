"""Bringing a run's branch into the user's checkout, which nothing else of Swarm's ever writes to."""

import re
from dataclasses import dataclass
from pathlib import Path

import swarm_verify
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.evidence.keys import load_signing_key
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.run_progress import decision_beside
from swarm_orchestrator.operations.runs import RunInfo
from swarm_orchestrator.operations.work import repository_of
from swarm_orchestrator.system.bringing import bring_in
from swarm_orchestrator.system.repository import Repository

RUN_TRAILER = re.compile(r"^Swarm-Run: (\S+)$", re.MULTILINE)


@dataclass(frozen=True)
class Applied:
    branch: str
    how: str
    """fast-forward, uncommitted, or already."""


def apply_run(info: RunInfo, is_reviewed: bool) -> Applied:
    repository, id = repository_of(info.order), info.directory.id
    branch = info.outcome.document["branch"] if info.outcome else None
    if not branch:
        raise UsageError(f"Run {id} made no branch, so there is nothing to apply. `swarm runs show {id}` says why.")
    tip = repository.resolve(branch)
    start = tip
    # A session's branch holds several runs' commits, and each must have passed.
    while info and not repository.contains("HEAD", start):
        start = _vouched_base(info, repository, start, is_reviewed)
        earlier = RUN_TRAILER.findall(repository.git.text("log", "-1", "--format=%B", start))
        if not earlier:
            if RUN_TRAILER.search(repository.git.text("log", "--format=%B", f"HEAD..{start}")):
                raise UsageError(
                    f"No run judged {start[:12]}, which lies between the runs on {branch}. Use `git merge`."
                )
            break
        info = info if repository.contains("HEAD", start) else RunInfo.of(RunDirectory.named(earlier[-1]))
    return Applied(branch, bring_in(repository, start, tip))


def _vouched_base(info: RunInfo, repository: Repository, commit: str, is_reviewed: bool) -> str:
    """The run's base, if its bundle shows that `commit` is fit to take."""
    id, bundle = info.directory.id, Path(info.outcome.document["bundle"]) if info.outcome else None
    if bundle is None or not bundle.is_dir():
        raise UsageError(
            f"Run {id} has no bundle any more, so nothing vouches for it. Use `git merge` if you are sure."
        )
    report = swarm_verify.verify(bundle, own=load_signing_key().fingerprint)
    if report.predicate is None or report.signer != "trusted":
        raise UsageError(f"The bundle of run {id} does not verify. `swarm verify {bundle}` says why.")
    if report.predicate["tree"] != repository.git.text("rev-parse", f"{commit}^{{tree}}"):
        raise UsageError(f"The branch no longer holds what run {id} judged. Name its latest run, or use `git merge`.")
    if decision_beside(bundle) == "rejected":
        raise UsageError(f"A person has rejected run {id}. To take its branch anyway, use `git merge`.")
    if report.verdict == "needs-review" and not is_reviewed:
        raise UsageError(f"Run {id} needs review. Read it with `swarm runs show {id}`, then pass --reviewed.")
    if report.verdict not in ("accepted", "needs-review"):
        raise UsageError(f"Run {id} is {report.verdict}. To take its branch anyway, use `git merge`.")
    return str(report.predicate["base"])
