"""Whatever a reader is given, it returns or raises the one error that its callers expect."""

import codecs
import contextlib
import difflib
import json
import shlex
from importlib.resources import files

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import swarm_verify
from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.controller.plan import validate
from swarm_orchestrator.controller.plan_file import read_plan
from swarm_orchestrator.controller.workflow_file import read_workflow
from swarm_orchestrator.gates.compiled.progress import Program, Progress
from swarm_orchestrator.gates.coverage_reports import read_coverage
from swarm_orchestrator.gates.custom.junit_xml import read_rows
from swarm_orchestrator.gates.javascript import report as javascript
from swarm_orchestrator.gates.python import report as python
from swarm_orchestrator.gates.reported.runner import Request, Row
from swarm_orchestrator.gates.rust import libtest
from swarm_orchestrator.rules.shell.reading import calls_in
from swarm_orchestrator.system.patches import read_patch
from swarm_orchestrator.system.process import Completed
from tests.evidence.samples import KEY, events_in, sealed
from tests.faults.damage import damaged, with_odd_values
from tests.goal.test_plan_file import PLAN
from tests.rules.labelled import decided, labelled
from tests.verifier.forgery import forge

SAVED = [
    lambda text: codecs.BOM_UTF8 + text.encode(),
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
]
CONFIG = '''\
attempts = 2
immutable = ["migrations/**"]

[tests]
env = {MODE = "test"}
stall_seconds = 1.5

[gates.docs]
command = """make
docs"""
junit = "out/*.xml"
bond = {"a.md" = "x"}
'''
WORKFLOW = (files("swarm_orchestrator.controller") / "workflows/feature.toml").read_text()
MAIL = """\
From 1234 Mon Sep 17 00:00:00 2001
Subject: A change

 2 files changed

diff --git a/a.py b/b.py
rename from a.py
rename to b.py
--- a/a.py
+++ b/b.py
@@ -1,2 +1,2 @@
 x = 1
-y = 1
+y = 2
\\ No newline at end of file
diff --git a/c b/c
index 1234..5678 100644
GIT binary patch
delta 12
TcmZ3;xR7zedZvi~2SyG68I}Xy

"""
JUNIT = """<testsuite name="a"><testcase name="b" time="1.5"><failure message="c">d</failure></testcase></testsuite>"""
COBERTURA = """<coverage><class filename="a"><lines><line number="1" hits="2"/></lines></class></coverage>"""
PYTHON_EVENTS = [
    {"event": "collected", "id": "t.py::a"},
    {"event": "uncollected", "path": "u.py", "outcome": "failed"},
    {"event": "ready"},
    {"event": "started", "id": "t.py::a"},
    {"event": "result", "id": "t.py::a", "path": "t.py", "outcome": "failed", "seconds": 0.1, "reached": [0]},
    {"event": "result", "id": "t.py::planted", "outcome": "failed", "planted_ran": True},
    {"event": "trial", "number": 1, "outcome": "killed"},
    {"event": "process", "foreign": ["a"], "tampered": ["b"]},
    {"event": "finished"},
]
JAVASCRIPT_EVENTS = [
    {"event": "started", "id": "t.js::a"},
    {"event": "reached", "ids": ["t.js::a"], "reached": [0]},
    {"event": "spawned", "ids": ["t.js::a"]},
    {"event": "ended", "id": "t.js::a", "raised": True},
    {"event": "result", "file": "t.js", "name": "a", "outcome": "failed", "seconds": 0.1},
    {"event": "broken", "file": "u.js", "detail": "It does not load."},
    {"event": "finished"},
]
RUST_EVENTS = [
    {"reason": "compiler-message", "message": {"level": "error", "rendered": "It does not compile."}},
    {"type": "test", "event": "started", "name": "a"},
    {"type": "test", "event": "failed", "name": "a", "exec_time": 0.1, "stdout": "It is wrong."},
    {"type": "suite", "event": "failed"},
]
REQUEST = Request(60, lambda id: 9, watch=(("a.js", 1),))
EXITED = Completed(1, b"", "exited", 0, truncated=False)
LINES = st.lists(st.sampled_from(["a\n", "\n", "-- a/b\n", "++ b\n", "@@ -1 +1 @@\n", "é\n", "\\ x\n"]), max_size=9)


def workflow_of(data):
    return read_workflow(data, "feature", "feature.toml", lambda role: True, is_trusted=True)


def plan_of(data):
    validate(plan := read_plan(data, "plan.toml"))
    return plan


@pytest.mark.parametrize(
    ("read", "sample", "error"),
    [
        (read_patch, MAIL, UsageError),
        (plan_of, PLAN, UsageError),
        (workflow_of, WORKFLOW, UsageError),
        (lambda data: load_settings({}, data), CONFIG, UsageError),
        (read_rows, JUNIT, ValueError),
        (lambda data: list(read_coverage(data)), COBERTURA, ValueError),
        (lambda data: list(read_coverage(data)), "SF:a.py\nDA:1,2\nend_of_record\n", ValueError),
    ],
    ids=["patch", "plan", "workflow", "config", "junit", "cobertura", "lcov"],
)
def test_a_damaged_file_is_read_or_refused(read, sample, error):
    assert read(sample.encode())

    @given(damaged(sample))
    def check(text):
        with contextlib.suppress(error):
            read(text.encode(errors="surrogateescape"))

    check()


@pytest.mark.parametrize("save", SAVED, ids=["bom", "crlf", "powershell"])
def test_a_file_saved_on_windows_is_the_same_file(save):
    assert plan_of(save(PLAN)) == plan_of(PLAN.encode())
    assert workflow_of(save(WORKFLOW)) == workflow_of(WORKFLOW.encode())
    assert load_settings({}, save(CONFIG)) == load_settings({}, CONFIG.encode())
    assert read_patch(save(MAIL)).steps == read_patch(MAIL.encode()).steps


def test_a_lone_cr_ends_a_line_only_where_nothing_else_does():
    assert load_settings({}, b"# A comment\rattempts = 2\r").attempts == 2
    with pytest.raises(UsageError, match="not valid TOML"):
        load_settings({}, b"# A comment\rattempts = 2\n")


@given(LINES, LINES, st.integers(0, 3), st.sampled_from(SAVED))
def test_the_hunks_of_a_diff_turn_the_old_file_into_the_new(old, new, context, save):
    new.append("last\n")
    ((section,),) = read_patch(save("".join(difflib.unified_diff(old, new, "a/f", "b/f", n=context)))).steps

    lines = [each.encode() for each in old]
    for hunk in reversed(section.hunks):
        before = hunk.side(b" -")
        start = hunk.old_start - bool(before)
        assert lines[start : start + len(before)] == before
        lines[start : start + len(before)] = hunk.side(b" +")
    assert b"".join(lines).decode() == "".join(new)


@given(st.sampled_from(labelled("dangerous")).flatmap(damaged))
def test_any_command_gets_a_decision_and_cannot_excuse_one_before_it(command):
    assert decided(f"rm -rf /\n{command}").outcome == "deny"


@given(st.lists(st.text(" \t\n'\"\\$`(){},;|&<>#*~a", max_size=6), max_size=4))
def test_quoted_words_are_read_as_they_were_given(words):
    (call,) = calls_in(shlex.join(["program", *words]), "/here", "/home", "/here")

    assert list(call.arguments) == words


@given(with_odd_values(PYTHON_EVENTS))
def test_whatever_a_python_suite_sends_a_failure_is_not_lost(events):
    report = python.Report("planted", repeats=False, patience=lambda id: 9)
    for event in [{**PYTHON_EVENTS[4], "id": "t.py::first"}, *events]:
        report.read(json.dumps(event).encode())

    assert report.close(EXITED).cases["t.py::first"].outcome == "failed"


@given(with_odd_values(JAVASCRIPT_EVENTS))
def test_whatever_a_javascript_suite_sends_a_failure_is_not_lost(events):
    report = javascript.Report(REQUEST)
    for event in [{**JAVASCRIPT_EVENTS[4], "name": "first"}, *events]:
        report.read_result(json.dumps(event).encode())
        report.read_note(json.dumps(event).encode())

    assert report.close(EXITED, is_built=False).rows[0].outcome == "failed"


@given(with_odd_values(RUST_EVENTS))
def test_whatever_a_rust_suite_prints_a_failure_is_not_lost(events):
    progress = Progress(None, REQUEST)
    progress.programs["p"] = program = Program({}, lambda name: Row("t.rs", name, "failed"))
    stream = libtest.Stream(progress)
    stream.read("swarm: starts p")
    for event in [{**RUST_EVENTS[2], "name": "first"}, *events]:
        stream.read(json.dumps(event).replace('{"type"', '{ "type"'))

    assert program.rows["first"].outcome == "failed"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_signed_journal_of_any_shape_gets_a_report(tmp_path, capsys, data):
    """Unlike a tampered one, it claims the verdict that it gives, and so is shown in full."""
    runs = {"base": ["failed"], "head": ["passed"], "author": "person", "refactor": False}
    tests = [{"id": "t", "base": ["passed"], "head": ["failed"], "path": "t.py", "line": 1}]
    bundle = tmp_path / "bundle"
    if not bundle.exists():
        (tmp_path / "events").write_text(json.dumps(events_in(sealed(tmp_path, tests=tests, oracle=runs))))
    forge(bundle, data.draw(with_odd_values(json.loads((tmp_path / "events").read_text()))))
    arguments = [str(bundle), "--signer", KEY.fingerprint]

    code = swarm_verify.main([*arguments, "--json"])

    assert json.loads(capsys.readouterr().out)["exitCode"] == code == swarm_verify.main(arguments)
    assert capsys.readouterr().out.startswith("integrity")
