import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings

from swarm_orchestrator.base.directories import config_directory, private_directory
from swarm_orchestrator.store.database import open_database
from tests.goal.notes import Notes

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

IN_CI = bool(os.environ.get("CI"))
KEPT_VARIABLES = ("PATH", "LANG", "PYTEST_CURRENT_TEST")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets an empty HOME and an environment without the developer's keys."""
    path = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name not in KEPT_VARIABLES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return path


@pytest.fixture
def configure(home):
    """Writes one of the user's own settings files."""

    def write(text, name="config.toml"):
        (private_directory(config_directory()) / name).write_text(text)

    return write


@pytest.fixture
def database(home):
    with open_database() as opened:
        yield opened


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path)


@pytest.fixture(scope="session")
def missing():
    """Give up on a test for want of something on this machine: a skip for a user, a failure in CI."""

    def give_up(what):
        (pytest.fail if IN_CI else pytest.skip)(f"{what} is not available")

    return give_up


@pytest.fixture(scope="session")
def tool(missing):
    """The path of a system tool."""
    return lambda name: shutil.which(name) or missing(name)


@pytest.fixture
def small_disk(tmp_path, tool, missing):
    """A shell in a mount namespace of its own, and the place of a disk of 8 MB there."""
    if sys.platform != "linux":
        pytest.skip("It mounts a disk as Linux does")
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=8m small {disk}"
    unshare = [tool("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*unshare, mount], capture_output=True).returncode:
        missing("A mount namespace")
    with subprocess.Popen([*unshare, f"{mount} && echo && cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as held:
        held.stdout.readline()
        yield ["nsenter", f"--target={held.pid}", "--user", "--mount", "--preserve-credentials", "env"], disk
