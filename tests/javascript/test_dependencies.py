import os

import pytest

from tests.goal.notes import statuses, task
from tests.javascript.registry import TOKEN, Registry
from tests.javascript.shops import Shop, gate, manifest, places
from tests.support.projects import Project, judged

SAYS_IF_BUILT = 'module.exports = require("fs").existsSync(__dirname + "/built");'
BUILDING = {"scripts": {"postinstall": "touch built"}}
TEST = 'require("node:test")("{0}", () => require("node:assert").strictEqual(require("{0}"), {1}));\n'
TESTED = {"scripts": {"test": "node --test"}}


@pytest.fixture
def registry(home, monkeypatch, tool):
    tool("npm")
    registry = Registry()
    registry.publish("old", SAYS_IF_BUILT, **BUILDING)
    registry.publish("new", SAYS_IF_BUILT, **BUILDING)
    registry.publish("plain", "module.exports = 1;")
    (home / ".npmrc").write_text(registry.npmrc)
    monkeypatch.setenv("REGISTRY_TOKEN", TOKEN)
    yield registry
    registry.close()


def workspace(root, files, sibling="*"):
    members = {
        "packages/core/package.json": manifest(name="core", dependencies={"plain": "^1.0.0"}),
        "packages/core/index.js": 'module.exports = require("plain") + 1;\n',
        "packages/app/package.json": manifest(name="app", dependencies={"core": sibling}, **TESTED),
        "packages/app/app.test.js": TEST.format("core", 2),
        "packages/other/package.json": manifest(name="other", **TESTED),
        "packages/other/other.test.js": 'require("node:test")("other", () => {});\n',
    }
    root_manifest = manifest(private=True, workspaces=["packages/*"], scripts={"test": "npm test --workspaces"})
    return Project(root, {".gitignore": "node_modules\n", "package.json": root_manifest} | members | files)


def assert_the_break_in_core_is_seen(project):
    outcome = judged(project.replace("packages/core/index.js", "+ 1", "+ 2"))
    assert outcome.verdict == "refused", outcome.out
    assert [each["name"] for each in outcome.json["gates"] if "tests" in each["name"]] == ["tests:packages/app"]
    assert "3 !== 2" in outcome.finding("new-failure")["detail"]


def test_the_base_is_installed_once_and_a_change_runs_no_install_script(tmp_path, registry, home):
    files = {
        "package.json": manifest(dependencies={"old": "^1.0.0"}, **TESTED),
        "a.test.js": TEST.format("old", "true"),
    }
    project = Project(tmp_path, files)
    project.write({"package.json": manifest(dependencies={"old": "^1.0.0", "new": "^1.0.0"}, **TESTED)})
    outcome = judged(project.append("a.test.js", TEST.format("new", "false")))
    assert gate(outcome, "tests")["summary"] == "2 passed"
    assert "`new@^1.0.0`" in outcome.finding("added-dependency")["message"]
    assert not list(home.glob(".cache/**/node_modules/new"))

    project.git("checkout", ".")
    registry.requests.clear()
    assert gate(judged(project.append("a.test.js", "// A comment.\n")), "tests")["summary"] == "1 passed"
    assert not registry.requests

    project.write({"package.json": manifest(dependencies={"old": f"git+http://{registry.host}/old"}, **TESTED)})
    assert "gives old by its address" in gate(judged(project), "tests")["summary"]
    assert not registry.requests


def test_what_an_earlier_task_of_a_goal_added_is_never_installed_as_the_users_own(tmp_path, registry, home):
    project = Project(
        tmp_path / "shop", {"package.json": manifest(**TESTED), "a.test.js": TEST.format("fs", "require('fs')")}
    )
    adding = manifest(dependencies={"new": "^1.0.0"}, **TESTED)
    agent = f"""case $SWARM_TASK_ID in add) echo '{adding}' > package.json;;
        use) echo '{TEST.format("new", "false")}' > b.test.js;; esac"""
    (tmp_path / "plan.toml").write_text('goal = "Use it"\n' + task("add", ["**"]) + task("use", ["**"], ["add"]))

    outcome = project.swarm("parallel", "--plan", "../plan.toml", "--json", "--no-mutation", "--agent", f"cmd:{agent}")

    assert (statuses(outcome), gate(outcome, "tests")["summary"]) == ({"add": "landed", "use": "landed"}, "2 passed")
    assert not list(home.glob(".cache/**/node_modules/new"))


@pytest.mark.parametrize(
    ("files", "sibling"),
    [
        ({"pnpm-workspace.yaml": "packages: ['packages/*']\n"}, "workspace:*"),
        ({"yarn.lock": "# yarn lockfile v1\n"}, "*"),
    ],
    ids=["pnpm", "yarn"],
)
def test_a_workspace_is_installed_by_its_own_manager(tmp_path, registry, modules, monkeypatch, files, sibling):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{modules / '.bin'}")
    assert_the_break_in_core_is_seen(workspace(tmp_path, files, sibling))


def test_the_users_workspace_links_lead_to_the_checkout(tmp_path, tool):
    tool("node")
    project = workspace(tmp_path, {})
    plain = {"package.json": manifest(name="plain"), "index.js": "module.exports = 1;\n"}
    project.write({f"node_modules/plain/{name}": text for name, text in plain.items()})
    (tmp_path / "node_modules/core").symlink_to("../packages/core")
    # Were the link followed, the base would fail too, and the break would look old.
    assert_the_break_in_core_is_seen(project)


def test_typescript_that_is_built_first_is_measured_through_its_maps(tmp_path, modules):
    options = (
        '{"compilerOptions": {"outDir": "dist", "module": "nodenext", "noCheck": true, "types": [], "lib": ["es5"]}}'
    )
    files = {"tsconfig.json": options, "swarm.toml": "detect_gates = false\n"}
    scripts = {"pretest": "tsc", "test": "node --test dist/test/*.js"}
    shop = Shop(tmp_path, modules, "tsx", files, scripts=scripts, devDependencies={"typescript": "*"})
    outcome = judged(shop.add_shipping().replace(shop.tests, 'it("labels"', 'it.skip("labels"'))
    assert outcome.finding("unreached-line")["line"] == shop.line("is negative")
    assert outcome.finding("test-silenced")["path"] == shop.tests


def test_lines_that_only_a_dependent_package_runs_are_reached(tmp_path, tool):
    tool("node")
    own = {"package.json": manifest(name="core", **TESTED), "own.test.js": TEST.format("./index.js", 2)}
    own |= {"index.js": "module.exports = 2;\n", "sign.js": "module.exports = function (n) {\n  return 1;\n};\n"}
    files = {f"packages/core/{name}": text for name, text in own.items()}
    files["packages/app/app.test.js"] = TEST.format("core/sign", 1).replace('sign"), 1', 'sign")(5), 1')
    guarded = "if (n < 0) {\n    return -1;\n  }\n  return Math.min(n, 1);"
    outcome = judged(workspace(tmp_path, files).replace("packages/core/sign.js", "return 1;", guarded))
    assert outcome.verdict == "accepted", outcome.out
    assert places(outcome, "unreached-line") == [("packages/core/sign.js", 3)]
    assert "2 of 2 added lines ran" in gate(outcome, "tests:packages/app")["summary"]
