import pytest

from swarm_orchestrator.base.directories import config_directory
from swarm_orchestrator.store.database import open_database


@pytest.fixture
def database(home):
    with open_database() as opened:
        yield opened


@pytest.fixture
def configure(home):
    def write(text):
        config_directory().mkdir(parents=True, exist_ok=True)
        (config_directory() / "config.toml").write_text(text)

    return write
