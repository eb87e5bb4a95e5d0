"""What is read from manifests alone."""

import pytest

from swarm_orchestrator.gates.javascript.arguments import options_and_targets
from swarm_orchestrator.gates.javascript.declared import satisfies
from swarm_orchestrator.gates.javascript.packages import Packages
from swarm_orchestrator.gates.javascript.plan import suites
from swarm_orchestrator.gates.javascript.registry import RegistrySettings
from swarm_orchestrator.gates.javascript.scripts import calls
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.repository import Repository
from tests.javascript.shops import manifest
from tests.support.projects import Project

OTHER_SCRIPTS = {"lint": "eslint .", "quick": "jest --env node", "build": "tsc", "t:a": "mocha a", "t:b": "mocha b"}
SCRIPTS = {
    "npm run lint && npm run quick -- --silent": ["jest --env node --silent"],
    "cross-env A='x y' c8 --reporter lcov --100 node --test test/*.js": ["A='x y' node --test test/*.js"],
    "node --experimental-vm-modules node_modules/jest/bin/jest.js": ["NODE_OPTIONS=--experimental-vm-modules jest"],
    "pnpm build && yarn vitest watch --dir src 2>&1 | tee log || true": ["tsc", "vitest run --dir src"],
    "run-s lint t:*": ["mocha a", "mocha b"],
    "tsx --test -r ./setup.ts a.ts && tsc --noEmit": ["node --test --import=tsx --require=./setup.ts a.ts"],
    "xo && ava": ["ava"],
    "node scripts/generate.js && node run-tests.js": ["node scripts/generate.js", "node run-tests.js"],
    'echo "Error: no test specified" && exit 1': [],
    "pnpm -r run test": [],
    "eslint .": [],
    "npm test": [],
}


def packages_of(tmp_path, files):
    project = Project(tmp_path / "project", files)
    clone = PrivateClone(tmp_path / "clone", Repository.discover(project.root), project.git("rev-parse", "HEAD"), 0)
    return Packages(clone, clone.tree_of("base"))


def test_what_a_test_script_really_runs(tmp_path):
    files = {f"p{at}/package.json": manifest(scripts={"test": each} | OTHER_SCRIPTS) for at, each in enumerate(SCRIPTS)}
    plans = suites(packages_of(tmp_path, files))
    found = {at: [each.text for each in (*plan.builds, *plan.steps)] for at, plan in plans.items()}
    assert found == {f"p{at}": expected for at, expected in enumerate(SCRIPTS.values()) if expected}


def test_a_check_that_no_gate_makes_is_known_not_to_run(tmp_path):
    scripts = {"test": "run-s lint test:* && publint", "lint": "own-linter", "test:unit": "jest"}
    scripts["test:types"] = "tsc -p types && tsd && node types.js"
    plans = suites(packages_of(tmp_path, {"package.json": manifest(scripts=scripts)}))
    assert plans[""].not_run == ("node types.js", "publint")


def test_workspaces_and_manifests_that_are_no_project(tmp_path):
    tested = {"scripts": {"test": "vitest"}}
    packages = packages_of(
        tmp_path,
        {
            "package.json": manifest(scripts={"test": "turbo test"}),
            "pnpm-workspace.yaml": "packages: ['packages/*', '!packages/apart']",
            "packages/core/package.json": manifest(name="core", **tested),
            "packages/app/package.json": manifest(name="app", dependencies={"core": "workspace:*"}, **tested),
            "packages/apart/package.json": manifest(name="apart", dependencies={"core": "^1"}, **tested),
            "packages/app/test/fixtures/one/package.json": manifest(**tested),
            "examples/one/package.json": manifest(**tested),
            "broken/package.json": "[",
        },
    )
    assert set(suites(packages)) == {"packages/core", "packages/app", "packages/apart"}
    assert packages.linked(packages.at("packages/app")) == {"core": "packages/core"}
    assert packages.linked(packages.at("packages/apart")) == {}


def test_a_script_before_another_runs_first():
    assert [each.text for each in calls({"pretest": "tsc", "test": "mocha"}, "test")] == ["tsc", "mocha"]


@pytest.mark.parametrize(
    ("kind", "words", "expected"),
    [
        ("jest", "-u --env node --coverage --runInBand unit", (["--env=node", "--runInBand"], ["unit"])),
        ("mocha", "-R spec --bail --require x test/", (["--require", "x", "test/"], [])),
        ("node", "--test-reporter spec --import tsx a.ts", (["--import=tsx"], ["a.ts"])),
    ],
)
def test_arguments_that_would_alter_results_are_left_out(kind, words, expected):
    assert options_and_targets(kind, words.split()) == expected


def test_whether_an_installed_version_will_do():
    met = {"^1.2.0": "1.9.0", "~1.2": "1.2.7", "1": "1.4.0", ">=2": "3.0.0", "^0.2.1": "0.2.5", "1 || 2": "7.0.0"}
    unmet = {"^1.2.0": "2.0.0", "^1.3.0": "1.2.9", "~1.2": "1.3.0", "1.2.3": "1.2.4", "^0.2.1": "0.3.0"}
    assert all(satisfies(version, wanted) for wanted, version in met.items())
    assert not any(satisfies(version, wanted) for wanted, version in unmet.items())


def test_no_form_of_credential_reaches_an_install_script_or_a_message():
    secret = {
        "YARN_NPM_AUTH_IDENT": "me:hidden1",
        "YARN_NPM_AUTH_TOKEN": "hidden2",
        "npm_config__authToken": "hidden3",
        "npm_config_registry": "https://hidden4@registry.test/",
        "https_proxy": "http://me:hidden5@proxy.test",
    }
    npmrc = "cafile=/etc/ca.pem\n//registry.test/:keyfile=/me/key.pem\n//registry.test/:certfile=/me/own.pem"
    settings = RegistrySettings(secret | {"no_proxy": "localhost"}, npmrc)
    assert settings.without_credentials == {"no_proxy": "localhost"}
    assert "hidden" not in settings.scrub(" ".join(secret.values()))
    assert list(map(str, settings.certificates)) == ["/etc/ca.pem"]
