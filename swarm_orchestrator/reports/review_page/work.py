"""How the change was made: the task graph, the timeline and the cost. None of it quotes a prompt or a model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import reduce

from swarm_orchestrator.controller.state import State
from swarm_orchestrator.controller.transitions import apply
from swarm_orchestrator.reports.graph import status_of, waves_of
from swarm_orchestrator.reports.progress import OPINIONS
from swarm_orchestrator.reports.result import Spend
from swarm_orchestrator.reports.review_page.markup import Content, Html, pill, table, tag
from swarm_orchestrator.reports.summary import REQUIREMENT_WORDS, cost_text
from swarm_orchestrator.reports.words import counted
from swarm_verify import Event

NODE_WIDTH, NODE_HEIGHT, COLUMN, ROW, MAX_LABEL = 170, 46, 220, 60, 20
MAX_STEPS, OPEN_STEPS = 2000, 25


def tasks(events: Sequence[Event], base: str, requirements: Mapping[str, str]) -> Content:
    if not requirements and not any(event["type"] == "plan.fixed" and event["tasks"][1:] for event in events):
        return None
    state = reduce(apply, events, State(base))
    met = [(id, pill(REQUIREMENT_WORDS.get(status, (status,))[0])) for id, status in requirements.items()]
    return graph(state), table(["Requirement", "Its check"], met) if met else None


def graph(state: State) -> Html:
    waves, filled = waves_of(state), Counter[int]()
    corners, shapes = {}, []
    for id in state.tasks:
        corners[id] = waves[id] * COLUMN + 1, filled[waves[id]] * ROW + 1
        filled[waves[id]] += 1
    for id, task in state.tasks.items():
        for need in task.needs:
            (left, top), (x, y) = ((corners[each][0], corners[each][1] + NODE_HEIGHT // 2) for each in (need, id))
            start, bend = left + NODE_WIDTH, x - (COLUMN - NODE_WIDTH) // 2
            curve = f"M{start} {top}H{x - COLUMN + NODE_WIDTH}C{bend} {top} {bend} {y} {x} {y}"
            shapes.append(tag("path", d=f"{curve}m-6 -4l6 4l-6 4"))
    for id, task in state.tasks.items():
        status = status_of(task, state) + f", {counted(task.repairs, 'repair')}" * bool(task.repairs and task.outcome)
        parts = [
            tag("title", f"{id}: {status}" + f"; after {', '.join(task.needs)}" * bool(task.needs)),
            tag("rect", width=NODE_WIDTH, height=NODE_HEIGHT, rx=6),
            tag("text.id", _fitted(id), x=10, y=19),
            tag("text", _fitted(status), x=10, y=36),
        ]
        tone = "working" if task.is_active else task.outcome
        shapes.append(tag("g", parts, transform="translate({} {})".format(*corners[id]), data_is=tone))
    size = {"width": len(filled) * COLUMN, "height": max(filled.values(), default=0) * ROW}
    return tag("div.scroll", tag("svg", shapes, aria_label="Tasks, each to the right of those it needs", **size))


def _fitted(label: str) -> str:
    return label if len(label) <= MAX_LABEL else label[: MAX_LABEL - 1] + "…"


def _step(event: Event) -> Content:
    match event["type"]:
        case "tool.called":
            failed = [" ", pill(event["outcome"])] if event["outcome"] != "ok" else None
            return tag("span.tool", event["tool"]), tag("code", event["target"]), failed
        case "attempt.started":
            return tag("b", f"Attempt {event['attempt']}" + ", to add tests for gaps" * event["strengthening"])
        case "agent.exited":
            return f"The agent exited with code {event['code']}"
        case "plan.fixed" if len(event["tasks"]) > 1:
            return tag("b", f"A plan of {len(event['tasks'])} tasks")
        case "candidate.assessed":
            return "Judged: ", pill(event["verdict"]), tag("span.quiet", " ", ", ".join(event.get("kinds", ())))
        case "candidate.restored":
            return "Went back to an earlier attempt"
        case "repair.created":
            return tag("b", f"Repair {event['repair']}")
        case "task.landed":
            return "Landed as ", tag("code", event["commit"][:12])
        case "task.ended":
            return pill(event["status"])
        case "review.ended":
            return "; ".join(f"The {each['role']}: {OPINIONS[each['status']]}" for each in event["reviews"])
        case "step.reviewed":
            return f"The {event['role']}: {OPINIONS[event['status']]}"
        case "step.finished":
            return pill(event["status"])
        case "person.answered":
            return "A person answered" if event["by"] else "Nobody answered"
        case "run.resumed":
            return tag("b", "Resumed")
    return None


def _rows(events: Sequence[Event], has_tasks: bool) -> Iterator[list[Content]]:
    start = datetime.fromisoformat(events[0]["time"])
    for event in events:
        if step := _step(event):
            minutes, seconds = divmod((datetime.fromisoformat(event["time"]) - start).total_seconds(), 60)
            yield [tag("span.quiet", f"{minutes:.0f}:{seconds:04.1f}"), *[event.get("task")] * has_tasks, step]


def timeline(events: Sequence[Event]) -> Content:
    has_tasks = len({event["task"] for event in events if event["type"] == "attempt.started"}) > 1
    steps = list(_rows(events, has_tasks))
    if not steps:
        return None
    cut = f"; the last {MAX_STEPS:,} are here, and all are in journal.jsonl" * (len(steps) > MAX_STEPS)
    listed = table(["Time", *["Task"] * has_tasks, "Step"], steps[-MAX_STEPS:])
    heading = tag("summary", counted(len(steps), "step") + cut)
    folded = tag("details.timeline", heading, listed, open="" if len(steps) <= OPEN_STEPS else None)
    return tag("p", tag("b", "Cost: "), _cost(events)), folded


def _cost(events: Sequence[Event]) -> str:
    reported = [event for event in events if event["type"] == "agent.reported" and event["kind"] == "usage"]
    answers = [*(event for event in events if event["type"] == "model.answered"), *reported]
    asked = (event for event in events if event["type"] == "model.asked")
    models = ", ".join(dict.fromkeys(event["model"] for event in (*asked, *reported)))
    prices = [each["cost_micros"] for each in answers]
    is_known = None not in prices and (reported or not any(event["type"] == "agent.started" for event in events))
    tokens = (sum(each[side] for each in answers) for side in ("input_tokens", "output_tokens"))
    return cost_text(Spend(models or None, next(tokens), next(tokens), sum(prices) if is_known else None))
