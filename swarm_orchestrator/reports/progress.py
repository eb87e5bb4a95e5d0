"""Journal events as lines of progress."""

from collections.abc import Iterator

from swarm_orchestrator.controller.decisions import NOT_A_TEST, NOT_REPRODUCED, NOT_RUN, REPRODUCED
from swarm_orchestrator.controller.history import assessment_of
from swarm_orchestrator.controller.state import GOAL, State
from swarm_orchestrator.controller.transitions import apply
from swarm_orchestrator.reports.graph import graph_lines, wave_lines
from swarm_verify import Event, assess

MAX_REASONS = 4
MAX_GRAPH_LINES = 16
OPINIONS = {"done": "no objection", "blocked": "objects", "unanswered": "no answer"}
NEW_TESTS = {
    REPRODUCED: ("  the new test fails, as it should", "green"),
    NOT_A_TEST: ("  its change is not a test alone", "red"),
    NOT_RUN: ("  the suite ran none of its tests", "red"),
    NOT_REPRODUCED: ("  no new test fails", "red"),
}

Line = tuple[str, str]


class Narrator:
    def __init__(self) -> None:
        self._events: list[Event] = []
        self._state, self._is_goal = State(""), False
        self.activity = "Preparing a private clone"

    def graph(self) -> list[Line]:
        return list(graph_lines(self._state, MAX_GRAPH_LINES)) if self._is_goal else []

    def lines(self, event: Event) -> list[Line]:
        """Each line with its style."""
        self._events.append(event)
        self._state = apply(self._state, event)
        self._is_goal |= event["type"] == "run.started" and event["mode"] == "goal"
        parts = self._of_the_run, self._of_the_plan, self._of_a_step, self._of_a_task
        lines = [line for part in parts for line in part(event)]
        name = f"[{event['task']}] " if self._is_goal and event.get("task") else ""
        return [] if event.get("replayed") else [(name + text.removeprefix("  " * bool(name)), s) for text, s in lines]

    def _is_reading(self, id: str) -> bool:
        task = self._state.tasks.get(id)
        return task is None or not task.changes_files or task.phase == "reviewing"

    def _of_the_run(self, event: Event) -> Iterator[Line]:
        match event["type"]:
            case "run.resumed":
                yield f"resuming {self._events[1]['run']}", "bold"
            case "sandbox.tested":
                trust = assess([event]).answers["executionTrust"]
                leaks = [name for name, held in event["probes"].items() if not held] + ["network"] * event["network"]
                whose = f" of {event['agent']}" if "agent" in event else ""
                whose += f" on {event['machine']}" if "machine" in event else ""
                yield f"sandbox{whose}: {event['backend']}, {trust}" + f" ({', '.join(leaks)})" * bool(leaks), "dim"
            case "workspace.dirty" if event["included"]:
                yield f"Starting from your {event['files']} uncommitted file(s), which stay as they are.", "yellow"
            case "workspace.dirty":
                advice = "The run leaves them alone and does not see them; --include-dirty starts from them."
                yield f"You have {event['files']} uncommitted file(s). {advice}", "yellow"
            case "oracle.fixed" if event["gate"] == "oracle":
                self.activity = "Running the oracle"
                yield f"oracle: fixed, with {len(event['oracle']['files'])} file(s) of its own", "dim"
            case "budget.warned":
                yield "  Spending has passed a budget's warning level. `swarm budget` has the figures.", "yellow"
            case "model.retried":
                yield f"  {event['reason']} Retrying in {event['wait_ms'] / 1000:.0f} s.", "yellow"

    def _of_the_plan(self, event: Event) -> Iterator[Line]:
        match event["type"]:
            case "planning.started" if event["revision"]:
                yield "asking the planner to revise what is left", "bold"
            case "plan.rejected":
                yield f"  plan sent back: {event['reason']}", "yellow"
            case "plan.fixed" if self._is_goal:
                checks = f"{len(event['requirements'])} check(s) shown to fail on the base"
                is_a_workflow = any("manner" in task for task in event["tasks"])
                size = f"{len(event['tasks'])} {'step' if is_a_workflow else 'task'}(s)"
                yield f"plan: {size}" + f", {checks}" * (bool(event["requirements"]) or not is_a_workflow), "bold"
                yield from wave_lines(self._state) if is_a_workflow else self.graph()
            case "task.added" if event.get("cause") == "objection":
                yield "  a reviewer objects to the whole change, so this task is to settle that", "yellow"
            case "task.added":
                yield "  the whole goal fell short, so this task is to put it right", "yellow"
            case "repair.created":
                what = "conflicts with" if event["cause"] == "conflict" else "fails together with"
                yield f"  {what} {', '.join(event['against'][-MAX_REASONS:])}; repair {event['repair']}", "yellow"
            case "task.landed" if self._is_goal:
                yield f"  landed as {event['commit'][:12]}", "green"
            case "task.ended" if self._is_goal:
                yield f"  {event['status']}: {event['message']}", "red"

    def _of_a_step(self, event: Event) -> Iterator[Line]:
        match event["type"]:
            case "step.finished":
                yield f"  {event['status']}", "green" if event["status"] == "done" else "dim"
            case "step.reviewed":
                yield f"  {event['role']}, round {event['round']}: {OPINIONS[event['status']]}", ""
            case "review.ended":
                for each in event["reviews"]:
                    yield f"  {each['role']}: {OPINIONS[each['status']]}", "" if each["status"] == "done" else "yellow"
            case "command.exited":
                yield f"  exited with {event['code']}", "red" if event["code"] else "dim"
            case "person.asked":
                self.activity = "Waiting for you"
                yield f"  waiting for you: swarm answer {event['ask']} {event['how']}", "bold yellow"

    def _of_a_task(self, event: Event) -> Iterator[Line]:
        match event["type"]:
            case "attempt.started" if event.get("answering"):
                yield "one round to answer the review", "bold"
            case "candidate.assessed" if event["verdict"] in NEW_TESTS:
                yield NEW_TESTS[event["verdict"]]
            case "attempt.started" if event["strengthening"]:
                yield f"attempt {event['attempt']} of {event['of']}: accepted; one round to add tests for gaps", "bold"
            case "attempt.started":
                yield f"attempt {event['attempt']} of {event['of']}", "bold"
            case "candidate.restored" if event["task"] != GOAL:
                yield f"  nothing gained ({event['cause']}), so the earlier change stands", "yellow"
            case "model.asked":
                self.activity = f"Waiting for {event['model']}"
            case "agent.started":
                self.activity = "Waiting for the agent"
            case "agent.reported" if event["kind"] == "tool":
                yield _call(event), "dim"
            case "agent.reported" if event["kind"] == "retry":
                yield f"  the agent is retrying: {event['reason']}", "yellow"
            case "model.answered":
                self.activity = "Running tools"
            case "tool.called" if event["tool"] == "finish" and self._is_reading(event["task"]):
                pass  # The line that follows says who finished, and how.
            case "tool.called":
                failed = f" ({event['outcome']})" if event["outcome"] != "ok" else ""
                yield _call(event) + failed, "dim"
            case "candidate.proposed":
                self.activity = "Running the gates"
                if event.get("status", "done") == "done" and (event["author"] != GOAL or self._state.lane):
                    yield f"  judging {len(event['paths'])} changed file(s)", "dim"
            case "candidate.assessed" if event["verdict"] not in ("accepted", "conflict"):
                findings = assessment_of(self._events, event["candidate"]).findings
                yield f"  {'turned back' if event['verdict'] == 'refused' else event['verdict']}:", "red"
                for finding in [each for each in findings if each.severity != "gap"][:MAX_REASONS]:
                    yield f"    {finding.kind}: {finding.message}", "red"


def _call(event: Event) -> str:
    return f"  {event['tool']} {' '.join(event['target'].split())[:100]}".rstrip()
