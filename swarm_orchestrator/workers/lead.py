"""The lead agent's role. Its tools only propose, and none of them can finish a task."""

from swarm_orchestrator.workers.role import Role
from swarm_orchestrator.workers.tools import Tool


class Assign(Tool):
    """Propose that an agent takes a ready task."""

    task: int
    agent: str
    reason: str


class Dispatch(Tool):
    """Propose that a new worker does a ready task."""

    task: int
    reason: str


class Advise(Tool):
    """Propose the person's answer to a request."""

    request: int
    answer: str
    reason: str


ROLE = Role("lead", (Assign, Dispatch, Advise))
