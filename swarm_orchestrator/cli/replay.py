"""`swarm replay`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.cli.options import gate_options
from swarm_orchestrator.cli.output import print_json

if TYPE_CHECKING:
    from swarm_orchestrator.operations.replay import Replayed

MAX_COMMITS = 100_000
VERDICTS = ("accepted", "needs-review", "refused", "inconclusive", "not-judged")


@click.command()
@click.argument("count", type=click.IntRange(1, MAX_COMMITS), default=20, metavar="[N]")
@click.option("--workspace", type=Path, default=".", metavar="DIR", help="The repository. Default: here.")
@click.option("--head", default="HEAD", metavar="REF", help="The last commit to judge. Default: HEAD.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document; progress goes to stderr.")
@click.option("--isolation", type=click.Choice(["auto", "none"]), help="`none` runs code without a sandbox.")
@gate_options
def replay(count: int, head: str, as_json: bool, **flags: Any) -> int:
    """Judge each of the last N commits (20) against its parent. No model."""
    from swarm_orchestrator.cli.terminal import Screen, watched
    from swarm_orchestrator.operations import replay as history
    from swarm_orchestrator.reports.summary import STYLES

    screen, judged = Screen(sys.stderr if as_json else sys.stdout), []
    with watched({**flags, "bundle": None}, narrated=False) as request:
        for each in history.replay(request, history.first_parents(request, head, count)):
            judged.append(each)
            screen.show([(_line(each), STYLES.get(each.verdict, "dim"))])
            causes = each.result.assessment.causes if each.result else [each.reason or ""]
            screen.show((f"    {cause.splitlines()[0]}", "dim") for cause in causes[:1])
    counts = Counter(each.verdict for each in judged)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    screen.show([("", ""), (f"{len(judged)} commit{'s' * (len(judged) > 1)}: {tally}", "bold")])
    bundles = [each.result.bundle for each in judged if each.result]
    screen.show((f"Bundles are under {bundle.parent.parent}; --json names each.", "dim") for bundle in bundles[:1])
    if as_json:
        totals = {verdict: counts[verdict] for verdict in VERDICTS}
        print_json({"schema": "swarm.replay/1", "commits": list(map(_entry, judged)), "tally": totals})
    return 0 if any(counts[verdict] for verdict in VERDICTS[:3]) else SwarmError.exit_code


def _line(replayed: "Replayed") -> str:
    findings = replayed.result.assessment.findings if replayed.result else ()
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in findings))
    return f"{replayed.commit.id[:10]}  {replayed.verdict:<12}  {replayed.commit.subject[:72]}" + f"  [{kinds}]" * bool(
        kinds
    )


def _entry(replayed: "Replayed") -> dict[str, Any]:
    from swarm_orchestrator.reports.result import result_document

    return {
        "commit": replayed.commit.id,
        "subject": replayed.commit.subject,
        "verdict": replayed.verdict,
        "reason": replayed.reason,
        "result": result_document(replayed.result) if replayed.result else None,
    }
