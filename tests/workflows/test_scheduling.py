"""`decide` and `apply` on random workflows, whose steps end in any order and any way, and are killed at any point."""

import itertools
import random
from functools import partial

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.controller.decisions import DELIVERABLE, Limits, decide, is_unfinished
from swarm_orchestrator.controller.integration import _gate_steps
from swarm_orchestrator.controller.scheduler import Scheduler
from swarm_orchestrator.controller.state import GOAL

RUNS, MOST_STEPS = 400, 1500
KINDS = ("change", "change", "change", "command", "reader", "gate", "human")
VERDICTS = [("accepted", [])] * 9 + [("needs-review", ["stub"]), ("refused", ["new-failure"]), ("inconclusive", [])]


class Dice:
    """The journal and the hands of a run in which nothing real happens."""

    def __init__(self, seed):
        self.random, self.names, self.events, self.steps = random.Random(seed), itertools.count(1), [], {}
        pick = self.random.choice
        for id in (f"s{number}" for number in range(self.random.randint(1, 8))):
            needs = self.random.sample(list(self.steps), min(len(self.steps), pick((0, 1, 1, 2))))
            manner = {"kind": pick(KINDS), "retries": pick((None, 0, 2)), "rounds": pick((1, 2))}
            manner["reviewers"] = pick(([], ["reviewer"])) if manner["kind"] == "change" else []
            tested = [need for need in needs if self.steps[need]["manner"]["kind"] == "change"]
            if manner["kind"] == "change" and tested and self.happens(0.3):
                manner |= {"blind_to": tested[0], "reviewers": []}
            self.steps[id] = {"id": id, "files": pick(([], [id], [id], ["shared"])), "needs": needs, "manner": manner}
        self.limits = Limits(pick((1, 3)), pick((1, 2, 4)), review_rounds=pick((None, 0, 1, 2)))

    def record(self, type, **fields):
        self.events.append({"type": type, **fields})

    def since(self, index):
        return self.events[index:]

    def happens(self, chance):
        return self.random.random() < chance

    def plan(self, state):
        self.record("plan.fixed", tasks=list(self.steps.values()))

    def work(self, state, task):
        if task.manner.kind == "command" and not task.files:
            return self.record("step.finished", task=task.id, status="done")
        status, cause = self.random.choice([("done", None)] * 14 + [("blocked", None), ("stopped", "budget")])
        tree = task.proposal.tree if task.proposal and self.happens(0.2) else f"tree{next(self.names)}"
        facts = {"tree": tree, "declared": [], "removes": None, "message": ""}
        return self.record("worker.ended", task=task.id, status=status, cause=cause, **facts)

    def perform(self, state, task):
        if self.happens(0.15):
            self.record("run.halted", cause="waiting", message="", task=task.id)
        else:
            self.record("task.ended" if self.happens(0.05) else "step.finished", task=task.id, status="done")

    def review(self, state, id):
        if id != GOAL and self.happens(0.1):
            return self.record("run.halted", cause="budget", message="", task=id)
        tree = state.goal.tree if id == GOAL else state.tasks[id].proposal.tree
        status = self.random.choice(("done", "blocked"))
        return self.record("review.ended", task=id, tree=tree, reviews=[{"status": status}])

    def assess(self, id, onto, tree, conflicts=0, **more):
        verdict, kinds = self.random.choice(VERDICTS + [("conflict", [])] * conflicts)
        depth = {"testable_gaps": self.happens(0.3), "pinned": self.random.randrange(3)}
        facts = {"verdict": verdict, "kinds": kinds, "failure": str(self.random.randrange(9)), **depth, **more}
        self.record("candidate.assessed", task=id, candidate=next(self.names), onto=onto, tree=tree, **facts)

    def integrate(self, state, task):
        self.assess(task.id, state.head, f"{state.head}+{task.proposal.tree}", 6 * (task.start != state.head))

    def judge_goal(self, state):
        self.assess(GOAL, state.base, state.head, steps=_gate_steps(state))

    def land(self, state, task):
        assert (task.judgement.verdict in DELIVERABLE, task.judgement.onto) == (True, state.head)
        assert task.judgement.tree.endswith(task.proposal.tree)
        assert not task.manner.reviewers or task.review.tree == task.proposal.tree
        assert not task.review.objects or task.review.rounds >= task.manner.rounds
        if task.repairs and task.manner.blind_to and state.tasks[task.manner.blind_to].manner.reviewers:
            assert task.review.tree == task.proposal.tree
        is_reviewed = any(step["manner"]["reviewers"] for step in self.steps.values())
        if task.id in state.goal_repairs and is_reviewed and self.limits.review_rounds is None:
            assert task.review.tree == task.proposal.tree
        self.record("task.landed", task=task.id, commit=f"commit{next(self.names)}", tree=task.judgement.tree)

    def end(self, task, status):
        self.record("task.ended", task=task.id, status=status)

    def deliver(self, state):
        self.record("branch.created", branch="b", commit=state.head)

    def run(self):
        """As `Scheduler.run` does, with dice in place of threads."""
        scheduler, under_way = Scheduler(self, "base", self.limits, self, Cancellation()), []
        for _ in range(MOST_STEPS):
            if step := decide(state := scheduler.state(), self.limits):
                if task := state.tasks.get(step.task):
                    assert all(state.tasks[need].phase == "landed" for need in task.needs)
                if step.action == "pass":
                    assert state.goal_at == state.head and state.goal.verdict in DELIVERABLE
                job, is_slow = scheduler._begin(step, state)
                broken = {"task": GOAL if step.action == "judge-goal" else step.task, "planning": step.action == "plan"}
                fails = partial(self.record, "run.halted", cause="cancelled", message="", **broken)
                under_way.append(fails if self.happens(0.02) else job) if is_slow else job()
            elif under_way and not self.happens(0.02):
                under_way.pop(self.random.randrange(len(under_way)))()
            elif under_way or is_unfinished(state, self.limits):
                assert under_way or state.halt
                under_way.clear()
                self.record("run.resumed")
            else:
                return state
        raise AssertionError("It does not end.")


def test_a_workflow_ends_with_every_step_tried_and_its_last_tree_judged_and_reviewed():
    for seed in range(RUNS):
        state = (dice := Dice(seed)).run()

        tasks = state.tasks.values()
        assert not any(task.is_active for task in tasks), seed
        waiting = [task for task in tasks if task.phase == "waiting"]
        assert all(any(state.tasks[need].phase != "landed" for need in task.needs) for task in waiting), seed
        assert state.delivered == (state.head if state.landings else None), seed
        if all(state.tasks[id].phase == "landed" for id in dice.steps):
            gates = {task.id for task in tasks if task.manner.kind == "gate"}
            assert (state.goal_at, set(state.goal.steps)) == (state.head, gates), seed
            if state.landings and dice.limits.review_rounds is not None and state.goal.verdict in DELIVERABLE:
                assert state.goal_review.tree == state.goal.tree, seed
