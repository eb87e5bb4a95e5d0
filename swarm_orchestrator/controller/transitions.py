"""`apply` folds a run's journal into its state, event by event, and does nothing else."""

from dataclasses import replace

from swarm_orchestrator.controller.plan import Manner
from swarm_orchestrator.controller.state import (
    GOAL,
    HARD_STOPS,
    STOPS,
    Halt,
    Judgement,
    Landing,
    Proposal,
    Review,
    State,
    TaskState,
)
from swarm_verify import Event


def apply(state: State, event: Event) -> State:
    id = event.get("task") or ""
    if id in state.tasks and (task := _apply_to_task(state.tasks[id], event)) is not state.tasks[id]:
        state = replace(state, tasks={**state.tasks, task.id: task})
    match event["type"]:
        case "planning.started":
            return replace(state, is_planning=True)
        case "plan.fixed":
            return replace(state, tasks=_planned(state, event), plans=state.plans + 1, is_planning=False)
        case "plan.abandoned":
            return replace(state, is_planning=False, planner_gave_up=True)
        case "task.added" if state.goal:
            failures = frozenset({state.goal.failure})
            manner = Manner(reviewers=tuple(event.get("reviewers", ())))
            added = TaskState(event["task"], tuple(event["files"]), mends=state.goal, failures=failures, manner=manner)
            state = replace(state, tasks={**state.tasks, added.id: added}, goal_repairs=(*state.goal_repairs, added.id))
            if event.get("cause") == "objection":
                review = state.goal_review
                return replace(state, goal_review=replace(review, objects=False, rounds=review.rounds + 1))
            return replace(state, goal_failures=(*state.goal_failures, *failures))
        case "repair.created" if tested := state.tasks.get(state.tasks[id].manner.blind_to or ""):
            # A tester's repair may change the code, so the code's reviewers read it.
            manner = replace(state.tasks[id].manner, reviewers=tested.manner.reviewers, rounds=tested.manner.rounds)
            return replace(state, tasks={**state.tasks, id: replace(state.tasks[id], manner=manner)})
        case "step.finished" if state.tasks[id].manner.kind == "gate":
            return replace(state, goal_failures=())
        case "review.started" if id == GOAL:
            return replace(state, lane=id)
        case "review.ended" if id == GOAL:
            return replace(state, lane=None, goal_review=_review(state.goal_review, event))
        case "worker.ended" if event["cause"] in STOPS:
            return _halted(state, event)
        case "run.halted":
            state = _halted(state, event)
            lane = None if state.lane == id else state.lane
            return replace(state, lane=lane, is_planning=state.is_planning and not event.get("planning"))
        case "integration.started":
            return replace(state, lane=id)
        case "candidate.proposed":
            return replace(state, candidates=event["candidate"])
        case "candidate.assessed" if id == GOAL:
            return replace(state, lane=None, goal=_judgement(event), goal_at=state.head)
        case "candidate.assessed":
            return replace(state, lane=None)
        case "task.landed":
            return replace(state, landings=(*state.landings, Landing(event["task"], event["commit"], event["tree"])))
        case "branch.created":
            return replace(state, branch=event["branch"], delivered=event["commit"])
        case "run.resumed":
            tasks = {id: _resumed(task) for id, task in state.tasks.items()}
            return replace(state, tasks=tasks, halt=None, lane=None, is_planning=False)
    return state


def _apply_to_task(task: TaskState, event: Event) -> TaskState:
    match event["type"]:
        case "attempt.started":
            if event.get("answering") and not task.is_answering:
                task = replace(task, is_answering=True, review=replace(task.review, rounds=task.review.rounds + 1))
            if (event["strengthening"] or event.get("answering")) and task.proposal and task.judgement:
                task = replace(task, strengthened=True, fallback=task.fallback or (task.proposal, task.judgement))
            if task.judgement and task.judgement.verdict == "refused":
                task = replace(task, failures=task.failures | {task.judgement.failure})
            return replace(task, phase="working", attempt=event["attempt"], start=event["start"], stopped_by=None)
        case "worker.ended":
            return _returned(task, event)
        case "step.started":
            return replace(task, phase="working", stopped_by=None)
        case "step.finished":
            return replace(task, phase="landed", outcome=event["status"])
        case "review.started":
            return replace(task, phase="reviewing")
        case "review.ended":
            return replace(task, phase="judged", review=_review(task.review, event), fallback=None, is_answering=False)
        case "run.halted" if task.phase == "reviewing":
            return replace(task, phase="judged")
        case "run.halted" if task.phase in ("working", "judging"):
            return replace(task, phase="returned", stopped_by=event["cause"] if task.phase == "working" else None)
        case "integration.started":
            return replace(task, phase="judging")
        case "candidate.assessed":
            return replace(task, phase="judged", judgement=_judgement(event))
        case "repair.created" if task.judgement and task.proposal:
            return TaskState(
                task.id,
                tuple(event["files"]),
                task.needs,
                "called",
                start=task.judgement.onto,
                attempt=1,
                repairs=task.repairs + 1,
                mends=task.judgement,
                inherited=task.proposal.rounds,
                failures=task.failures | {task.judgement.failure},
                strengthened=task.strengthened,
                manner=task.manner,
                review=task.review,
            )
        case "candidate.restored" if task.fallback:
            task = replace(task, proposal=task.fallback[0], judgement=task.fallback[1])
            # The objection stands, and the worker has had its say.
            task = replace(task, is_answering=False, review=replace(task.review, objects=False))
            return replace(task, phase="judged", fallback=None, stopped_by=None, changed=True)
        case "task.steered" if task.phase in ("returned", "judged"):
            again = replace(task, phase="called", attempt=task.attempt + 1, is_steered=True, stopped_by=None)
            return replace(again, judgement=None, fallback=None, is_answering=False)
        case "task.steered" if task.phase in ("called", "working"):
            return replace(task, fallback=None, is_answering=False)
        case "task.landed":
            return replace(task, phase="landed", outcome="landed")
        case "task.ended":
            return replace(task, phase="ended", outcome=event["status"])
    return task


def _returned(task: TaskState, event: Event) -> TaskState:
    task = replace(task, phase="returned", changed=task.proposal is None or event["tree"] != task.proposal.tree)
    if event["status"] != "done":
        return replace(task, stopped_by=event["cause"] or event["status"])
    task = replace(task, is_steered=False, changed=task.changed or task.is_steered)
    earlier = task.fallback[0].rounds if task.fallback else task.inherited
    rounds = (*earlier, f"{task.worker}/{task.attempt}")
    return replace(task, proposal=Proposal(event["tree"], tuple(event["declared"]), event["removes"], rounds))


def _judgement(event: Event) -> Judgement:
    measured = tuple(event.get("kinds", ())), tuple(event.get("paths", ()))
    depth = event.get("testable_gaps", 0), event.get("pinned", 0)
    what = event["verdict"], event["onto"], event["tree"], event["failure"]
    return Judgement(
        *what, event.get("candidate"), *measured, *depth, tuple(event.get("steps", ())), event.get("early", False)
    )


def _review(before: Review, event: Event) -> Review:
    objects = any(each["status"] == "blocked" for each in event["reviews"])
    return replace(before, tree=event["tree"], objects=objects)


def _planned(state: State, event: Event) -> dict[str, TaskState]:
    """A task that has begun stays as it is, if the new plan still holds it."""

    def task(planned: Event) -> TaskState:
        manner = Manner.from_stored(planned.get("manner", {}))
        fresh = TaskState(planned["id"], tuple(planned["files"]), tuple(planned["needs"]), manner=manner)
        return fresh if state.tasks.get(fresh.id, fresh).phase == "waiting" else state.tasks[fresh.id]

    return {each["id"]: task(each) for each in event["tasks"]}


def _halted(state: State, event: Event) -> State:
    stands = state.halt and (state.halt.cause in HARD_STOPS or event["cause"] not in HARD_STOPS)
    return state if stands else replace(state, halt=Halt(event["cause"], event["message"]))


def _resumed(task: TaskState) -> TaskState:
    if task.phase == "working" or (task.phase == "returned" and task.stopped_by in STOPS):
        return replace(task, phase="called")
    if task.phase == "reviewing":
        return replace(task, phase="judged")
    return replace(task, phase="returned") if task.phase == "judging" else task
