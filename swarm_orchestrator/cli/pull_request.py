"""`swarm pr`."""

import sys
from pathlib import Path

import click

from swarm_orchestrator.cli.options import json_option, workspace_option
from swarm_orchestrator.cli.output import print_json


@click.command()
@click.argument("name", required=False, metavar="[RUN]")
@click.option("--base", "target", metavar="BRANCH", help="The branch to merge into. Default: the remote's default.")
@click.option("--remote", metavar="NAME", help="Where to push. Default: remote.pushDefault, or origin.")
@click.option("--via", type=click.Choice(["gh", "gl"]), help="GitHub or GitLab. Default: by the remote's host.")
@click.option("--draft", is_flag=True, help="Open it as a draft, as a needs-review result always is.")
@click.option("--dry-run", is_flag=True, help="Show what would be opened, and push nothing.")
@workspace_option
@json_option
def pr(
    name: str | None,
    target: str | None,
    remote: str | None,
    via: str | None,
    draft: bool,
    dry_run: bool,
    workspace: Path,
    as_json: bool,
) -> None:
    """Push a run's branch, and open a pull request.

    By default, that of the latest task or goal here. It uses your own gh or glab.
    """
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.operations.pull_requests import offer
    from swarm_orchestrator.operations.run_directory import RESUMABLE_MODES
    from swarm_orchestrator.operations.runs import chosen

    ready = offer(chosen(name, workspace, RESUMABLE_MODES), remote, target, via, draft)
    proposal, url = ready.proposal, None if dry_run else ready.publish()
    if as_json:
        facts = {"url": url, "remote": ready.remote, "branch": proposal.branch, "base": proposal.target}
        words = {"draft": proposal.is_draft, "title": proposal.title, "body": proposal.body}
        print_json({"schema": "swarm.pr/1", **facts, **words})
        return
    kind = "draft" if proposal.is_draft else "pull request"
    intent = f"Would push {proposal.branch} to {ready.remote}, and open this {kind} against {proposal.target}:"
    lines = [url] if url else [intent, "", proposal.title, "", *proposal.body.splitlines()]
    Screen(sys.stdout).show((line, "") for line in lines)
