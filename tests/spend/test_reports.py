import json
import os
import subprocess
import time

import pytest

from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.board import agents, asks, events, tasks
from swarm_orchestrator.cli import app
from swarm_orchestrator.cli.report import NAMES
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.operations.fleet import Signs, snapshot, state_of
from swarm_orchestrator.operations.reporting import REPORTS, report
from swarm_orchestrator.operations.run_directory import Order, RunDirectory
from swarm_orchestrator.reports.tables import Column, csv_lines
from tests.spend.transcripts import claude, claude_file, stamp, write
from tests.support.projects import Project, finish, start_swarm, swarm


@pytest.mark.parametrize(
    "signs, state",
    [
        (Signs("working", 990, True), "working"),
        (Signs("working", 990, None), "working"),
        (Signs("working", 0, True), "stuck"),
        (Signs("working", 0, True, patience=3600), "working"),
        (Signs("working", 0, True, has_asked=True), "waiting"),
        (Signs("waiting", 0, True), "waiting"),
        (Signs("idle", 0, True), "idle"),
        (Signs("idle", 0, True, has_asked=True), "waiting"),
        (Signs("working", 990, False), "crashed"),
        (Signs("waiting", 990, False, has_asked=True), "crashed"),
        (Signs("idle", 990, False), "ended"),
        (Signs("ended", 0, True, has_asked=True), "ended"),
    ],
)
def test_states(signs, state):
    assert state_of(signs, 1000) == state


def test_every_command_has_an_empty_state_and_json(capfd):
    assert tuple(REPORTS) == NAMES
    forms = [["report", name, "--by", by] for name, each in REPORTS.items() for by in each.groupings]
    for command in (["status"], ["log"], ["budget"], ["budget", "allow"], *forms):
        assert app.main(command) == 0
        assert "".join(capfd.readouterr()).startswith("No")
        assert app.main([*command, "--json"]) == 0
        assert json.loads(capfd.readouterr().out)["schema"].startswith("swarm.")
    for words in (
        "report spend --by colour",
        "report spend --days 0",
        "report --by day",
        "report gates --format sarif",
        "log nobody",
    ):
        assert app.main(words.split()) == 2


def test_the_fleet_and_the_status_line(home, database, configure):
    gone = subprocess.Popen(["true"])
    gone.wait()
    me = agents.seen(database, "claude", "one", "working", pid=os.getpid(), repository="/shop")
    asker = agents.seen(database, "codex", "two", "idle", pid=os.getppid(), repository="/other")
    dead = agents.seen(database, "gemini", "three", "working", pid=gone.pid, repository="/shop")
    tasks.claim(database, tasks.add(database, "/shop", "Pad \x1b]0;it", "person").id, me.name)
    asks.open_ask(database, "question", asker.name, "Which?")
    write(claude_file(home), claude("a", 250_000, 0))
    configure("budget.weekly = { warn = 2, stop = 10 }")
    given = {"session_id": "one", "transcript_path": str(claude_file(home)), "model": {"display_name": "Opus"}}

    line = swarm("statusline", stdin=json.dumps(given).encode(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    parts = ["Opus", "25% context", "#1 Pad  ]0;it", "$1.00 session", "$1.00 today", "$9.00 left this week"]
    assert line.out == " | ".join([*parts, "1 waiting on you\n"])
    again = swarm("statusline", stdin=b'{"cost": [', env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert again.out == "$1.00 today | $9.00 left this week | 1 working | 1 waiting on you\n"
    assert not {"click", "dataclasses", "psutil", "tomllib"} & set(again.err.split())

    members = snapshot(database).members
    assert [(each.name, each.state) for each in members] == [
        (asker.name, "waiting"),
        (dead.name, "crashed"),
        (me.name, "working"),
    ]
    assert (members[0].detail, members[2].task, members[2].context_share) == ("Which?", 1, 0.25)
    assert len(snapshot(database, "/shop").members) == 2
    assert [each.state for each in snapshot(database, now=time.time() + 2 * 86_400).members] == ["waiting", "stuck"]


def test_an_agent_that_a_person_interrupted_is_idle_and_never_stuck(home, database):
    def state_after(*records):
        write(claude_file(home), *(json.dumps(each, separators=(",", ":")) + "\n" for each in records))
        os.utime(claude_file(home), (0, time.time() + 1))
        return snapshot(database, now=time.time() + 3600).members[0].state

    def interruption(at):
        said = [{"type": "text", "text": "[Request interrupted by user for tool use]"}]
        return {"type": "user", "message": {"content": said}, "timestamp": stamp(at)}

    agent = agents.seen(database, "claude", "one", "working", transcript=str(claude_file(home)))
    assert state_after(interruption(agent.last_seen - 1)) == "stuck"
    assert state_after({"output": json.dumps(interruption(agent.last_seen + 1), separators=(",", ":"))}) == "stuck"
    assert state_after(interruption(agent.last_seen + 1), {"type": "last-prompt"}) == "idle"
    assert state_after(claude("a", 1, 1)) == "stuck"


def test_only_a_person_allows_more(database):
    agents.seen(database, "claude", "one", "working", pid=os.getpid())
    refused = swarm("budget", "allow")
    assert refused.code == 2 and "Only a person" in refused.err


def test_the_log_follows_until_its_reader_leaves(database):
    events.record(database, "tool.asked", {"tool": "Bash", "command": "ls"}, actor="a")
    follower = start_swarm("log", "-f", "--kind", "tool")
    try:
        assert follower.stdout.readline().endswith(b"Bash ls\n")
        events.record(database, "agent.stopped", {}, actor="a")
        events.record(database, "tool.asked", {"command": "echo \x1b[2J\nx", "decision": "deny"}, actor="a")
        assert follower.stdout.readline().endswith(b"echo \\x1b[2J x decision=deny\n")
        follower.stdout.close()
        assert follower.wait(30) == 0
    finally:
        follower.kill()


def test_waits_that_overlap_count_once_and_the_audit_has_every_event(database, capfd):
    start = time.time() - 1000
    for kind, second in [("agent.waiting", 0), ("agent.waiting", 10), ("ask.delivered", 11), ("tool.done", 60)]:
        events.record(database, kind, {}, actor="a", at=start + second)
    events.record(database, "agent.waiting", {}, actor="left", at=start)
    for text, opened, closed in [("Overlaps", 30, 90), ("Apart", 200, 230)]:
        ask = asks.answer(database, asks.open_ask(database, "question", "a", text).id, "person", "Yes")
        query = "UPDATE asks SET opened = ?, closed = ? WHERE id = ?"
        database.using(asks.SCHEMA).execute(query, (start + opened, start + closed, ask.id))
    assert report(database, "waiting", "agent").rows == [("a", 2, 60, 90, 120)]

    with database.transaction():
        for number in range(300):
            events.record(database, "tool.asked", {"n": number})
    app.main(["report", "audit", "--json"])
    exported = json.loads(capfd.readouterr().out)["events"]
    assert (len(exported), exported[-1]["data"]) == (events.newest_id(database), {"n": 299})
    assert list(csv_lines((Column("a", "A"),), [("=1+1",)])) == ["a\r\n", "'=1+1\r\n"]


def journal_of(repository, title="", base="0" * 40):
    directory = RunDirectory.new()
    directory.path.mkdir()
    directory.keep(Order("task", str(repository), base, title))
    journal = Journal(directory.path, Redactor.from_environment())
    journal.record("run.started", run=directory.id, mode="task", base=base, policy={})
    return journal


def test_a_gate_is_flaky_only_on_the_same_files(database):
    failing, unsure = (
        {"id": "t", "base": ["passed"], "head": ["failed"]},
        {"id": "u", "base": [], "head": ["failed", "passed"]},
    )
    for tree, tests in [("a", []), ("a", [failing]), ("b", [failing]), ("c", [unsure])]:
        journal = journal_of("/shop")
        journal.record("candidate.proposed", tree=tree)
        facts = {"answer": "behavioral", "status": "measured", "observations": [], "milliseconds": 2000}
        journal.record("gate.measured", gate="tests", tests=tests, **facts)
    journal.path.write_bytes(journal.path.read_bytes() + b'[1]\n{"type": "gate.me')
    (journal_of("/shop").directory / "order.json").write_text('{"format": 99}')
    assert report(database, "gates").rows == [("tests", "/shop", 4, 2, 0, 2, 0.5, 2)]
    assert [row[:4] for row in report(database, "gates", "test").rows] == [("u", "tests", "/shop", 1)]


def test_readers_that_race_index_each_event_once(database):
    for _ in range(30):
        journal_of("/shop").record("task.landed", task="a")
    readers = [start_swarm("log", "-n", "0") for _ in range(4)]
    assert [finish(each).code for each in readers] == [0] * 4
    kinds = [each.kind for each in events.latest(database, 999)]
    assert kinds == ["run.started", "run.progress", "run.ended"] * 30


def test_outcomes_see_through_squashes_rebases_and_reverts(database, tmp_path):
    project = Project(tmp_path / "shop", {"list.txt": "one\n"})
    git = project.git
    git("branch", "-M", "main")
    base = git("rev-parse", "HEAD")
    expected = {"merged": "merged", "squashed": "merged", "amended": "merged", "picked": "merged", "again": "merged"}
    expected |= {"undone": "reverted", "unmerged": "reverted", "by-hand": "reverted", "open": "open", "gone": "dropped"}
    for name in expected:
        journal = journal_of(project.root, name, base)
        git("switch", "-qc", name, base)
        project.write({name: "1\n"}).commit("First")
        project.write({name: "1\n2\n"}).commit(
            f"Second\n\nSwarm-Run: {journal.directory.name}" * (name == "amended") or "Second"
        )
        journal.record("branch.created", branch=name, commit=git("rev-parse", "HEAD"))
    journal_of(tmp_path / "moved", "lost").record("branch.created", branch="lost", commit=base)
    git("switch", "-q", "main")
    project.write({"list.txt": "two\n"}).commit()
    git("merge", "--no-edit", "merged")
    git("merge", "--no-edit", "unmerged")
    git("revert", "--no-edit", "-m1", "HEAD")
    git("cherry-pick", "picked~", "picked")
    for name, reverts in {"squashed": 0, "undone": 1, "again": 2, "by-hand": 0}.items():
        git("merge", "--squash", name)
        git("commit", "-qm", "Squash")
        for _ in range(reverts):
            git("revert", "--no-edit", "HEAD")
    git("rm", "-q", "by-hand")
    git("commit", "-qm", "Take it out")
    git("merge", "--squash", "amended")
    project.write({"amended": "else\n"})
    git("commit", "-qa", "--no-edit")
    git("branch", "-D", "gone", "squashed")
    assert {row[0]: row[4] for row in report(database, "outcomes").rows} == expected | {"lost": "unknown"}
    assert report(database, "outcomes", "project").total[:7] == ("Total", 11, 5, 3, 1, 1, 1)
