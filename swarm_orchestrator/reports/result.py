"""How a run ended, and the JSON document that says so."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_verify import EXIT_CODES, Assessment, Event, Finding, last_sitting, oracle_fields

FATES = ("killed", "survived", "timedOut", "undecided", "notRun")
ENDINGS = ("run.stopped", "candidate.restored")


@dataclass(frozen=True)
class Spend:
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_micros: int | None = 0
    has_agent: bool = False
    """A program did the work, and what it spent is not known."""

    @property
    def had_workers(self) -> bool:
        return self.has_agent or self.model is not None

    def document(self) -> dict[str, Any]:
        tokens = {"inputTokens": self.input_tokens, "outputTokens": self.output_tokens}
        return {"model": self.model, **tokens, "costMicros": self.cost_micros}


@dataclass(frozen=True)
class TaskReport:
    id: str
    title: str
    status: str
    """landed, blocked, refused, stopped, paused, not-started or replaced; for a step also done, skipped or rejected."""
    needs: tuple[str, ...]
    commit: str | None
    repairs: int
    summary: str | None
    """Its worker's words."""
    next: str | None
    work: str | None
    """The patch file of one that did not land."""


@dataclass(frozen=True)
class RequirementReport:
    id: str
    text: str
    author: str


@dataclass(frozen=True)
class GoalReport:
    tasks: tuple[TaskReport, ...]
    requirements: tuple[RequirementReport, ...]


@dataclass(frozen=True)
class Result:
    run: str
    assessment: Assessment
    answers: Mapping[str, str]
    bundle: Path
    base: str
    events: Sequence[Event]
    branch: str | None = None
    spend: Spend = Spend()
    last_words: str | None = None
    """The worker's summary, or why it stopped. It is model text, so the bundle does not hold it."""
    work: Path | None = None
    """The worker's last change as a patch that is never redacted, and so is kept outside the bundle."""
    goal: GoalReport | None = None
    is_unfinished: bool = False
    """`swarm resume` would take it further."""
    workflow: str | None = None
    notes: Path | None = None
    """A workflow's summary.md, beside each role's output."""
    pull_request: str | None = None
    unpublished: str | None = None
    """Why a workflow's pull request could not be opened."""

    @property
    def exit_code(self) -> int:
        cancelled = any(
            event["type"] in ENDINGS and event["cause"] == "cancelled" for event in last_sitting(self.events)
        )
        if self.unpublished:
            return SwarmError.exit_code
        return Cancelled.exit_code if cancelled else EXIT_CODES[self.assessment.verdict]


def measurements(events: Sequence[Event], assessment: Assessment) -> list[Event]:
    """The gates' records for the candidate that the verdict is about."""
    number = assessment.candidate["candidate"] if assessment.candidate else None
    return [event for event in events if event["type"] == "gate.measured" and event["candidate"] == number]


def headline(assessment: Assessment) -> str:
    gaps = sum(finding.severity == "gap" for finding in assessment.findings)
    return assessment.verdict + (f", {gaps} gap{'s' * (gaps > 1)}" if gaps else "")


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.path, finding.line) if part)


def result_document(result: Result) -> dict[str, Any]:
    assessment, goal = result.assessment, result.goal or GoalReport((), ())
    gates = measurements(result.events, assessment)
    return {
        "schema": "swarm.result/1",
        "run": result.run,
        "verdict": assessment.verdict,
        "answers": dict(result.answers),
        "regression": assessment.regression,
        **oracle_fields(assessment.oracle),
        "findings": [finding._asdict() for finding in assessment.findings],
        "causes": assessment.causes,
        "gates": [
            {**summary._asdict(), "summary": gate["summary"]}
            for summary, gate in zip(assessment.gates, gates, strict=True)
        ],
        "tests": {
            "turnedGreen": [id for gate in gates for id in gate.get("fixed", ())],
            "added": [{"id": id, "failsOnBase": red} for gate in gates for id, red in gate.get("added", {}).items()],
        },
        "mutants": {fate: sum(gate.get("mutants", {}).get(fate, 0) for gate in gates) for fate in FATES},
        "statementsLeftOut": sum(gate.get("mutants", {}).get("statementsLeftOut", 0) for gate in gates),
        "base": result.base,
        "tree": assessment.candidate["tree"] if assessment.candidate else None,
        "branch": result.branch,
        "bundle": str(result.bundle.absolute()),
        "work": str(result.work) if result.work else None,
        "summary": result.last_words,
        "tasks": [asdict(task) for task in goal.tasks],
        "requirements": [asdict(each) | {"status": assessment.requirements[each.id]} for each in goal.requirements],
        "workflow": result.workflow,
        "notes": str(result.notes) if result.notes else None,
        "pullRequest": result.pull_request,
        "resumable": result.is_unfinished,
        "usage": result.spend.document(),
    }
