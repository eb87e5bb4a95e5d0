import pytest

from swarm_orchestrator.gates.python.environment.declarations import read_declarations
from swarm_orchestrator.gates.python.environment.needs import needs_of
from swarm_orchestrator.gates.python.environment.project import project_directories
from swarm_orchestrator.gates.python.environment.workspace import Workspace
from tests.environments.wheels import Trial
from tests.support.projects import Project

NAMED = '[project]\nname = "shop"\nversion = "1"\n'
UNITTEST = {"shop.py": "", "tests/test_shop.py": "import unittest\n"}


def needs(tmp_path, files):
    bench = Trial(Project(tmp_path / "shop", {**UNITTEST, **files})).bench
    workspace = Workspace(bench)
    return needs_of(workspace.declarations(bench.base_tree, ""), [], workspace.usage(bench.base_tree, ""))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pyproject.toml": NAMED + 'dependencies = ["a"]\n[project.optional-dependencies]\n'
             'fast = ["b"]\ntests = ["shop[fast]", "c", "tox"]\ndocs = ["sphinx"]\ngpu = ["torch"]'},
            {"a", "b", "c"},
        ),
        ({"pyproject.toml": '[dependency-groups]\nx = ["a"]\ntest = [{include-group = "x"}]\ndev = ["b"]'}, {"a"}),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["a", "ruff", "pre-commit"]'}, {"a"}),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\na = "^0.2.1"\n'
             'b = {version = "1", optional = true}\n[tool.poetry.group.test.dependencies]\nc = "~1.4"\nd = "*"'},
            {"a<0.3,>=0.2.1", "c<1.5,>=1.4", "d"},
        ),
        ({"pyproject.toml": '[tool.hatch.envs.hatch-test]\nextra-dependencies = ["a"]'}, {"a"}),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["a"]'}, {"a"}),
        ({"Pipfile": '[packages]\na = "*"\n[dev-packages]\nb = "==2"'}, {"a", "b==2"}),
        ({"setup.cfg": "[options]\ninstall_requires =\n  a\n[options.extras_require]\ntesting =\n  b"}, {"a", "b"}),
        ({"setup.py": 'NEEDED = ["a"]\nsetup(install_requires=NEEDED, tests_require=["b"])'}, {"a", "b"}),
        (
            {"requirements/base.txt": "a==1 \\\n  --hash=sha256:0\n--index-url http://localhost/\n",
             "requirements/test.txt": "-r base.txt\n-e .\nb  # why\n", "requirements/docs.txt": "c"},
            {"a==1", "b"},
        ),
        ({"requirements-test.txt": "a\npytest-flake8\ncoveralls"}, {"a"}),
        ({"requirements.txt": "a==1\r\n".encode("utf-16")}, {"a==1"}),
        (
            {"tox.ini": "[testenv]\ndeps =\n  -r{toxinidir}/x.txt\n  old: b<2\n  new: b>=2\n[testenv:lint]\ndeps = c",
             "x.txt": "a", "tests/test_b.py": "import b"},
            {"a", "b"},
        ),
        ({"pyproject.toml": "not = [toml", "setup.py": "def (", "tox.ini": "\0"}, set()),
        ({"pyproject.toml": 'project = 3\n[dependency-groups]\ntest = [1, "???", {include-group = "test"}]'}, set()),
    ],
)  # fmt: skip
def test_what_the_tests_need_is_read_from_any_manifest(tmp_path, files, expected):
    assert set(needs(tmp_path, files).everything) == expected


def test_only_well_known_names_are_installed_undeclared(tmp_path):
    files = {
        "tests/test_shop.py": "import freezegun\nimport reqeusts\n",
        "pytest.ini": "[pytest]\naddopts = --cov=shop",
    }
    assert needs(tmp_path, files).undeclared == ("freezegun", "pytest-cov", "pytest>=7")


def test_a_tool_is_declared_at_its_locked_version(tmp_path):
    lock = '[[package]]\nname = "ruff"\nversion = "0.6.9"\n'
    files = {"pyproject.toml": '[dependency-groups]\nlint = ["ruff>=0.5", "mypy<2"]', "uv.lock": lock}
    bench = Trial(Project(tmp_path / "shop", files)).bench
    declarations = read_declarations(bench.clone, bench.base_tree, "")
    found = [declarations.requirement_for(tool) for tool in ("ruff", "mypy", "black")]
    assert found == ["ruff==0.6.9", "mypy<2", None]


def member(directory, name, needs="", tested=True):
    return {
        f"{directory}/pyproject.toml": f'[project]\nname = "{name}"\nversion = "1"\ndependencies = [{needs}]\n',
        f"{directory}/src/{name}/__init__.py": "VALUE = 1\n",
        **(
            {f"{directory}/tests/test_{name}.py": f"import {name}\ndef test_it():\n    assert {name}.VALUE\n"}
            if tested
            else {}
        ),
    }


@pytest.fixture
def monorepo(tmp_path):
    files = member("libs/core", "core") | member("apps/web", "web", '"core"') | member("apps/cron", "cron")
    asides = (
        member("examples/demo", "demo") | member("apps/web/tests/data/x", "x") | member("idle", "idle", tested=False)
    )
    return Project(tmp_path / "all", files | asides)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"apps/cron/src/cron/new.py": "A = 1"}, ["apps/cron"]),
        ({"libs/core/src/core/new.py": "A = 1"}, ["apps/web", "libs/core"]),
        ({"shared.json": "{}"}, ["apps/cron", "apps/web", "libs/core"]),
        (member("apps/new", "new"), ["apps/new"]),
    ],
)
def test_only_affected_projects_are_tested(monorepo, change, expected):
    trial = Trial(monorepo.write(change))
    assert project_directories(trial.bench, trial.candidate) == expected


def test_a_sibling_comes_from_the_checkout(monorepo):
    monorepo.write({"libs/core/src/core/__init__.py": "VALUE = 2\n"})
    assert Trial(monorepo, "apps/web").python("import core; print(core.VALUE)") == "2"


def test_a_file_that_no_suite_reaches_is_named(monorepo):
    monorepo.write({"idle/src/idle/__init__.py": "VALUE = 2\n"})
    assert Trial(monorepo, "apps/cron").kinds() == [("unmeasured", "idle/src/idle/__init__.py", None)]


def test_a_new_manifest_does_not_take_tests_from_their_suite(tmp_path):
    project = Project(tmp_path / "shop", {"pyproject.toml": NAMED, "checks/test_a.py": "", **UNITTEST})
    trial = Trial(project.write({"checks/setup.py": ""}))
    assert project_directories(trial.bench, trial.candidate) == [""]


def test_nested_and_new_projects_run_their_tests_once(tmp_path):
    root = {"pyproject.toml": NAMED, "shop.py": "", "test_shop.py": "def test_it():\n    assert __import__('shop')\n"}
    project = Project(tmp_path / "shop", root | member("plugins/one", "one"))
    outcome = project.write({"shop.py": "A = 1\n", **member("plugins/two", "two")}).swarm("gates", "--no-mutation")
    assert outcome.code == 0, outcome.out
    assert outcome.out.count("1 passed") == 3
