import pytest

from swarm_orchestrator.board import agents, events
from swarm_orchestrator.store.database import DatabaseUnusable, Schema, database_file, open_database

FIRST = ("CREATE TABLE notes (text TEXT)",)
SECOND = ("ALTER TABLE notes ADD COLUMN pinned INTEGER DEFAULT 0",)


def test_a_migration_keeps_what_was_stored_and_an_older_swarm_refuses_the_result():
    with open_database() as database:
        database.using(Schema("notes", (FIRST,))).execute("INSERT INTO notes VALUES ('kept')")
    with open_database() as database:
        rows = database.using(Schema("notes", (FIRST, SECOND))).execute("SELECT * FROM notes").fetchall()
    assert [tuple(row) for row in rows] == [("kept", 0)]
    assert database_file().stat().st_mode & 0o077 == 0
    with pytest.raises(DatabaseUnusable, match="newer Swarm"), open_database() as database:
        database.using(Schema("notes", (FIRST,)))


def test_a_failed_transaction_leaves_nothing_even_when_it_made_the_tables():
    with open_database() as database:
        with pytest.raises(KeyError), database.transaction():
            events.record(database, "lost", {})
            raise KeyError
        events.record(database, "kept", {"n": 1}, actor="a")
        events.record(database, "kept", {"n": 2}, actor="b")
        assert [(each.kind, each.data) for each in events.after(database, 0, actor="a")] == [("kept", {"n": 1})]
        assert [each.actor for each in events.latest(database, 5)] == ["a", "b"]


def test_a_locked_or_damaged_database_names_the_cause_and_the_next_step():
    locked = pytest.raises(DatabaseUnusable, match="Another program")
    with open_database() as holder, holder.transaction(), locked, open_database(wait_seconds=0.01) as database:
        events.record(database, "late", {})
    database_file().write_bytes(b"not a database" * 100)
    with pytest.raises(DatabaseUnusable, match="swarm state restore"), open_database():
        pass


def test_an_agent_keeps_its_name_and_what_is_known_of_it():
    with open_database() as database:
        first = agents.seen(database, "claude", "aa-123456", "working", model="m")
        twin = agents.seen(database, "claude", "bb-123456", "working")
        again = agents.seen(database, "claude", "aa-123456", "idle", model=None)
    assert (first.name, twin.name) == ("claude-123456", "claude-123456-2")
    assert (again.name, again.model, again.activity) == (first.name, "m", "idle")
