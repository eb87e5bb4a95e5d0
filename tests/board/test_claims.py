import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks, leases, tasks
from swarm_orchestrator.board.expiry import expire
from swarm_orchestrator.operations import claims, state
from swarm_orchestrator.operations import tasks as board
from swarm_orchestrator.operations.run import RunRequest
from tests.support.projects import Project


def claimed(database, project, caller="a", **fields):
    task = tasks.add(database, str(project.root), "Write a note", "person", **fields)
    return Path(claims.claim_task(database, caller, task.id, project.root).task.worktree)


def test_a_task_is_done_only_when_its_gates_pass_and_the_next_builds_on_it(notes, acting_as, database):
    notes.swarm("task", "add", "Write the fourth note", "--oracle", "grep -q four list.txt")
    second = tasks.add(database, str(notes.root), "Write the fifth note", "person", needs=[1], priority=0)
    with acting_as("one") as name:
        worktree = Path(notes.swarm("task", "claim", "--json").json["task"]["worktree"])
        with pytest.raises(UsageError, match="Nothing has changed"):
            claims.finish_task(database, name, 1, RunRequest())
        (worktree / "list.txt").write_text("five\n")
        refused = notes.swarm("task", "done", 1, "--json")
        assert (refused.code, refused.json["task"]["holder"]) == (1, name)
        assert "Only a person" in notes.swarm("task", "done", 1, "--override", "Trust me").err
        (worktree / "list.txt").write_text("four\n")
        done = notes.swarm("task", "done", 1, "--json")

    assert (done.code, done.json["task"]["status"]) == (0, "done")
    assert notes.git("rev-parse", f"{done.json['task']['branch']}^{{tree}}") == done.json["result"]["tree"]
    assert notes.git("status", "--porcelain") == "" and notes.read("list.txt").startswith("one")
    following = claims.claim_task(database, "b", None, notes.root).task
    assert following.id == second.id and Path(following.worktree, "list.txt").read_text() == "four\n"
    history = [(each.kind, each.data.get("verdict")) for each in board.show_task(database, 1).history][2:]
    assert history == [("task.judged", "refused"), ("task.judged", "accepted"), ("task.done", "accepted")]


def test_work_that_changes_its_own_judge_waits_for_a_person_even_once_merged(notes, database):
    worktree = claimed(database, notes)
    notes.write({"later.txt": "From main.\n"}).commit()
    notes.git("-C", worktree, "merge", "main")
    (worktree / "swarm.toml").write_text('[gates.tests]\ncommand = "true"\n')
    (worktree / "note.txt").write_text("Fine.\n")
    task, result = claims.finish_task(database, "a", 1, RunRequest())
    assert (task.status, result.assessment.candidate["paths"]) == ("review", ["note.txt", "swarm.toml"])

    notes.git("merge", task.branch)
    claims.claim_task(database, "a", 1, notes.root)
    (worktree / "note.txt").write_text("Finer.\n")
    assert claims.finish_task(database, "a", 1, RunRequest())[0].status == "review"
    (worktree / "note.txt").write_text("Mended in review.\n")
    done = claims.override_task(database, "person", 1, "I read it")
    assert notes.git("show", f"{done.tip}:note.txt") == "Mended in review."
    assert (done.status, done.verdict, done.override) == ("done", "needs-review", "I read it")
    assert board.show_task(database, 1).history[-1].data["override"] == "I read it"


def test_an_orphan_with_unsaved_work_is_flagged_and_never_removed(notes, database):
    unsaved, clean = claimed(database, notes), claimed(database, notes)
    (unsaved / "draft.txt").write_text("Half done.\n")
    expiry = expire(database, time.time() + 3600)
    assert {(each.task, each.is_orphan) for each in (*expiry.expired, *expiry.orphaned)} == {(1, True), (2, False)}
    assert expire(database, time.time() + 7200) == ([], [])
    with pytest.raises(leases.Held):
        claims.claim_task(database, "b", 1, notes.root)
    with pytest.raises(UsageError, match="Only a person"):
        claims.release_task(database, "b", 1)

    claims.hand_off(database, "person", 1, "The draft is half done.")
    taken = claims.claim_task(database, "b", 1, notes.root)
    assert (taken.task.worktree, taken.handoff.text) == (str(unsaved), "The draft is half done.")
    assert leases.worktree_at(database, str(unsaved / "draft.txt")).holder == "b"
    (clean / "kept.txt").write_text("Committed.\n")
    notes.git("-C", clean, "add", ".")
    notes.git("-C", clean, "commit", "-m", "Keep")
    shutil.rmtree(clean)
    assert Path(claims.claim_task(database, "b", 2, notes.root).task.worktree, "kept.txt").exists()

    for id in (1, 2):
        board.drop_task(database, "person", id)
    pruned = state.prune(database, "person", 0)
    assert (pruned.worktrees, pruned.kept_worktrees) == ([str(clean)], [str(unsaved)])
    assert (unsaved / "draft.txt").exists() and asks.latest(database, 9) == []


def test_an_agent_changes_only_what_is_its_own(notes, database, acting_as):
    with acting_as("one") as one, acting_as("two") as two:
        task = board.add_task(database, one, str(notes.root), "Mine")
    for attempt in (
        lambda: board.edit_task(database, two, task.id, title="Yours"),
        lambda: board.edit_task(database, one, task.id, oracle="true"),
        lambda: board.assign_task(database, one, task.id, one),
        lambda: board.drop_task(database, one, task.id),
        lambda: state.prune(database, one, 0),
    ):
        with pytest.raises(UsageError, match="Only a person"):
            attempt()
    with pytest.raises(UsageError, match="not a plain path"):
        board.edit_task(database, one, task.id, files=["../outside"])
    with pytest.raises(UsageError, match="Write each one out"):
        board.edit_task(database, one, task.id, files=["{a", "b}.py"])
    board.assign_task(database, "person", task.id, "two")
    with pytest.raises(UsageError, match="assigned to claude-two"):
        claims.claim_task(database, one, task.id, notes.root)
    assert "Task 1 is yours" in asks.deliver(database, two)[0].text
    assert claims.claim_task(database, two, None, notes.root, here=True).task.worktree is None


def test_a_worktree_borrows_dependencies_and_runs_its_own_code(tmp_path, database):
    library = Project(tmp_path / "library", {"lib.txt": "Shared.\n"})
    project = Project(
        tmp_path / "project", {"src/own.py": "", "package.json": "{}", ".worktreeinclude": ".env\nseen\n"}
    )
    project.git("submodule", "add", library.root, "vendor")
    setup = "python -c 'import dependency' && cp .env built && echo 'gitdir: /elsewhere' > .git"
    project.write(
        {
            ".gitignore": ".env\n.venv\nnode_modules\nbuilt\n_version.py\n*.pyc\n",
            "swarm.toml": f"setup = {json.dumps(setup)}",
        }
    )
    project.commit()
    shutil.rmtree(library.root)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    site = next(project.root.glob(".venv/lib/*/site-packages"))
    script = f"#!{project.root}/.venv/bin/python\nimport dependency, own, _version; print(own.__file__)\n"
    project.write(
        {site / "dependency.py": "", site / "editable.pth": f"{project.root}/src\n", ".venv/bin/where": script}
    )
    project.write({".env": "A=1\n", "seen": "", "src/_version.py": "", "node_modules/left-pad/index.js": ""})
    (project.root / ".venv/bin/where").chmod(0o755)

    worktree = claimed(database, project)
    assert subprocess.check_output([worktree / ".venv/bin/where"], text=True).strip() == str(worktree / "src/own.py")
    assert (worktree / "built").read_text() == "A=1\n" and not (worktree / "seen").exists()
    assert (worktree / "node_modules/left-pad/index.js").exists() and (worktree / "vendor/lib.txt").exists()
    assert project.git("-C", worktree, "status", "--porcelain") == ""


def test_a_worktree_lies_outside_the_checkout_and_only_an_unused_one_is_given_back(notes, database):
    used, unused = claimed(database, notes), claimed(database, notes)
    (used / "draft.txt").write_text("Half done.\n")
    notes.git("clean", "-xdff")
    again = [claims.claim_task(database, "a", id, notes.root, here=True).task.worktree for id in (1, 2)]
    assert again == [str(used), None] and (used / "draft.txt").exists() and not unused.exists()
    assert [each.task for each in leases.current(database, "worktree")] == [1]
