"""Commands that work on a finished bundle."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarm_orchestrator.cli.options import json_option, workspace_option
from swarm_orchestrator.cli.output import print_json

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

bundle_argument = click.argument("name", required=False, type=click.Path(), metavar="[BUNDLE|RUN]")
signer_option = click.option(
    "--signer", "signers", multiple=True, type=click.Path(), metavar="X", help="Who may have signed. Default: your key."
)


class _Verify(click.Command):
    """`entry` hands `verify` to the verifier's own parser. This stands in for it in the help and in completion."""

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        import re

        from click.shell_completion import CompletionItem

        from swarm_verify import argument_parser

        flags = re.findall(r"--[a-z-]+", argument_parser("").format_usage())
        return [CompletionItem(flag) for flag in flags if flag.startswith(incomplete)]


@click.command(cls=_Verify, add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, type=click.Path())
def verify(words: tuple[str, ...]) -> int:
    """Check a bundle, who signed it, and its verdict."""
    from swarm_orchestrator.cli.verify import main

    return main(list(words))


def _say(*lines: str) -> None:
    from swarm_orchestrator.cli.screen import Screen

    Screen(sys.stdout).show((line, "") for line in lines)


@click.command()
@bundle_argument
@signer_option
@workspace_option
@click.option("--no-open", is_flag=True, help="Only print where the page is.")
def review(name: str | None, signers: tuple[str, ...], workspace: Path, no_open: bool) -> int:
    """Verify a bundle, then open its review page.

    By default, that of the latest run here. The exit code is the one that `swarm verify` would give.
    """
    import swarm_verify
    from swarm_orchestrator.cli.browser import open_in_browser
    from swarm_orchestrator.operations.review import find_bundle, page_to_open, verified

    bundle = find_bundle(name, workspace)
    report = verified(bundle, signers)
    page = page_to_open(bundle, report)
    _say(*swarm_verify.report_lines(report)[:3], f"page            {page}")
    if report.verdict == "needs-review":
        pins = [word for signer in signers for word in ("--signer", signer)]
        _say(f"next            {shlex.join(['swarm', 'approve', str(bundle), *pins])} [--reject]")
    if not no_open:
        open_in_browser(page.as_uri())
    return report.exit_code


@click.command()
@click.argument("name", type=click.Path(), metavar="BUNDLE|RUN")
@click.option("--reject", is_flag=True, help="Reject the result instead.")
@click.option("--key", type=click.Path(), metavar="FILE", help="Your SSH key, or its public half if an agent holds it.")
@click.option("--note", default="", metavar="TEXT", help="Why. It is signed too.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Where to write it. Default: BUNDLE.approval.")
@signer_option
@json_option
def approve(
    name: str, reject: bool, key: str | None, note: str, output: Path | None, signers: tuple[str, ...], as_json: bool
) -> None:
    """Approve or reject a needs-review result, with your SSH key.

    The key is the one that signs your commits, else the first in ~/.ssh, else the first in ssh-agent.
    """
    import swarm_verify
    from swarm_orchestrator.operations.approve import decide
    from swarm_orchestrator.operations.review import find_bundle, verified
    from swarm_orchestrator.reports.result import place

    bundle = find_bundle(name, Path())
    report = verified(bundle, signers)
    file = output or swarm_verify.approval_beside(bundle)
    approval = decide(report, "rejected" if reject else "approved", note, key, file)
    if as_json:
        facts = {"decision": approval.status, "approver": approval.approver, "statement": report.digest}
        print_json({"schema": "swarm.decision/1", **facts, "file": approval.file})
        return
    points = [each for each in (report.assessment.findings if report.assessment else ()) if each.severity == "review"]
    check = [
        "swarm",
        "verify",
        str(bundle),
        *["--approval", str(file)] * bool(output),
        "--approver",
        str(approval.approver),
    ]
    pins = signers or ["KEY"] * (report.signer != "trusted")
    _say(
        *(f"{approval.status:<9}{each.kind} {place(each)}" for each in points),
        f"by       {approval.approver}",
        f"file     {file}",
        *[f"warning  nobody has vouched for {report.fingerprint}, which signed the run"] * (report.signer != "trusted"),
        f"next     {shlex.join(check + [word for pin in pins for word in ('--signer', pin)])}",
    )
