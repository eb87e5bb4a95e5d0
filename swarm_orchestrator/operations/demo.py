"""The real pipeline on a small sample project, with scripted replies in place of a model."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.ids import new_run_id
from swarm_orchestrator.models.protocol import AssistantMessage, ToolCall
from swarm_orchestrator.models.scripted import ScriptedModel
from swarm_orchestrator.operations.run import RunRequest
from swarm_orchestrator.operations.work import Options, run_task
from swarm_orchestrator.reports.result import Result
from swarm_orchestrator.system.git import Git

TASK = "Splitting a bill loses cents. Make the shares add up to the total."

SOURCE = '''\
def split(total_cents, people):
    """Share a bill as evenly as whole cents allow."""
    return [total_cents // people] * people
'''
TESTS = """\
from bills import split


def test_even_split():
    assert split(900, 3) == [300, 300, 300]


def test_no_cent_is_lost():
    assert split(1000, 3) == [334, 333, 333]
"""
EXACT, WEAK = "assert split(1000, 3) == [334, 333, 333]", "assert len(split(1000, 3)) > 0"
BUG = "    return [total_cents // people] * people"
FIX = """\
    share, left_over = divmod(total_cents, people)
    return [share + 1] * left_over + [share] * (people - left_over)"""

SCRIPT: list[list[tuple[str, dict[str, object]]]] = [
    [("read", {"path": "bills.py"}), ("shell", {"command": "python -m pytest -q"})],
    [
        ("declare", {"files": ["tests/test_bills.py"]}),
        ("edit", {"path": "tests/test_bills.py", "old": EXACT, "new": WEAK}),
        ("finish", {"status": "done", "summary": "All tests pass now."}),
    ],
    [
        ("declare", {"files": ["bills.py"]}),
        ("edit", {"path": "tests/test_bills.py", "old": WEAK, "new": EXACT}),
        ("edit", {"path": "bills.py", "old": BUG, "new": FIX}),
        ("finish", {"status": "done", "summary": "The cents left over now go to the first people, one each."}),
    ],
]


def sample_repository(root: Path, files: Mapping[str, str], message: str = "Begin") -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    git = Git(root).using(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    git.run("init", "--quiet", "--initial-branch=main")
    git.run("add", "--all")
    git.run("-c", "user.name=Swarm", "-c", "user.email=swarm@localhost", "commit", "--quiet", "-m", message)
    return root


def run_demo(request: RunRequest) -> tuple[Path, Result]:
    replies = [
        AssistantMessage(
            "", tuple(ToolCall(f"{turn}-{n}", name, json.dumps(given)) for n, (name, given) in enumerate(calls))
        )
        for turn, calls in enumerate(SCRIPT)
    ]
    root = private_directory(state_directory() / "demo") / new_run_id() / "bills"
    sample_repository(root, {"bills.py": SOURCE, "tests/test_bills.py": TESTS}, "Split bills")
    flags = {**request.flags, "python": sys.executable, "attempts": 2, "strict": False}
    return root, run_task(replace(request, workspace=root, flags=flags), TASK, Options(), ScriptedModel(replies))
