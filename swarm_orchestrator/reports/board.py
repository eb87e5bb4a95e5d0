"""The board and the inbox, as JSON and as lines."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from swarm_orchestrator.board import asks
from swarm_orchestrator.board.asks import Ask
from swarm_orchestrator.board.events import Event
from swarm_orchestrator.board.search import Hit
from swarm_orchestrator.board.tasks import Task
from swarm_orchestrator.reports.tables import camel_cased

Line = tuple[str, str]
STYLES = {"claimed": "cyan", "review": "yellow", "blocked": "dim", "done": "green", "dropped": "dim"}
UNITS = (("d", 86_400), ("h", 3600), ("m", 60))
LABEL_WIDTH = 10
ASK_LINES = 30


def document(value: Any) -> Any:
    """Named tuples become objects, with keys in camel case as in Swarm's other JSON."""
    if hasattr(value, "_fields"):
        return camel_cased(dict(zip(value._fields, map(document, value), strict=True)))
    return [document(each) for each in value] if isinstance(value, list | tuple) else value


def ago(moment: float) -> str:
    seconds = time.time() - moment
    return next((f"{seconds // size:.0f}{unit} ago" for unit, size in UNITS if seconds >= size), "just now")


def task_row(task: Task, with_repository: bool = False) -> Line:
    place = f"{Path(task.repository).name}: " * with_repository
    remarks = [
        task.holder or (task.assignee and f"for {task.assignee}"),
        task.is_orphan and "orphaned, with unsaved work",
        task.status == "blocked" and f"needs {', '.join(map(str, task.needs))}",
        task.status in ("done", "review") and ("by override" if task.override else task.verdict),
    ]
    said = ", ".join(each for each in remarks if isinstance(each, str))
    text = f"{task.id:>4}  {task.status:<7}  P{task.priority}  {task.type:<7}  {place}{task.title}"
    return text + f"  ({said})" * bool(said), "red" if task.is_orphan else STYLES.get(task.status, "")


def task_lines(task: Task, handoff: Ask | None, needs: Sequence[Task] = ()) -> Iterator[Line]:
    yield task_row(task)[0].lstrip(), "bold"
    yield from _indented(task.body)
    facts = [
        *(("needs", f"{each.id} {each.title} ({each.status})") for each in needs),
        ("files", ", ".join(task.files)),
        ("oracle", task.oracle),
        ("worktree", task.worktree if task.worktree and Path(task.worktree).exists() else None),
        ("branch", task.branch),
        ("run", task.run),
        ("override", task.override),
        ("handoff", handoff and f"from {handoff.sender}, {ago(handoff.opened)}"),
    ]
    yield from ((f"{label:<{LABEL_WIDTH}}{text}", "") for label, text in facts if text)
    yield from _indented(handoff.text if handoff else "")


def history_line(event: Event) -> Line:
    data = event.data
    what = data["kind"] if event.kind == "ask.opened" else event.kind.removeprefix("task.").replace(".", " ")
    details = [
        ", ".join(data.get("changed", ())),
        data.get("verdict"),
        data.get("override") and f"by override: {data['override']}",
        "assignee" in data and f"to {data['assignee'] or 'nobody'}",
        data.get("text") or data.get("answer"),
    ]
    said = " ".join(" ".join(each for each in details if isinstance(each, str)).split())[:100]
    return (
        f"  {time.strftime('%Y-%m-%d %H:%M', time.localtime(event.at))}  {event.actor}  {what} {said}".rstrip(),
        "dim",
    )


def next_step(task: Task) -> str:
    """After the gates have run."""
    if task.status == "review":
        choices = f'`swarm task done {task.id} --override "WHY"` or `swarm task reopen {task.id}`'
        return f"Task {task.id} waits for a person, who reads `swarm review {task.run}` and then runs {choices}."
    if task.status == "done":
        return f"Task {task.id} is done. " + (f"Its work is on {task.branch}." if task.tip else "Commit its work.")
    return f"Task {task.id} is not done. Put the above right and try again, or hand it off."


def ask_lines(ask: Ask, whole: bool = False) -> Iterator[Line]:
    about = [ask.repository and Path(ask.repository).name, ask.task and f"task {ask.task}", ago(ask.opened)]
    where = ", ".join(each for each in about if isinstance(each, str))
    style = "yellow" if ask.state == "open" and ask.kind not in asks.NOTICES else "bold"
    yield f"{ask.id}  {ask.kind} from {ask.sender} to {ask.recipient or 'the next holder'} ({where})", style
    lines = list(_indented(ask.text))
    yield from lines if whole else lines[:ASK_LINES]
    if len(lines) > ASK_LINES and not whole:
        yield f"    ... and {len(lines) - ASK_LINES} more lines: swarm inbox {ask.id}", "yellow"
    if ask.state == "answered":
        yield from _indented(f"{ask.answered_by} answered: {ask.answer}" + f" ({ask.note})" * bool(ask.note))
    elif ask.state == "withdrawn":
        yield "    withdrawn", "dim"
    elif ask.kind not in asks.NOTICES:
        yield f"    swarm answer {ask.id} " + ("|".join(ask.choices) or '"..."'), "dim"


def hit_lines(hit: Hit) -> Iterator[Line]:
    about = [hit.task and f"task {hit.task}", hit.run and f"run {hit.run}", not hit.run and hit.actor, ago(hit.at)]
    yield f"{hit.kind}  " + ", ".join(each for each in about if isinstance(each, str)), "bold"
    yield f"    {' '.join(hit.excerpt.split())}", ""


def _indented(text: str) -> Iterator[Line]:
    return ((f"    {line}".rstrip(), "") for line in text.splitlines())
