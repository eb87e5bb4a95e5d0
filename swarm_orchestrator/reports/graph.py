"""A goal's tasks as lines for a terminal, wave by wave, each with where it stands."""

import graphlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from swarm_orchestrator.controller.state import GOAL, State, TaskState

MARKS = {"landed": ("+", "green"), "ended": ("x", "red"), "waiting": (".", "dim")}
ACTIVE = (">", "cyan")
DOING = {
    "called": "starting",
    "returned": "waiting for the gates",
    "judging": "at the gates",
    "judged": "judged",
    "reviewing": "in review",
}
MAX_NEEDS = 4


def status_of(task: TaskState, state: State) -> str:
    if task.outcome:
        return task.outcome
    if task.phase == "waiting":
        waits_for = [need for need in task.needs if state.tasks[need].phase != "landed"]
        more = f" and {len(waits_for) - MAX_NEEDS} more" * (len(waits_for) > MAX_NEEDS)
        return f"needs {', '.join(waits_for[:MAX_NEEDS])}{more}" if waits_for else "ready"
    if task.manner.kind == "human":
        return "waiting for you"
    working = "answering a review" if task.is_answering else "adding tests" if task.fallback else "working"
    doing = "paused" if task.stopped_by else DOING.get(task.phase, working)
    rounds = [f"repair {task.repairs}"] * bool(task.repairs) + [f"attempt {task.attempt}"] * (task.attempt > 1)
    return ", ".join([doing, *rounds])


def waves_of(state: State) -> dict[str, int]:
    return waves_by({id: task.needs for id, task in state.tasks.items()})


def waves_by(needs: Mapping[str, Sequence[str]]) -> dict[str, int]:
    waves: dict[str, int] = {}
    for id in graphlib.TopologicalSorter(needs).static_order():
        waves[id] = max((waves[need] + 1 for need in needs[id]), default=0)
    return waves


def graph_lines(state: State, most: int) -> Iterator[tuple[str, str]]:
    """With more than `most` tasks, those that are moving or stuck come first and the rest are counted."""
    waves = waves_of(state)
    tasks = sorted(state.tasks.values(), key=lambda task: waves[task.id])
    order = {"ended": 1, "waiting": 2, "landed": 3}
    shown = {task.id for task in sorted(tasks, key=lambda task: order.get(task.phase, 0))[:most]}
    labels = {task.id: "  " * min(waves[task.id], 6) + task.id for task in tasks if task.id in shown}
    width = max(map(len, labels.values()), default=0)
    for task in (each for each in tasks if each.id in shown):
        mark, style = MARKS.get(task.phase, ACTIVE)
        yield f"  {mark} {labels[task.id]:<{width}}  {status_of(task, state)}", style
    if rest := Counter(task.outcome or "to do" for task in tasks if task.id not in shown):
        yield "    and " + ", ".join(f"{count} {what}" for what, count in rest.items()), "dim"
    if state.lane == GOAL:
        yield f"  {ACTIVE[0]} the whole change is being judged", ACTIVE[1]


def wave_lines(state: State) -> Iterator[tuple[str, str]]:
    """What is still to do. Those on one line can run together."""
    left = {id: task for id, task in state.tasks.items() if task.phase == "waiting"}
    waves = waves_by({id: [need for need in task.needs if need in left] for id, task in left.items()})
    for wave in sorted(set(waves.values())):
        yield f"  wave {wave + 1}: {', '.join(id for id in left if waves[id] == wave)}", "dim"
