"""summary.md: what a workflow was asked, what each step did, and where each role's words are."""

import re
from urllib.parse import quote

from swarm_orchestrator.controller.notes import OUTPUTS, Notes
from swarm_orchestrator.reports.result import Result, headline, place
from swarm_orchestrator.reports.summary import cost_text

SUMMARY = "summary.md"
MAX_FINDINGS = 50


def _as_text(text: str) -> str:
    """In a fence that nothing inside can close, because the words are a model's or a stranger's."""
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence}text\n{text.strip()}\n{fence}"


def run_summary(result: Result, request: str, notes: Notes) -> str:
    assessment = result.assessment
    facts = [f"Run: {result.run}", f"Branch: {result.branch or 'none'}", f"Bundle: {result.bundle}"]
    facts += [f"Cost: {cost_text(result.spend)}"] * result.spend.had_workers
    parts = [f"# {headline(assessment).capitalize()}", _as_text("\n".join([f"Workflow: {result.workflow}", *facts]))]
    parts += ["## Request", _as_text(request)]
    findings = [f"{each.severity} {each.kind} {place(each)}: {each.message}" for each in assessment.findings]
    if listed := [*assessment.causes, *findings[:MAX_FINDINGS]]:
        parts += ["## Findings", _as_text("\n".join(listed))]
    if result.goal and result.goal.requirements:
        met = (f"{assessment.requirements[each.id]}: {each.text}" for each in result.goal.requirements)
        parts += ["## Requirements", _as_text("\n".join(met))]
    for task in result.goal.tasks if result.goal else ():
        parts.append(f"## `{task.id}`: {task.status}" + f" as {(task.commit or '')[:12]}" * bool(task.commit))
        parts += [_as_text(said)] if (said := notes.outputs.get(task.id) or task.summary) else []
        parts += _links([name for name in notes.outputs if re.match(rf"{re.escape(task.id)}(-repair-\d+)?\.", name)])
    if whole := _links([name for name in notes.outputs if name.startswith("goal.")]):
        parts += ["## Review of the whole change", *whole]
    return "\n\n".join(parts) + "\n"


def _links(names: list[str]) -> list[str]:
    return ["\n".join(f"- [`{name}`]({OUTPUTS}/{quote(name)}.md)" for name in names)] * bool(names)
