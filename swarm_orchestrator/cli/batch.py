"""`swarm ci` with several patches."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swarm_orchestrator.cli.output import print_json
from swarm_orchestrator.cli.screen import Screen
from swarm_orchestrator.cli.terminal import watched
from swarm_orchestrator.operations.batch import NOT_JUDGED, Entry, exit_code, judge_batch
from swarm_orchestrator.reports.summary import STYLES


def judge_several(patches: Sequence[Path], jobs: int | None, as_json: bool, flags: dict[str, Any]) -> int:
    screen = Screen(sys.stderr if as_json else sys.stdout)
    with watched(flags, narrated=False) as request:
        entries = judge_batch(request, patches, jobs, lambda entry: screen.show(_lines(entry)))
    counts = Counter(entry.verdict for entry in entries)
    tally = {verdict: counts[verdict] for verdict in (*STYLES, NOT_JUDGED)}
    said = ", ".join(f"{count} {verdict}" for verdict, count in tally.items() if count)
    screen.show([("", ""), (f"{len(entries)} patch{'es' * (len(entries) > 1)}: {said}", "bold")])
    if as_json:
        document = {"schema": "swarm.batch/1", "exitCode": exit_code(entries), "tally": tally}
        print_json(document | {"patches": list(map(_document, entries))})
    return exit_code(entries)


def _lines(entry: Entry) -> list[tuple[str, str]]:
    result = entry.result or {"findings": [], "causes": [entry.reason], "bundle": ""}
    kinds = ", ".join(dict.fromkeys(finding["kind"] for finding in result["findings"]))
    notes = [*(cause.partition("\n")[0] for cause in result["causes"][:1]), result["bundle"]]
    headline = f"{entry.verdict:<12}  {entry.patch}" + f"  [{kinds}]" * bool(kinds)
    return [(headline, STYLES.get(entry.verdict, "dim")), *((f"    {note}", "dim") for note in notes if note)]


def _document(entry: Entry) -> dict[str, Any]:
    return {
        "patch": str(entry.patch),
        "verdict": entry.verdict,
        "exitCode": entry.exit_code,
        "reason": entry.reason,
        "result": entry.result,
    }
