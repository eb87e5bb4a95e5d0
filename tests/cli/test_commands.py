import os
import pty
import subprocess
import sys

import pytest

from tests.support.model_server import ModelServer
from tests.support.projects import Project, shop, swarm
from tests.support.turns import HONEST, last_message


def test_the_demo_turns_back_a_cheat_then_verifies_its_own_bundle(tmp_path):
    outcome = swarm("demo", cwd=tmp_path)

    assert outcome.code == 0
    assert "scripted" in outcome.err
    assert outcome.err.index("turned back") < outcome.err.index("test-weakened") < outcome.err.index("attempt 2")
    assert all(text in outcome.out for text in ("ACCEPTED", "branch   swarm/", "Base plus patch is the signed tree"))
    assert "\x1b" not in outcome.out + outcome.err


def test_on_a_terminal_progress_is_live_and_in_colour(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "swarm_orchestrator", "demo"]
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs, cwd=tmp_path, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen:
        try:
            while chunk := screen.read(4096):
                shown += chunk
        except OSError:  # How Linux says that the other end has closed.
            pass

    assert process.wait() == 0
    assert b"Running the gates" in shown
    assert b"\x1b[1;32mACCEPTED" in shown


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["verfy", "bundle"], "Did you mean `swarm verify`?"),
        (["dmeo"], "Did you mean `swarm demo`?"),
        (["--json", "demo"], "Put the command first"),
        (["run", "fix", "it"], "Put the task in quotes"),
        (["fix it", "--atempts", "2"], "--attempts"),
        (["fix it", "--attempts", "0"], "`attempts` a bad value"),
        (["fix it", "--base", "nowhere"], "'nowhere' is not a commit"),
        (["fix it", "--bundle", "shop"], "it is not empty"),
        (["fix it", "--workspace", "absent"], "not a directory"),
        (["fix it", "--allow-path", "absent"], "does not exist"),
        (["run", "-f", "absent.md"], "No such file"),
        (["run", " "], "The task is empty"),
    ],
)
def test_a_mistake_gets_one_sentence_and_costs_nothing(tmp_path, arguments, sentence):
    with ModelServer([]) as server:
        outcome = shop(tmp_path).swarm(*arguments, env={"SWARM_MODEL": "local:m", "SWARM_LOCAL_ENDPOINT": server.url})

    assert (outcome.code, len(outcome.err.splitlines()), server.requests) == (2, 1, [])
    assert sentence in outcome.err


def test_without_a_repository_or_a_commit_it_says_what_to_do(tmp_path):
    assert "Run `git init`" in swarm("fix it", cwd=tmp_path).err
    assert "no commits yet" in Project(tmp_path).write({"mine.txt": "x"}).swarm("fix it").err


def test_a_task_file_saved_on_windows_reaches_the_model_clean(tmp_path):
    (tmp_path / "task.md").write_bytes(b"\xef\xbb\xbf# Pad the cents\r\n\r\nIn labels.\r\n")
    with ModelServer(HONEST) as server:
        flags = ("--model", "local:m", "--local-endpoint", server.url, "--json")
        outcome = shop(tmp_path / "shop").swarm("-f", tmp_path / "task.md", *flags)

    assert outcome.json["branch"] == "swarm/pad-the-cents-in-labels"
    assert last_message(server.requests[0]).startswith("Task:\n# Pad the cents\n\nIn labels.\n")


def test_the_key_is_shown_and_exported_in_each_form():
    shown = swarm("key", "--json").json
    private = swarm("key", "export", "--private").out

    assert swarm("key", "export").out.strip() == shown["publicKey"]
    assert swarm("key", "export", "--pem").out.startswith("-----BEGIN PUBLIC KEY-----")
    elsewhere = swarm("key", "--json", env={"SWARM_SIGNING_KEY": private}).json
    assert (elsewhere["fingerprint"], elsewhere["source"]) == (shown["fingerprint"], "SWARM_SIGNING_KEY")


def test_help_loads_nothing_slow():
    outcome = swarm("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})

    loaded = {line.split("|")[-1].strip().split(".")[0] for line in outcome.err.splitlines()}
    assert "click" in loaded
    assert not loaded & {"anthropic", "cryptography", "git", "openai", "pydantic", "rich"}


@pytest.mark.parametrize(("command", "code"), [("ls", 0), ("git stash drop", 3)])
def test_a_reader_that_leaves_does_not_change_the_exit_code_of_json(tmp_path, command, code):
    reading, writing = os.pipe()
    os.close(reading)
    argv = [sys.executable, "-m", "swarm_orchestrator", "rules", "check", command, "--json"]
    with os.fdopen(writing, "wb") as closed:
        assert subprocess.run(argv, stdout=closed, cwd=tmp_path).returncode == code
