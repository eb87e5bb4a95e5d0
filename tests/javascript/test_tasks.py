"""Whole tasks, oracles, and repositories with more than one ecosystem."""

import sys

from tests.javascript.shops import Shop, gate, manifest
from tests.support.model_server import ModelServer
from tests.support.projects import BUG, FIX, RED_TEST, SHOP, Project, judged
from tests.support.turns import DONE, edit, shell, turn

RED = 'it("pads", () => assert.strictEqual(label(1205), "$12.05"));\n'
PAD = ("${cents % 100}", '${String(cents % 100).padStart(2, "0")}')


def run_task(project, *calls, flags=()):
    with ModelServer([turn(("declare", {"files": ["**"]}), *calls), turn(DONE)]) as server:
        model = ("--model", "local:scripted", "--local-endpoint", server.url)
        outcome = project.swarm("Pad the cents in labels", "--json", "--no-mutation", *model, *flags)
    return outcome, [str(request["messages"]) for request in server.requests]


def suites(outcome):
    return {each["name"]: each["status"] for each in outcome.json["gates"] if "tests" in each["name"]}


def test_a_task_on_a_typescript_project(tmp_path, modules):
    shop = Shop(tmp_path, modules, "vitest")
    shop.append(shop.tests, RED).commit()
    outcome, (briefing, after) = run_task(shop, edit(shop.source, *PAD), shell("vitest run"))
    assert (outcome.verdict, outcome.json["tests"]["turnedGreen"]) == ("accepted", [f"{shop.tests}::pads"])
    assert "vitest run" in briefing
    assert "4 passed" in after
    assert shop.git("diff", "--name-only", "main", outcome.json["branch"]) == shop.source


def test_python_and_typescript_in_one_repository(tmp_path, modules):
    shop = Shop(tmp_path, modules, "tsx", SHOP)
    shop.append(shop.tests, RED).append("tests/test_prices.py", RED_TEST).commit()
    python = ("--python", sys.executable)
    both = shell("python -m pytest -q && node --test --import=tsx test/*.test.ts")
    outcome, (_, after) = run_task(shop, edit(shop.source, *PAD), edit("shop/prices.py", BUG, FIX), both, flags=python)
    assert (outcome.verdict, suites(outcome)) == ("accepted", {"tests": "pass", "javascript-tests": "pass"})
    assert len(outcome.json["tests"]["turnedGreen"]) == 2
    assert not outcome.kinds()
    assert all(text in after for text in ("4 passed", "pass 4"))

    assert suites(judged(shop.replace(shop.source, *PAD), *python)) == {"javascript-tests": "pass"}


def test_a_project_that_the_change_creates_beside_a_python_script(tmp_path, tool):
    tool("node")
    project = Project(tmp_path, {"release.py": "print('released')\n"})
    test = 'require("node:test")("adds", () => require("node:assert").equal(require("./sum")(1, 2), 3));\n'
    files = {"package.json": manifest(), "sum.js": "module.exports = (a, b) => a + b;\n", "sum.test.js": test}
    outcome = judged(project.write({f"web/{name}": text for name, text in files.items()}))
    assert (outcome.verdict, suites(outcome)) == ("accepted", {"tests:web": "pass"})


def test_an_oracle_is_measured_for_reach_and_mutants(tmp_path, tool):
    tool("node")
    shop = Shop(tmp_path, None, "node", {"swarm.toml": "[mutants]\nmost = 4\nseconds = 120\n"}).add_shipping()
    claim = "import('./src/prices.js').then((m) => assert(m.shipping(6000) === 0 && m.shipping(10) === 401))"
    outcome = shop.swarm("gates", "--json", "--oracle", f'node -e "{claim}"')
    assert outcome.json["answers"]["task"] == "accepted"
    assert outcome.finding("refused-on-reach")["line"] == shop.line("is negative")
    assert "ran 4 of 5 added lines, 2 of 4 mutants killed" in gate(outcome, "oracle")["summary"]


def test_a_deletion_in_a_language_without_tests_is_a_gap(tmp_path, tool):
    tool("node")
    files = {"core/Cargo.toml": "[package]\n", "core/src/lib.rs": "fn one() {}\npub fn two() { one() }\n"}
    # The tests happen to hold this directory's name, which makes the file look like their data.
    shop = Shop(tmp_path, None, "node", files | {"refuses/rate.py": "RATE = 1\n"})
    outcome = judged(shop.replace("core/src/lib.rs", "fn one() {}\n", "").replace("refuses/rate.py", "1", "("))
    gaps = {each["path"] for each in outcome.json["findings"] if each["kind"] == "unmeasured"}
    assert gaps == {"core/src/lib.rs", "refuses/rate.py"}


def test_an_oracle_may_be_nodes_own_runner(tmp_path, tool):
    tool("node")
    shop = Shop(tmp_path, None, "node")
    shop.append(shop.tests, RED).commit()
    outcome = judged(shop.replace(shop.source, *PAD), "--oracle", "node --test")
    assert "passed with the change, ran 1 of 1 added lines" in gate(outcome, "oracle")["summary"]
