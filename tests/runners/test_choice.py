import sys
from pathlib import Path

import pytest

from swarm_orchestrator.base.settings import SuiteSettings
from swarm_orchestrator.gates.python.environment.launch import Launch
from swarm_orchestrator.gates.python.layout import Layout
from swarm_orchestrator.gates.python.runner import choose_runner
from swarm_orchestrator.gates.python.runner_clues import read_clues
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.repository import Repository
from swarm_orchestrator.system.sandbox import Access
from tests.support.projects import Project

FUNCTION = "def test_it():\n    pass\n"
CLASS = "import unittest\n\nclass It(unittest.TestCase):\n    def test_it(self):\n        pass\n"
PLAIN = {"tests/test_a.py": FUNCTION}
WORKFLOW = "jobs:\n  test:\n    steps:\n      - name: Run pytest\n      - run: pip install pytest\n      - run: {}\n"


def chosen(root, files, installed=("pytest",), directory="", **settings):
    project = Project(root / "project", files)
    clone = PrivateClone(root / "clone", Repository.discover(project.root), project.git("rev-parse", "HEAD"), 1)
    tree = clone.tree_of("base")
    launch = Launch(Path(sys.executable), {}, Access((), ()), installed.__contains__)
    layout = Layout.of(directory, clone.listing(tree))
    return choose_runner(
        clone.checkout(tree), layout, launch, read_clues(clone.git, tree, directory), SuiteSettings(**settings)
    )


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        (PLAIN, ()),
        ({**PLAIN, "tests/test_b.py": FUNCTION, "test_c.py": FUNCTION, "Makefile": "c:\n\tpytest test_c.py\n"}, ()),
        ({**PLAIN, "docs/test_a.py": FUNCTION, "examples/a.py": ""}, ("--ignore=docs", "--ignore=examples")),
        ({**PLAIN, "docs/a.rst": "", "pytest.ini": "[pytest]\ntestpaths = tests docs\n"}, ()),
        ({"tests.py": CLASS}, ("-o", "python_files=test_*.py *_test.py tests.py")),
        (
            {**PLAIN, "tox.ini": "[testenv]\ndeps =\n  pytest\ncommands =\n  pytest -x -k a {posargs:tests}\n"},
            ("tests",),
        ),
        ({**PLAIN, "tox.ini": b"[testenv]\r\ncommands = coverage run -m pytest {toxinidir}/tests\r\n"}, ("tests",)),
        (
            {**PLAIN, "a/b.py": "", "Makefile": "test:\n\t@pytest --cov a \\\n\t--doctest-modules\n"},
            ("--doctest-modules",),
        ),
        ({**PLAIN, ".github/workflows/ci.yml": WORKFLOW.format("pytest tests/ ../elsewhere")}, ("tests",)),
        ({**PLAIN, "Makefile": "quick:\n\tpytest tests/test_a.py\nall:\n\tpytest\n"}, ()),
        ({**PLAIN, "noxfile.py": 'session.install("pytest")\nsession.run("pytest", "tests", *more)\n'}, ("tests",)),
        ({**PLAIN, "tox.toml": 'commands = [["pytest", {replace = "posargs", default = ["tests"]}]]\n'}, ("tests",)),
    ],
)
def test_pytest_collects_what_the_projects_own_command_would(tmp_path, files, arguments):
    runner = chosen(tmp_path, files)
    assert (runner.name, runner.arguments) == ("pytest", arguments)


@pytest.mark.parametrize(
    ("files", "installed", "command"),
    [
        ({"tests/test_a.py": CLASS}, ["pytest"], "pytest -q"),
        ({"tests/test_a.py": CLASS}, [], "unittest discover -s tests -p 'test*.py'"),
        ({"tests/__init__.py": "", "tests/a_test.py": CLASS}, [], "unittest discover -s . -p '*_test.py'"),
        ({"tests/test_a.py": CLASS, "tests/test_b.py": FUNCTION}, [], "pytest -q"),
        ({"test.py": CLASS, "Makefile": "test:\n\tpython -m unittest -v test\n"}, ["pytest"], "unittest test"),
        (
            {"t/testa.py": CLASS, "tox.ini": "[testenv]\ncommands = python -m unittest discover t -f\n"},
            ["pytest"],
            "unittest discover -s t",
        ),
    ],
)
def test_unittest_runs_what_pytest_cannot(tmp_path, files, installed, command):
    assert chosen(tmp_path, files, installed).command == f"python -m {command}"


def test_settings_decide(tmp_path):
    runner = chosen(tmp_path, {"tests/test_a.py": CLASS}, runner="unittest", args=("tests.test_a",))
    assert runner.command == "python -m unittest tests.test_a"


def test_a_project_in_a_subdirectory_reads_its_own_files(tmp_path):
    files = {"api/checks/test_a.py": FUNCTION, "api/tox.ini": "[testenv]\ncommands = pytest checks\n"}
    assert chosen(tmp_path, {**files, "Makefile": "test:\n\tpytest\n"}, directory="api").arguments == ("checks",)
