"""The end of a run as lines for a terminal, each with its style."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from swarm_orchestrator.base.money import fine_dollars
from swarm_orchestrator.controller.plan import Plan
from swarm_orchestrator.reports.result import GoalReport, Result, Spend, headline, measurements, place

STYLES = {"accepted": "green", "refused": "red", "needs-review": "yellow", "inconclusive": "magenta"}
SEVERITY_STYLES = {"refuse": "red", "review": "yellow", "gap": ""}
SHOWN_OF_A_KIND, DETAILED_OF_A_KIND = 6, 2
DETAIL_LINES = 14
LABEL_WIDTH = 9
MAX_TASKS_OF_A_STATUS = 30
REQUIREMENT_WORDS = {"accepted": ("met", "green"), "rejected": ("unmet", "red")}
FINISHED = ("landed", "done", "skipped")

Line = tuple[str, str]


def verdict_lines(result: Result) -> Iterator[Line]:
    assessment = result.assessment
    yield "", ""
    yield (
        headline(assessment).upper().replace("GAPS", "gaps").replace("GAP", "gap"),
        f"bold {STYLES[assessment.verdict]}",
    )
    if assessment.candidate and not assessment.candidate["paths"] and not result.spend.had_workers:
        yield "  Nothing differs from the base, so no change was judged. For commits, pass --base REF.", "yellow"
    for cause in assessment.causes:
        yield from ((f"  {line}", "") for line in cause.splitlines())
    if result.last_words and result.last_words not in assessment.causes:
        yield from ((f"  worker: {line}", "dim") for line in result.last_words.splitlines()[:DETAIL_LINES])
    yield from _goal(result.goal, assessment.requirements) if result.goal else ()
    yield from _findings(result)
    if assessment.gates:
        yield "", ""
    names = max([13, *(len(gate.name) for gate in assessment.gates)])
    statuses = max([7, *(len(gate.status) for gate in assessment.gates)])
    for gate, measured in zip(assessment.gates, measurements(result.events, assessment), strict=True):
        about = measured["summary"] if gate.status != "could-not-run" else "see above"
        yield f"  {gate.name:<{names}} {gate.status:<{statuses}} bond {gate.bond:<11} {about}", ""


def summary_lines(result: Result) -> Iterator[Line]:
    yield from verdict_lines(result)
    yield "", ""
    answers = [f"{name} {value}" for name, value in result.answers.items()]
    for start in range(0, len(answers), 3):
        yield "  " + "".join(answer.ljust(27) for answer in answers[start : start + 3]).rstrip(), "dim"
    yield "", ""
    yield from ((f"{label:<{LABEL_WIDTH}}{text}", "") for label, text in _footer(result))


def _goal(goal: GoalReport, statuses: Mapping[str, str]) -> Iterator[Line]:
    yield "", ""
    width, shown = max(map(len, [*(task.id for task in goal.tasks), *statuses])), Counter[str]()
    for task in goal.tasks:
        shown[task.status] += 1
        if shown[task.status] > MAX_TASKS_OF_A_STATUS:
            continue
        facts = [task.commit[:12]] if task.commit else []
        facts += [f"after {task.repairs} repair(s)"] * bool(task.repairs)
        style = "green" if task.commit or task.status == "done" else "red" if task.next else "dim"
        yield f"  {task.status:<12}{task.id:<{width}}  {task.title}" + f" ({', '.join(facts)})" * bool(facts), style
        if task.summary and task.status not in FINISHED:
            yield from ((f"      worker: {line}", "") for line in task.summary.splitlines()[:DETAIL_LINES])
        if task.work:
            yield f"      its work: {task.work}", "dim"
    for status, count in shown.items():
        if count > MAX_TASKS_OF_A_STATUS:
            yield f"  and {count - MAX_TASKS_OF_A_STATUS} more {status}", "dim"
    yield from [("", "")] * bool(goal.requirements)
    for each in goal.requirements:
        word, style = REQUIREMENT_WORDS.get(statuses[each.id], (statuses[each.id], "yellow"))
        yield f"  {word:<12}{each.id:<{width}}  {' '.join(each.text.split())} (check by a {each.author})", style


def plan_lines(plan: Plan, file: Path, spend: Spend) -> Iterator[Line]:
    yield "", ""
    for task in plan.tasks:
        after = f" (after {', '.join(task.needs)})" * bool(task.needs)
        yield f"  task {task.id}: {task.title or task.prompt.strip().splitlines()[0]}{after}", ""
    yield from ((f"  requirement {each.id}: {' '.join(each.text.split())}", "") for each in plan.requirements)
    yield "", ""
    rows = [
        ("plan", str(file)),
        ("cost", cost_text(spend)),
        ("next", f"swarm parallel --plan {shlex.quote(str(file))}"),
    ]
    yield from ((f"{label:<{LABEL_WIDTH}}{text}", "") for label, text in rows)


def _findings(result: Result) -> Iterator[Line]:
    shown: Counter[str] = Counter()
    for finding in result.assessment.findings:
        shown[finding.kind] += 1
        if shown[finding.kind] > SHOWN_OF_A_KIND:
            continue
        yield "", ""
        yield (
            f"  {finding.severity}  {finding.kind}  {place(finding)}".rstrip(),
            f"bold {SEVERITY_STYLES[finding.severity]}",
        )
        yield f"    {finding.message}", ""
        if finding.detail and shown[finding.kind] <= DETAILED_OF_A_KIND:
            lines = finding.detail.splitlines()[-(DETAIL_LINES if finding.severity != "gap" else 3) :]
            yield from ((f"      {line}", "dim") for line in lines)
    for kind, count in shown.items():
        if count > SHOWN_OF_A_KIND:
            yield f"  and {count - SHOWN_OF_A_KIND} more of kind {kind}, listed in review.html", "dim"


def cost_text(spend: Spend) -> str:
    if spend.model is None:
        return "unknown: the agent pays for its own calls"
    price = "price unknown" if spend.cost_micros is None else fine_dollars(spend.cost_micros)
    return f"{price} ({spend.input_tokens:,} tokens in, {spend.output_tokens:,} out, {spend.model})"


def _footer(result: Result) -> Iterator[tuple[str, str]]:
    is_a_workers = any(event["type"] == "planning.started" for event in result.events)
    if result.branch:
        is_partial = result.goal is not None and any(
            task.status not in (*FINISHED, "replaced") for task in result.goal.tasks
        )
        yield "branch", result.branch + " (only the tasks that landed)" * is_partial
    elif result.spend.had_workers and is_a_workers:
        kept = f"; to take the last attempt anyway: git apply {shlex.quote(str(result.work))}" if result.work else ""
        yield "branch", f"none{kept}"
    if result.pull_request or result.unpublished:
        yield "request", result.pull_request or f"not opened. {result.unpublished}"
    yield "bundle", str(result.bundle)
    if result.notes:
        yield "notes", str(result.notes)
    if result.spend.had_workers:
        yield "cost", cost_text(result.spend)
    steps = [f"swarm resume {result.run}"] * result.is_unfinished
    steps += [f"git diff {result.base[:12]} {result.branch}"] * bool(result.branch)
    yield from (("" if index else "next", step) for index, step in enumerate([*steps, f"swarm review {result.run}"]))
