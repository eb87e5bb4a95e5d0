import time

import pytest

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks, events, leases, tasks
from swarm_orchestrator.board.expiry import expire

TOKEN = "ghp_" + "k3Jx9QmZ2vLp8RtY5wNc7BdF4hGs6AeU1oXi"
LATER = 3600


def test_a_task_waits_for_what_it_needs_and_no_cycle_gets_in(database):
    first = tasks.add(database, "/r", "First", "person")
    second = tasks.add(database, "/r", "Second", "person", needs=[first.id], priority=0)
    third = tasks.add(database, "/r", "Third", "person", needs=[second.id])
    with pytest.raises(UsageError, match="cycle"):
        tasks.edit(database, first.id, "person", needs=[third.id], title="Lost")
    with pytest.raises(UsageError, match="another repository"):
        tasks.add(database, "/other", "Elsewhere", "person", needs=[first.id])
    with pytest.raises(UsageError, match="needs 1 first"):
        tasks.claim(database, second.id, "a")
    tasks.claim(database, first.id, "a")
    assert [each.title for each in tasks.held_by(database, "a")] == ["First"]
    tasks.move(database, first.id, "done", "a", verdict="accepted")
    assert [(each.title, each.status) for each in tasks.listed(database)] == [("Second", "ready"), ("Third", "blocked")]
    assert tasks.counts(database, "/r")["done"] == 1 and leases.held_by(database, "a") == []
    history = [each.kind for each in events.after(database, 0, task=first.id) if each.kind.startswith("task.")]
    assert history == ["task.added", "task.claimed", "task.done"]


def test_a_lease_that_ran_out_is_nobody_elses_until_it_is_expired(database):
    leases.acquire(database, "port", 4000, "a", seconds=-1)
    leases.acquire(database, "port", 4001, "person", seconds=None)
    with pytest.raises(leases.Held, match="Port 4000 is held by a"):
        leases.acquire(database, "port", 4000, "b")
    assert [each.name for each in expire(database, time.time() + LATER).expired] == ["4000"]
    assert leases.acquire(database, "port", 4000, "b").holder == "b"


def test_activity_renews_a_claim_but_not_a_file(database, monkeypatch):
    leases.acquire(database, "task", 1, "a")
    assert leases.claim_file(database, "a", "/r", "x.py") == []
    assert leases.claim_file(database, "c", "/other", "x.py") == []
    assert [each.holder for each in leases.claim_file(database, "b", "/r", "x.py")] == ["a"]
    assert len(leases.collisions(database)) == 1
    later = time.time() + LATER
    monkeypatch.setattr(time, "time", lambda: later)
    leases.renew(database, "a")
    assert leases.claim_file(database, "b", "/r", "x.py") == []
    expire(database)
    assert [each.kind for each in leases.held_by(database, "a")] == ["task"]


def test_only_a_person_decides_and_the_answer_arrives_once(database):
    ask = asks.open_ask(database, "permission", "a", f"curl -H {TOKEN}", key="k", payload={"command": [TOKEN]})
    assert asks.open_ask(database, "permission", "a", "again", key="k") == ask
    for by, complaint in (("a", "its own"), ("b", "for a person")):
        with pytest.raises(UsageError, match=complaint):
            asks.answer(database, ask.id, by, "allow")
    with pytest.raises(UsageError, match="allow or deny"):
        asks.answer(database, ask.id, "person", "maybe")
    asks.answer(database, ask.id, "person", "Allow")
    with pytest.raises(UsageError, match="already"):
        asks.answer(database, ask.id, "person", "deny")
    assert [each.answer for each in asks.deliver(database, "a")] == ["allow"]
    assert asks.deliver(database, "a") == []
    assert [asks.use_up(database, ask.id), asks.use_up(database, ask.id)] == [True, False]
    assert asks.open_ask(database, "permission", "a", "again", key="k").state == "open"
    assert TOKEN not in repr([asks.latest(database, 9), events.after(database, 0)])


def test_a_message_is_read_once_and_a_withdrawn_one_never(database):
    message = asks.open_ask(database, "message", "a", "Hello", recipient="b")
    asks.withdraw(database, asks.open_ask(database, "question", "a", "Never mind", recipient="b").id, "a")
    assert [asks.as_news(each) for each in asks.deliver(database, "b")] == ["Message 1 from a: Hello"]
    assert asks.deliver(database, "b") == asks.waiting(database) == []
    asks.answer(database, message.id, "b", "Hi")
    assert asks.collect(database, message.id).answer == "Hi" and asks.deliver(database, "a") == []
