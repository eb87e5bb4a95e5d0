"""GitHub, through `gh`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swarm_orchestrator.connectors.forge import Issue, Proposal, PullRequest, fields_from, last_address, read_json
from swarm_orchestrator.system.attended import run_attended

ISSUE_FIELDS = "--json=title,body,url,labels"
MAX_ISSUES = 1000


def _issue(found: Any) -> Issue:
    return Issue(
        found["title"], found["body"] or "", found["url"], tuple(each["name"] for each in found["labels"] or ())
    )


class GitHub:
    program = "gh"

    def _view(self, root: Path, noun: str, number: int, *names: str) -> list[str]:
        return fields_from(root, names, self.program, noun, "view", str(number), "--json", ",".join(names))

    def issue(self, root: Path, number: int) -> Issue:
        return read_json(root, _issue, self.program, "issue", "view", str(number), ISSUE_FIELDS)

    def open_issues(self, root: Path, labels: Sequence[str]) -> list[Issue]:
        """Oldest first."""
        flags = [ISSUE_FIELDS, f"--limit={MAX_ISSUES}", *(f"--label={each}" for each in labels)]
        return read_json(root, lambda found: list(map(_issue, found))[::-1], self.program, "issue", "list", *flags)

    def pull_request(self, root: Path, number: int) -> PullRequest:
        url, target = self._view(root, "pr", number, "url", "baseRefName")
        return PullRequest(url.rpartition("/pull/")[0], target, f"refs/pull/{number}/head")

    def propose(self, root: Path, proposal: Proposal) -> str:
        owner = f"{proposal.fork.partition('/')[0]}:" if proposal.fork else ""
        flags = [f"--head={owner}{proposal.branch}", f"--base={proposal.target}", f"--title={proposal.title}"]
        flags += ["--body-file=-", *["--draft"] * proposal.is_draft]
        return last_address(run_attended(self.program, "pr", "create", *flags, cwd=root, stdin=proposal.body.encode()))
