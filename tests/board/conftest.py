import os
from contextlib import contextmanager

import pytest

from swarm_orchestrator.board import agents


@pytest.fixture
def acting_as(database):
    """Within it, this process is an agent that hooks have seen, and so are the commands that it starts."""

    @contextmanager
    def acting(session, **known):
        try:
            yield agents.seen(database, "claude", session, "working", pid=os.getpid(), **known).name
        finally:
            agents.seen(database, "claude", session, "idle", pid=0)

    return acting
