"""Bare `swarm` on a terminal, `swarm revise` and `swarm apply`."""

import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import swarm_verify
from tests.goal.notes import task
from tests.support.model_server import ModelServer, say, stall
from tests.support.turns import last_message, shell, turn

DECLARE = ("declare", {"files": ["**"]})
DONE = ("finish", {"status": "done", "summary": "Written."})


def does(command):
    return turn(DECLARE, shell(command), DONE)


def by_agent(notes, command, *flags):
    return notes.swarm("Change the notes", "--json", "--attempts", "1", "--agent", f"cmd:{command}", *flags)


class Terminal:
    def __init__(self, cwd, env):
        self._ours, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(
            [sys.executable, "-m", "swarm_orchestrator"], cwd=cwd, env=os.environ | env, **streams
        )
        os.close(theirs)

    def until(self, text):
        shown = b""
        while text.encode() not in shown:
            assert select.select([self._ours], [], [], 200)[0], shown
            shown += os.read(self._ours, 1)
        return shown.decode()

    def type(self, line, until="swarm> "):
        os.write(self._ours, f"{line}\n".encode())
        return self.until(until)


def test_a_session_takes_tasks_on_one_branch_and_can_be_steered_and_undone(notes, home):
    first = say("Starting on it now.", calls=[DECLARE, shell("echo a > a.txt"), DONE])
    script = [first, say("Thinking.\n", calls=[DECLARE, shell("echo early > b.txt")]), say("Hmm.\n"), stall()]
    with ModelServer([*script, does("echo late >> b.txt"), does("echo c > c.txt")]) as server:
        terminal = Terminal(notes.root, {"SWARM_LOCAL_ENDPOINT": server.url, "TERM": "xterm"})
        terminal.until("swarm> ")
        shown = terminal.type("Write note a")
        assert shown.index("Starting on it now.") < shown.index("ACCEPTED") < shown.index("So far: $0.0000 (100 tokens")

        terminal.type("Write note b", until="Hmm.")
        while len(server.requests) < 4:
            terminal.until("Waiting")
        terminal.process.send_signal(signal.SIGINT)
        terminal.until("steer> ")
        assert "ACCEPTED" in terminal.type("Add a late line")
        assert "Write note a" in server.requests[1]["messages"][1]["content"]
        assert last_message(server.requests[4]).endswith("Add a late line")

        terminal.type("Write note c")
        assert "Undid" in terminal.type("/undo")
        diff = terminal.type("/diff")
        terminal.type("/quit", until="swarm apply")
        assert terminal.process.wait() == 0

    assert ("+early" in diff, "+late" in diff, "c.txt" in diff) == (True, True, False)
    assert notes.git("for-each-ref", "--format=%(refname)", "refs/heads/swarm") == "refs/heads/swarm/write-note-a"
    assert notes.git("log", "--format=%s", "main..swarm/write-note-a").split("\n") == ["Write note b", "Write note a"]
    assert "Write note b" in (home / ".local/state/swarm/history").read_text().replace("\\040", " ")
    second = next(
        each for each in notes.swarm("runs", "list", "--json").json["runs"] if each["title"] == "Write note b"
    )
    assert notes.swarm("apply", second["run"], "--json").json["how"] == "fast-forward"
    assert (notes.read("a.txt"), notes.read("b.txt")) == ("a\n", "early\nlate\n")


def test_revise_goes_on_with_the_conversation_and_the_branch_and_judges_the_whole(notes):
    script = [
        does("echo BROKEN > a.txt"),
        does("echo a > a.txt; echo '# note' >> swarm.toml"),
        does("echo b > b.txt"),
        turn(DONE),
    ]
    with ModelServer(script) as server:
        refused = notes.swarm("Write a note", "--json", "--attempts", "1", "--local-endpoint", server.url)
        mended = notes.swarm("revise", refused.json["run"][-6:], "Do not break it", "--json")
        longer = notes.swarm("revise", "Add another note", "--json")
        idle = notes.swarm("revise", "Do some more", "--json")

    assert [each.verdict for each in (refused, mended, longer)] == ["refused", "needs-review", "needs-review"]
    assert (idle.kinds("refuse"), idle.json["branch"]) == ({"no-change"}, None)
    assert server.requests[2]["messages"][:3] == server.requests[1]["messages"][:3]
    assert (longer.json["branch"], notes.subjects(longer)) == (
        mended.json["branch"],
        ["Do not break it", "Add another note"],
    )
    assert notes.verified(longer)["statement"]["base"] == notes.git("rev-parse", "main")
    assert "needs review" in notes.swarm("apply", longer.json["run"]).err
    assert "no longer holds" in notes.swarm("apply", mended.json["run"], "--reviewed").err
    subprocess.run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", notes.outside / "key"], check=True)
    assert notes.swarm("approve", longer.json["bundle"], "--reject", "--key", notes.outside / "key").code != 2
    assert all(
        "has rejected" in notes.swarm(*each, longer.json["run"]).err for each in (["apply", "--reviewed"], ["pr"])
    )
    swarm_verify.approval_beside(Path(longer.json["bundle"])).unlink()
    assert notes.swarm("apply", longer.json["run"], "--reviewed").code == 0


def test_apply_merges_with_local_edits_or_changes_nothing(notes):
    by_agent(notes, "sed -i s/one/1/ list.txt; echo new > new.txt")
    notes.replace("list.txt", "one", "uno")

    clash = notes.swarm("apply")
    assert (clash.code, "list.txt" in clash.err, notes.git("status", "--porcelain")) == (2, True, "M list.txt")

    notes.write({"list.txt": "one\ntwo\n3\n", "mine.txt": "mine"})
    assert notes.swarm("apply", "--json").json["how"] == "uncommitted"
    assert [notes.read(name) for name in ("list.txt", "new.txt", "mine.txt")] == ["1\ntwo\n3\n", "new\n", "mine"]
    assert notes.swarm("apply", "--json").json["how"] == "already"


def test_apply_puts_everything_back_when_an_ignored_file_is_in_the_way(notes):
    by_agent(notes, "sed -i s/one/1/ list.txt; mkdir a build; echo new | tee a/new.txt > build/new.txt")
    notes.write({".git/info/exclude": "build\n", "build": "mine", "list.txt": "one\ntwo\n3\n"})

    assert "nothing was changed" in notes.swarm("apply").err
    assert (notes.read("list.txt"), notes.read("build")) == ("one\ntwo\n3\n", "mine")
    assert not (notes.root / "a").exists()


def test_apply_does_not_take_only_the_runs_after_a_commit_of_the_users(notes):
    notes.git("switch", by_agent(notes, "echo a > a.txt").json["branch"])
    mine = notes.write({"mine.txt": "mine"}).commit()
    by_agent(notes, "echo b > b.txt")
    notes.git("switch", "main")

    assert f"No run judged {mine[:12]}" in notes.swarm("apply").err
    assert not notes.git("status", "--porcelain")


def test_revise_says_when_the_uncommitted_base_of_a_run_is_gone(notes):
    by_agent(notes.write({"mine.txt": "mine"}), "echo BROKEN > a.txt", "--include-dirty")

    assert "uncommitted work" in notes.swarm("revise", "Mend the note").err


def test_revising_a_partial_goal_takes_in_the_tasks_that_did_not_land(notes):
    notes.deliver({"a": "echo blocked: no", "task": 'printf %s "$prompt" > a.txt'}, task("a"), task("b"))

    revised = notes.swarm("revise", "Use any format", "--json")

    assert (revised.code, notes.file(revised, "b.txt")) == (0, "b")
    assert "still to do as well:\n- Write the a note.\n\n" in notes.file(revised, "a.txt")
