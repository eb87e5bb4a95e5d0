import time

import pytest

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks, tasks
from swarm_orchestrator.operations import runs
from swarm_orchestrator.operations.dispatch import dispatch_tasks
from tests.support.turns import turn
from tests.workflows.cast import Cast, blocked


def agent(notes, scripts):
    return notes.flags(scripts)[-1]


def add(database, notes, **fields):
    number = len(tasks.listed(database)) + 1
    return tasks.add(database, str(notes.root), f"Note {number}", "person", files=[f"task-{number}.txt"], **fields)


def test_ready_tasks_run_as_one_plan_and_only_those_that_pass_are_done(notes, database):
    for fields in ({}, {}, {"needs": [1]}, {"assignee": "somebody"}):
        add(database, notes, **fields)
    scripts = {"task-2": "echo BROKEN > task-2.txt", "task-3": "cp task-1.txt task-3.txt"}
    flags = ("--json", "--attempts", 1, "--agent", agent(notes, scripts))
    first = notes.swarm("parallel", "--ready", *flags)
    assert [tasks.get(database, id).status for id in (1, 2, 3, 4)] == ["done", "ready", "ready", "ready"], first.out
    assert tasks.get(database, 1).branch == first.json["branch"]
    assert "did not land" in asks.last_handoff(database, task=2).text

    second = notes.swarm("parallel", "--task", 3, *flags)
    assert notes.file(second, "task-3.txt") == "task-1" and tasks.get(database, 3).status == "done"


def test_a_detached_run_holds_its_tasks_and_takes_them_back_when_it_is_resumed(notes, database):
    add(database, notes, oracle="test -s task-1.txt")
    add(database, notes, needs=[1])
    with pytest.raises(UsageError, match="it needs 1"):
        dispatch_tasks(database, "person", str(notes.root), [2])
    run = dispatch_tasks(database, "person", str(notes.root), [1, 2], {"agent": "cmd:sleep 60"})
    try:
        assert [each.holder for each in tasks.listed(database)] == [f"run:{run}"] * 2
    finally:
        runs.stop(runs.chosen(run, notes.root))
    deadline = time.monotonic() + 30
    while tasks.held_by(database, f"run:{run}") and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [each.status for each in tasks.listed(database)] == ["ready", "blocked"]

    assert notes.swarm("resume", run, "--agent", agent(notes, {})).code == 0
    assert tasks.counts(database)["done"] == 2


@pytest.mark.parametrize(
    "second", ["echo fine > task-2.txt", "echo BROKEN > task-2.txt"], ids=["objects", "never-asked"]
)
def test_a_task_that_its_reviewer_has_not_passed_goes_to_review(notes, database, second):
    add(database, notes), add(database, notes)
    with Cast(reviewer=[turn(blocked("task-1.txt:1 is wrong."))] * 2) as cast:
        review = ("--review-model", "local:m", "--local-endpoint", cast.url)
        outcome = notes.swarm(
            "parallel", "--ready", "--attempts", 1, "--agent", agent(notes, {"task-2": second}), *review
        )
    assert tasks.get(database, 1).status == "review", outcome.out + outcome.err
