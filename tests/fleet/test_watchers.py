"""The watchers alone: a snapshot and the time in, actions out."""

from datetime import datetime

import pytest

from swarm_orchestrator.base.config import load_settings, validated
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.board.asks import Ask
from swarm_orchestrator.board.deeds import Deed
from swarm_orchestrator.watchers import attention, memory, nudges, revival, schedules, stalls
from swarm_orchestrator.watchers.actions import Notify, SetPause
from swarm_orchestrator.watchers.snapshot import Member, Snapshot

NOW = datetime(2027, 1, 4, 3, 1).timestamp()


def proposed(watcher, *members, now=NOW, **facts):
    actions = watcher.watch(Snapshot(members=members, **facts), now)
    return [each.topic if isinstance(each, Notify) else type(each).__name__ for each in actions]


def earlier(kind, subject, *ages):
    return tuple(Deed(kind, subject, str(number), NOW - age) for number, age in enumerate(ages))


def question(sender):
    return Ask._make([None] * len(Ask._fields))._replace(id=1, kind="question", sender=sender, text="?", opened=NOW)


@pytest.mark.parametrize(
    ("calls", "is_a_loop"),
    [
        (["pytest"] * 6, True),
        ([None, *["make", "ls"] * 6], True),
        (["pytest"] * 5, False),
        ([None, "pytest"] * 9, False),
        ([None] * 18, False),
        (["pytest"] * 6 + ["git diff"], False),
    ],
)
def test_only_commands_with_nothing_between_them_are_a_loop(calls, is_a_loop):
    assert proposed(stalls, Member("a", "working", NOW, calls=tuple(calls))) == ["looping"] * is_a_loop


def test_a_loop_is_one_cause_wherever_the_tick_catches_it():
    members = tuple(Member("a", "working", NOW, calls=calls * 6) for calls in [("a", "b"), ("b", "a")])
    assert len({each.cause for each in stalls.watch(Snapshot(members=members), NOW)}) == 1


def test_an_idle_holder_is_nudged_twice_with_pauses_and_then_the_person_is_told():
    idle = Member("a", "idle", NOW - 4000, tasks=(7,), terminal="t")
    assert proposed(nudges, idle) == ["Nudge"]
    assert proposed(nudges, idle, deeds=earlier("nudge", "a 7", 10)) == []
    assert proposed(nudges, idle, deeds=earlier("nudge", "a 7", 400)) == ["Nudge"]
    assert proposed(nudges, idle, deeds=earlier("nudge", "a 7", 800, 400)) == ["idle"]
    assert proposed(nudges, idle, may_spend=False) == ["idle"]
    assert proposed(nudges, idle, asks=(question("a"),)) == []
    assert proposed(nudges, Member("a", "idle", NOW - 4000, tasks=(7,))) == ["Nudge", "idle"]
    for other in [("idle", NOW - 10, (7,)), ("waiting", 0, (7,)), ("idle", 0, ())]:
        assert proposed(nudges, Member("a", *other[:2], tasks=other[2], terminal="t")) == []


def test_revival_is_bounded_backs_off_and_leaves_what_is_old_or_not_ours():
    down = Member("a", "crashed", NOW - 100, can_revive=True)
    assert proposed(revival, down) == ["Revive", "crashed"]
    assert proposed(revival, down, deeds=earlier("revive", "a", 5)) == []
    assert proposed(revival, down, deeds=earlier("revive", "a", 30)) == ["Revive", "crashed"]
    assert proposed(revival, Member("a", "crashed", NOW, is_going=True), deeds=earlier("revive", "a", 30)) == []
    assert proposed(revival, down, deeds=earlier("revive", "a", 90, 50)) == ["crashed"]
    assert proposed(revival, down, may_spend=False) == ["crashed"]
    assert proposed(revival, Member("a", "crashed", NOW)) == ["crashed"]
    assert proposed(revival, down, now=NOW + 7200) == []


def test_short_memory_pauses_all_runs_but_one_and_they_go_on_one_by_one():
    def pauses(free, paused="", going="abc"):
        runs = (Member(id, "working", NOW, ord(id), run=id, is_going=True, is_paused=id in paused) for id in going)
        snapshot = Snapshot(members=(*runs, Member("agent", "working", NOW)), free_memory_percent=free)
        return {each.run: each.is_on for each in memory.watch(snapshot, NOW) if isinstance(each, SetPause)}

    assert pauses(50) == pauses(10) == pauses(1, going="a") == {}
    assert pauses(5) == pauses(10, "bc") == {"b": True, "c": True}
    assert pauses(50, "bc") == pauses(5, "bc", going="bc") == {"b": False, "c": True}


def test_a_schedule_fires_at_its_time_once_and_never_beside_its_last_run():
    settings = Settings(schedules={"n": {"cron": "0 3 * * MON", "repository": "/r", "task": "Tidy."}})
    times = [proposed(schedules, settings=settings, now=NOW + later) for later in (-61, -60, 0, 600, 86_400)]
    assert times == [[], ["StartScheduled"], ["StartScheduled"], [], []]
    going = Member("run:r", "working", NOW, run="r", is_going=True)
    for occasion, expected in [("2027-01-04 03:00", []), ("2026-12-28 03:00", ["schedule"])]:
        assert (
            proposed(schedules, going, settings=settings, deeds=(Deed("schedule", "n", occasion, 0, "r"),)) == expected
        )
    assert proposed(schedules, settings=settings, may_spend=False) == ["schedule"]


def test_the_person_hears_once_of_what_waits_and_not_of_old_endings():
    waiting = Member("a", "waiting", NOW - 60)
    assert proposed(attention, waiting) == ["waiting"]
    assert proposed(attention, waiting, asks=(question("a"),)) == ["inbox"]
    assert proposed(attention, Member("a", "waiting", NOW - 1)) == []
    ended = Member("run:r", "ended", NOW, run="r", verdict="refused")
    assert (proposed(attention, ended), proposed(attention, ended, now=NOW + 3600)) == (["finished"], [])


@pytest.mark.parametrize("key", ["watch", "notify", "schedules", "lead"])
def test_a_repository_cannot_configure_the_watchers(key):
    with pytest.raises(UsageError, match=f"cannot set `{key}`"):
        load_settings({}, f"[{key}]".encode())


@pytest.mark.parametrize(("cron", "problem"), [("61 * * * *", "bad minute"), ("* * * * * *", "five fields")])
def test_a_bad_schedule_is_named(cron, problem):
    with pytest.raises(UsageError, match=f"schedules.n.cron.*{problem}"):
        validated({"schedules": {"n": {"cron": cron, "repository": "/r", "task": "x"}}}, "config")
