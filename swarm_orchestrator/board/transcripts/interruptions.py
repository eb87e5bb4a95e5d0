"""Whether a person cut an agent's last turn short, which only its transcript tells."""

import json
from pathlib import Path

from swarm_orchestrator.board.agents import Agent
from swarm_orchestrator.board.transcripts.formats import BAD_RECORD, FORMATS, time_of

TAIL_BYTES = 1 << 16


def is_interrupted(agent: Agent) -> bool:
    """Since its last hook, and with no model call afterwards."""
    form = FORMATS.get(agent.program)
    if not (form and form.interruption and agent.transcript):
        return False
    try:
        path = Path(agent.transcript)
        if not path.is_file() or (status := path.stat()).st_mtime <= agent.last_seen:
            return False
        with path.open("rb") as file:
            file.seek(max(0, status.st_size - TAIL_BYTES))
            lines = file.read(TAIL_BYTES).splitlines()
        last = next(line for line in reversed(lines) if any(mark in line for mark in (form.interruption, *form.marks)))
        return form.interruption in last and time_of(json.loads(last)) > agent.last_seen
    except (OSError, StopIteration, *BAD_RECORD):
        return False
