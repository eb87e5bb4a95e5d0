"""GitLab, through `glab`."""

from pathlib import Path

from swarm_orchestrator.connectors.forge import Issue, Proposal, PullRequest, fields_from, last_address
from swarm_orchestrator.system.attended import run_attended

# The description is one argument, which Linux limits to 128 KiB.
MAX_BODY_BYTES = 120_000


class GitLab:
    program = "glab"

    def _view(self, root: Path, noun: str, number: int, *names: str) -> list[str]:
        return fields_from(root, names, self.program, noun, "view", str(number), "--output", "json")

    def issue(self, root: Path, number: int) -> Issue:
        title, body, url = self._view(root, "issue", number, "title", "description", "web_url")
        return Issue(title, body, url)

    def pull_request(self, root: Path, number: int) -> PullRequest:
        url, target = self._view(root, "mr", number, "web_url", "target_branch")
        return PullRequest(url.rpartition("/-/")[0], target, f"refs/merge-requests/{number}/head")

    def propose(self, root: Path, proposal: Proposal) -> str:
        body = proposal.body.encode()[:MAX_BODY_BYTES].decode(errors="ignore")
        flags = [f"--source-branch={proposal.branch}", f"--target-branch={proposal.target}", "--yes"]
        flags += [f"--title={proposal.title}", f"--description={body}", *["--draft"] * proposal.is_draft]
        flags += [f"--head={proposal.fork}"] * bool(proposal.fork)
        return last_address(run_attended(self.program, "mr", "create", *flags, cwd=root))
