"""The arms of a trial side by side, and which of them wins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from swarm_orchestrator.base.errors import Cancelled
from swarm_orchestrator.base.money import fine_dollars
from swarm_orchestrator.reports.result import Result, result_document
from swarm_orchestrator.reports.summary import STYLES
from swarm_verify import EXIT_CODES

BEST_FIRST = ("accepted", "needs-review", "inconclusive", "refused")
MAX_NAME = 40


@dataclass(frozen=True)
class Arm:
    name: str
    seconds: float
    result: Result | None = None
    lines: tuple[int, int] | None = None
    """Added and removed, if it has a branch."""
    error: str | None = None

    @property
    def verdict(self) -> str:
        return self.result.assessment.verdict if self.result else "inconclusive"

    @property
    def gaps(self) -> int:
        return sum(each.severity == "gap" for each in self.result.assessment.findings) if self.result else 0

    @property
    def cost_micros(self) -> int | None:
        return self.result.spend.cost_micros if self.result else None


def winner_of(arms: Sequence[Arm]) -> Arm | None:
    """Among the accepted: the fewest gaps, then the lowest cost if all are known, the smallest diff, the least time."""
    accepted = [arm for arm in arms if arm.verdict == "accepted"]
    fewest = [arm for arm in accepted if arm.gaps == min(each.gaps for each in accepted)]
    is_priced = all(arm.cost_micros is not None for arm in fewest)
    return min(
        fewest, key=lambda arm: (arm.cost_micros if is_priced else 0, sum(arm.lines or ()), arm.seconds), default=None
    )


def exit_code_of(arms: Sequence[Arm]) -> int:
    if any(arm.result and arm.result.exit_code == Cancelled.exit_code for arm in arms):
        return Cancelled.exit_code
    return EXIT_CODES[min((arm.verdict for arm in arms), key=BEST_FIRST.index)]


def trial_document(arms: Sequence[Arm]) -> dict[str, Any]:
    winner = winner_of(arms)
    rows = [
        {"arm": arm.name, "verdict": arm.verdict, "gaps": arm.gaps, "costMicros": arm.cost_micros}
        | {"seconds": round(arm.seconds, 2), "wins": arm is winner, "error": arm.error}
        | dict(zip(("added", "removed"), arm.lines or (None, None), strict=True))
        | {"result": result_document(arm.result) if arm.result else None}
        for arm in arms
    ]
    return {"schema": "swarm.trial/1", "winner": winner.name if winner else None, "arms": rows}


def trial_lines(arms: Sequence[Arm]) -> Iterator[tuple[str, str]]:
    rows = [
        ("", "arm", "verdict", "gaps", "cost", "time", "diff", "branch"),
        *(_row(*each) for each in enumerate(arms, 1)),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield "", ""
    for row, style in zip(rows, ["dim", *(STYLES[arm.verdict] for arm in arms)], strict=True):
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), style
    yield "", ""
    for number, arm in enumerate(arms, 1):
        yield (
            f"{number}: {f'swarm review {arm.result.run}' if arm.result else arm.error}",
            "dim" if arm.result else "red",
        )
    winner = winner_of(arms)
    if winner and winner.result:
        yield f"Winner: {winner.name}. Take it with: swarm apply {winner.result.run}", "bold green"
    else:
        yield "No arm was accepted, so none wins.", "bold"


def _row(number: int, arm: Arm) -> tuple[str, ...]:
    cost = "unknown" if arm.cost_micros is None else fine_dollars(arm.cost_micros)
    diff, gaps = ("+{} -{}".format(*arm.lines), str(arm.gaps)) if arm.lines else ("-", "-")
    branch = arm.result.branch if arm.result else None
    return (
        str(number),
        " ".join(arm.name.split())[:MAX_NAME],
        arm.verdict,
        gaps,
        cost,
        f"{arm.seconds:.1f} s",
        diff,
        branch or "-",
    )
