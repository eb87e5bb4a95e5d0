import pytest

from swarm_orchestrator.gates.custom.junit_xml import read_rows
from tests.support.projects import BUG, FIX, Project, judged

TEST = "test/sum.test.js"
HEADER = "const test = require('node:test');\nconst assert = require('node:assert');\nconst sum = require('../sum');\n"
NODE = {
    "sum.js": "module.exports = (a, b) => a + b;\n",
    TEST: HEADER
    + "test('adds', () => {\n  assert.equal(sum(1, 2), 3);\n  assert.equal(sum(2, 2), 4);\n});\n"
    + "test('was always red', () => {\n  assert.equal(sum(1, 1), 3);\n});\n",
    "swarm.toml": """\
        [gates.tests]
        command = "node --test --test-reporter=junit --test-reporter-destination=$SWARM_JUNIT"
        bond = { "test/bond.test.js" = "require('node:test')('bond', () => { throw 1; });" }
        """,
}
NO_YOLO = "[gates.words]\ncommand = '! grep -rn YOLO shop --include=*.py'\n"


@pytest.fixture
def node_project(tmp_path, tool):
    tool("node")
    return lambda files=None: Project(tmp_path / "sum", {**NODE, **(files or {})})


@pytest.mark.parametrize(
    ("edits", "verdict", "kinds"),
    [
        ([("sum.js", "a + b", "b + a"), (TEST, "'adds'", "'sums'")], "accepted", set()),
        ([("sum.js", "a + b", "a * b")], "refused", {"new-failure"}),
        ([("sum.js", "a + b", "a * b"), (TEST, "2), 3", "2), 2")], "needs-review", {"expectation-changed"}),
        ([(TEST, "  assert.equal(sum(2, 2), 4);\n", "")], "needs-review", {"test-weakened"}),
    ],
)
def test_junit_compares_test_by_test_on_a_red_base(node_project, edits, verdict, kinds):
    project = node_project()
    for edit in edits:
        project.replace(*edit)
    outcome = judged(project)
    assert (outcome.verdict, outcome.kinds("refuse", "review")) == (verdict, kinds)
    assert "already-failing" in outcome.kinds()


def test_a_committed_report_is_never_read(tmp_path):
    config = "[gates.tests]\ncommand = 'true'\njunit = 'report.xml'\n"
    project = Project(
        tmp_path / "p", {"swarm.toml": config, "report.xml": "<testsuite><testcase name='a'/></testsuite>"}
    )
    outcome = judged(project.write({"a.c": "int a;\n"}))
    assert outcome.verdict == "inconclusive"
    assert "wrote no report" in outcome.out


def test_a_report_with_entities_is_not_parsed():
    with pytest.raises(ValueError, match="DOCTYPE"):
        read_rows(b"<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite><testcase name='&b;'/></testsuite>")


def test_an_exit_code_is_no_answer_on_a_red_base(node_project):
    outcome = judged(node_project().replace("sum.js", "a + b", "b + a"), "--gate", "tests=node --test")
    assert outcome.verdict == "inconclusive"


def test_an_exit_code_suite_runs_the_bases_tests_in_the_projects_environment(shop_with):
    project = shop_with({}).replace("shop/prices.py", "$", "EUR").replace("tests/test_prices.py", "$", "EUR")
    outcome = judged(project, "--gate", "tests=python -m pytest -q")
    assert (outcome.verdict, outcome.kinds("review")) == ("needs-review", {"expectation-changed"})


@pytest.mark.parametrize(
    ("files", "kinds"),
    [
        ({"swarm.toml": NO_YOLO}, {"new-diagnostic"}),
        ({"swarm.toml": NO_YOLO + "blocking = false\n"}, {"advisory-diagnostic"}),
        ({"swarm.toml": NO_YOLO, "shop/old.py": "# YOLO\n"}, {"new-diagnostic", "already-failing"}),
    ],
)
def test_an_exit_code_gate_reports_what_the_change_adds(shop_with, files, kinds):
    outcome = judged(shop_with(files).append("shop/prices.py", "# YOLO\n"))
    assert outcome.kinds() == kinds
    assert outcome.finding(min(kinds - {"already-failing"}))["line"] == 9


def test_a_gate_that_passes_its_bond_is_vacuous(shop_with):
    project = shop_with({"swarm.toml": NO_YOLO + "bond = { 'shop/a.txt' = 'YOLO' }\n"})
    assert judged(project.replace("shop/prices.py", BUG, FIX)).kinds("refuse") == {"vacuous-gate"}


def test_a_change_cannot_rewrite_the_script_that_judges_it(shop_with):
    project = shop_with({"check.sh": "! grep YOLO README.md\n"}).write({"check.sh": "true\n", "README.md": "YOLO\n"})
    assert judged(project, "--gate", "words=sh check.sh").finding("config-changes-outcome")["path"] == "check.sh"


def test_nor_can_it_blunt_that_script_for_the_next_change(shop_with):
    project, check = shop_with({"check.sh": "! grep YOLO README.md\n"}), ("--gate", "words=sh check.sh")
    assert judged(project.append("check.sh", "\n# No shouting.\n"), *check).verdict == "accepted"
    assert judged(project.append("check.sh", "true\n"), *check).finding("policy-edited")["path"] == "check.sh"


def test_a_command_that_cannot_start_is_inconclusive(shop_with):
    outcome = judged(shop_with({}).replace("shop/prices.py", BUG, FIX), "--gate", "lint=no-such-program")
    assert outcome.verdict == "inconclusive"
    assert "could not start" in outcome.out


def test_a_bond_outside_the_repository_is_bad_config(shop_with):
    outcome = judged(shop_with({"swarm.toml": NO_YOLO + "bond = { '../a' = '' }\n"}))
    assert outcome.code == 2
    assert "gates.words.bond" in outcome.err
