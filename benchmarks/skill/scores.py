"""Each attempt, kept as soon as it is made because it was paid for, and the tables of them."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.skill.problems import Attempt
from benchmarks.skill.swe_bench import write_predictions
from benchmarks.tables import share, table
from swarm_orchestrator.base.ledger import Ledger
from swarm_orchestrator.base.money import MICROS_PER_DOLLAR

UNGRADED = "not graded"


@dataclass(frozen=True)
class Score:
    contestant: str
    problem: str
    attempt: Attempt
    is_solved: bool | None


def file_name(contestant: str) -> str:
    return re.sub(r"[^\w.]+", "-", contestant)[:120]


class Scores:
    def __init__(self, directory: Path) -> None:
        self._directory, self._ledger = directory, Ledger(directory / "attempts.jsonl")

    def of(self, contestant: str) -> dict[str, Score]:
        rows = (row for row in self._ledger.entries if row["contestant"] == contestant)
        scores = (Score(contestant, row["problem"], Attempt(**row["attempt"]), row["is_solved"]) for row in rows)
        return {each.problem: each for each in scores}

    def add(self, score: Score) -> None:
        self._ledger.add(**asdict(score))
        name, scores = file_name(score.contestant), self.of(score.contestant)
        patches = [(id, each.attempt.patch) for id, each in scores.items()]
        write_predictions(self._directory / f"predictions-{name}.jsonl", name, patches)

    def report(self, contestants: Sequence[str], problems: Sequence[str]) -> str:
        """Only the problems that every contestant attempted, so that the rows compare."""
        made = {name: self.of(name) for name in contestants}
        shared = [id for id in problems if all(id in scores for scores in made.values())]
        if not shared:
            return "Nothing was measured."
        details = [(id, *(_cell(scores[id]) for scores in made.values())) for id in shared]
        totals = [(name, *_totals([scores[id] for id in shared])) for name, scores in made.items()]
        heading = ["Worker", "Solved", "Accepted", "Wrongly accepted", "Tokens", "Cost", "Seconds"]
        return "\n\n".join([table(["Problem", *made], details), table(heading, totals)])


def _cell(score: Score) -> str:
    words = {True: "solved", False: "not solved", None: UNGRADED}
    return f"{words[score.is_solved]} ({score.attempt.outcome})"


def _totals(scores: Sequence[Score]) -> list[str]:
    attempts, claimed = [each.attempt for each in scores], [each for each in scores if each.attempt.is_claimed]
    is_graded, costs = all(each.is_solved is not None for each in scores), [each.cost_micros for each in attempts]
    return [
        share(sum(bool(each.is_solved) for each in scores), len(scores)) if is_graded else UNGRADED,
        str(len(claimed)),
        str(sum(not each.is_solved for each in claimed)) if is_graded else UNGRADED,
        f"{sum(each.tokens for each in attempts):,}",
        "unknown" if None in costs else f"${sum(filter(None, costs)) / MICROS_PER_DOLLAR:.2f}",
        f"{sum(each.seconds for each in attempts):.0f}",
    ]
