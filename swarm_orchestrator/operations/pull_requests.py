"""An issue in, a pull request judged, and a pull request out."""

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.connectors.forge import Forge, Proposal, project_path, visible
from swarm_orchestrator.connectors.github import GitHub
from swarm_orchestrator.connectors.gitlab import GitLab
from swarm_orchestrator.controller.landing import subject_of
from swarm_orchestrator.operations.review import find_bundle, verified
from swarm_orchestrator.operations.run import outcome_of
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.run_progress import decision_beside
from swarm_orchestrator.operations.runs import RunInfo
from swarm_orchestrator.operations.work import repository_of
from swarm_orchestrator.reports.markdown import markdown
from swarm_orchestrator.reports.result import Result
from swarm_orchestrator.system import remotes
from swarm_orchestrator.system.repository import Repository

FORGES: dict[str, Forge] = {"gh": GitHub(), "gl": GitLab()}
NUMBERED = re.compile(r"(?:(gh|gl):)?[#!]?([1-9]\d{0,9})")
ISSUE_LINE = "This is the issue at "


def _forge(repository: Repository, named: str | None) -> Forge:
    """By the remotes' hosts. For a host of another name, by which program is installed."""
    if named:
        return FORGES[named]
    hosts = " ".join(
        url.removesuffix(".git").removesuffix(project_path(url)) for url in remotes.remote_urls(repository).values()
    )
    is_gitlab = "github" not in hosts and ("gitlab" in hosts or (shutil.which("glab") and not shutil.which("gh")))
    return FORGES["gl" if is_gitlab else "gh"]


def _numbered(repository: Repository, reference: str) -> tuple[Forge, int]:
    if not (found := NUMBERED.fullmatch(reference.strip())):
        raise UsageError(f"'{reference}' is not a number such as 42, gh:#42 for GitHub, or gl:#42 for GitLab.")
    return _forge(repository, found[1]), int(found[2])


def issue_text(reference: str, workspace: Path) -> str:
    """Its title and description. Comments, which anybody can add later, are left out."""
    repository = Repository.discover(workspace)
    forge, number = _numbered(repository, reference)
    issue = forge.issue(repository.root, number)
    parts = map(visible, (issue.title, issue.body))
    return "\n\n".join([*filter(None, parts), ISSUE_LINE + issue.url])


def fetch_pull_request(reference: str, workspace: Path) -> tuple[str, str]:
    """The tip of its target branch, and its own."""
    repository = Repository.discover(workspace)
    forge, number = _numbered(repository, reference)
    request = forge.pull_request(repository.root, number)
    wanted = project_path(request.project).lower()
    known = (name for name, url in remotes.remote_urls(repository).items() if project_path(url).lower() == wanted)
    if (remote := next(known, None)) is None:
        raise UsageError(f"No remote here is {request.project}. Add it: git remote add upstream {request.project}")
    return remotes.fetch_change(repository, remote, f"refs/heads/{request.target}", request.ref)


@dataclass(frozen=True)
class Offer:
    """A run's branch, checked and ready to publish."""

    repository: Repository
    forge: Forge
    remote: str
    commit: str
    proposal: Proposal

    def publish(self) -> str:
        if not shutil.which(self.forge.program):
            raise UsageError(f"{self.forge.program} is not on the PATH, so nothing was pushed. Install it and log in.")
        remotes.push(self.repository, self.remote, self.commit, self.proposal.branch)
        try:
            return self.forge.propose(self.repository.root, self.proposal)
        except SwarmError as error:
            raise SwarmError(f"{self.proposal.branch} is pushed to {self.remote}, but {error}") from None


def destination(
    repository: Repository, base: str, who_starts: str, remote: str | None = None, target: str | None = None
) -> tuple[str, str, str | None]:
    """The remote to push to, the branch to merge into, and the remote's project if it is a fork."""
    urls = remotes.remote_urls(repository)
    remote = remote or repository.git.optional("config", "remote.pushDefault") or "origin"
    if remote not in urls:
        raise UsageError(f"There is no remote '{remote}'. Add it, or name one with `swarm pr --remote`.")
    upstream = "upstream" if "upstream" in urls else remote
    target = target or remotes.default_branch(repository, upstream)
    tip = remotes.fetch_commit(repository, upstream, f"refs/heads/{target}")
    if unjudged := int(repository.git.text("rev-list", "--count", f"{tip}..{base}")):
        raise UsageError(
            f"{who_starts} from {unjudged} commit(s) that {upstream}/{target} lacks, and that no gate has judged. "
            "Push them first, or name their branch with `swarm pr --base`."
        )
    fork = project_path(urls[remote])
    return remote, target, fork if fork != project_path(urls[upstream]) else None


def require_a_way_to_publish(repository: Repository, base: str) -> None:
    """Before a workflow that ends in a pull request has spent anything."""
    destination(repository, base, "This workflow opens a pull request, but would start")
    if not shutil.which(program := _forge(repository, None).program):
        raise UsageError(
            f"This workflow opens a pull request, and {program} is not on the PATH. Install it and log in."
        )


def opened_for(result: Result) -> Result:
    """A workflow's last step. It needs the sealed bundle, so it comes after the record ends."""
    if result.is_unfinished or not result.branch or result.assessment.verdict not in ("accepted", "needs-review"):
        return result
    info = RunInfo.of(RunDirectory.named(result.run))
    try:
        result = replace(result, pull_request=offer(info, None, None, None, as_draft=False).publish())
    except SwarmError as error:
        result = replace(result, unpublished=f"{error} Then run: swarm pr {result.run}")
    info.directory.keep(outcome_of(result, info.outcome.unmerged if info.outcome else {}))
    return result


def offer(info: RunInfo, remote: str | None, target: str | None, via: str | None, as_draft: bool) -> Offer:
    """The pull request will hold the very tree that was judged, and no commit that was not."""
    id, repository = info.directory.id, repository_of(info.order)
    report = verified(find_bundle(id, repository.root))
    assert info.outcome and report.predicate
    branch = info.outcome.document["branch"]
    if report.verdict not in ("accepted", "needs-review") or not branch:
        raise UsageError(f"Run {id} is {report.verdict}{' and has no branch' * (not branch)}, so it is not offered.")
    if report.signer != "trusted":
        raise UsageError(f"The bundle of run {id} is not signed by your key, so it is not offered.")
    if decision_beside(find_bundle(id, repository.root)) == "rejected":
        raise UsageError(f"A person has rejected run {id}, so it is not offered.")
    commit = repository.resolve(f"refs/heads/{branch}")
    if repository.git.text("rev-parse", f"{commit}^{{tree}}") != report.predicate["tree"]:
        raise UsageError(f"{branch} has changed since run {id} judged it. Name its latest run, or push it yourself.")

    remote, target, fork = destination(repository, report.predicate["base"], f"Run {id} started", remote, target)
    goal = info.order.details["job"]["goal"]
    issue = re.search(rf"\n{ISSUE_LINE}(\S+)\Z", goal)
    body = f"Closes {issue[1]}\n\n" if issue else ""
    title = subject_of(Redactor.from_environment().scrub(goal))
    proposal = Proposal(branch, fork, target, title, body + markdown(report), as_draft or report.verdict != "accepted")
    return Offer(repository, _forge(repository, via), remote, commit, proposal)
