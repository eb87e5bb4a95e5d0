import pytest

from tests.goal.notes import Notes


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path)
