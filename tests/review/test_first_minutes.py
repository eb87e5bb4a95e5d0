import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from swarm_orchestrator.base.config import load_settings
from tests.goal.notes import Notes
from tests.review.records import call
from tests.support.model_server import ModelServer
from tests.support.projects import SHOP, Project

SCRIPTS = Path(sys.executable).parent


@pytest.mark.parametrize(
    ("files", "words", "command"),
    [
        ({**SHOP, "shop/migrations/0001.py": "", "go.mod": ""}, ["Found python, go", '["shop/migrations/"]'], None),
        ({"Makefile": "all:\n\ntest: all\n", "main.c": ""}, [], "make test"),
        ({"notes.txt": ""}, ["No tests were found"], None),
    ],
)
def test_init_writes_what_it_detects_and_each_example_is_valid(tmp_path, files, words, command):
    project = Project(tmp_path, files)
    assert call("init", "--workspace", project.root).code == 0
    text = project.read("swarm.toml")

    assert all(each in text for each in words) and len(text.splitlines()) < 20
    assert getattr(load_settings({}, text.encode()).gates.get("tests"), "command", None) == command
    assert load_settings({}, re.sub(r"(?m)^# (?=\[|\w+ = )", "", text).encode()).strict
    assert "--force" in call("init", "--workspace", project.root).err


def checkup(project, *flags):
    outcome = call("doctor", "--json", "--workspace", project, *flags)
    return outcome.code, {each["name"]: each for each in outcome.json["checks"]}


def test_doctor_names_each_gap_with_its_fix_and_applies_the_safe_ones(tmp_path, home, monkeypatch, tool):
    tool("tmux")
    notes = Notes(tmp_path).append("swarm.toml", "blocking = true\n")
    (tmp_path / "swarm").write_text("#!/bin/sh\necho Something else\n")
    (tmp_path / "swarm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SWARM_MODEL", "anthropic:any")

    code, checks = checkup(notes.root)
    assert code == 0 and checks["tests"]["message"].startswith("sh test.sh")
    assert {name for name, each in checks.items() if each["fix"]} == {"repository", "model", "key", "name"}
    assert "ANTHROPIC_API_KEY" in checks["model"]["fix"] and not (home / ".config").exists()
    aliased = f"shopt -s expand_aliases\n{checks['name']['fix']}\nswarm --version"
    assert subprocess.check_output(["bash", "-c", aliased]).startswith(b"swarm ")

    assert checkup(notes.root, "--fix")[1]["key"]["status"] == "fixed"
    (key := home / ".config/swarm/signing-key").chmod(0o644)
    notes.commit()
    monkeypatch.setenv("PATH", f"{SCRIPTS}:{os.environ['PATH']}")
    with ModelServer([]) as server:
        monkeypatch.setenv("SWARM_MODEL", "local:m")
        monkeypatch.setenv("SWARM_LOCAL_ENDPOINT", server.url)
        code, checks = checkup(notes.root, "--fix")
    assert {each["status"] for each in checks.values()} == {"ok", "fixed"} and key.stat().st_mode & 0o777 == 0o600


def test_doctor_fails_where_nothing_could_be_judged(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARM_AGENT", "cmd:true")
    code, checks = checkup(tmp_path)
    assert code == 4 and "git init" in checks["repository"]["fix"]
    code, checks = checkup(Project(tmp_path, {"notes.txt": ""}).root)
    assert code == 4 and "swarm init" in checks["tests"]["fix"]


def test_help_leads_with_the_four_main_commands():
    assert re.findall(r"(?m)^  ([a-z]+) {2,}", call("--help").out)[:4] == ["run", "parallel", "ci", "verify"]


def test_bash_completes_commands_and_their_flags():
    script = 'eval "$(swarm completion bash)"\n'
    for words in ("swarm appro", "swarm ci --hea", "swarm verify b --sig", "swarm report --format sa"):
        script += f"COMPREPLY=(); COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _swarm_completion swarm\n"
        script += 'echo "${COMPREPLY[@]}"\n'
    env = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env).split() == [
        b"approve",
        b"--head",
        b"--signer",
        b"sarif",
    ]
