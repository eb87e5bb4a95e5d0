"""Reads one call from stdin, answers it on stdout, and survives whatever the database does."""

import json
import os
import sys
from signal import SIGALRM, alarm
from signal import signal as on_signal
from typing import Any, NoReturn

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.hook.dialects import Signal
from swarm_orchestrator.hook.visit import WAIT_SECONDS, Visit, place_of
from swarm_orchestrator.store.database import open_database

DEADLINE_SECONDS = 20


def main(program: str) -> NoReturn:
    try:
        fields = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
        if not isinstance(fields, dict):
            raise ValueError("it is not an object")
    except (ValueError, RecursionError) as error:
        # Exit code 2 would tell the agent to block whatever this was, even a stop, for ever.
        sys.exit(f"swarm: `swarm hook {program}` reads that agent's JSON from stdin, and {error}.")
    signal = Signal(program, fields)
    if signal.kind == "tool.asked":
        _answer_or_deny(signal)
    print(json.dumps(respond(signal)), flush=True)
    sys.exit(0)


def _answer_or_deny(signal: Signal) -> NoReturn:
    """An agent runs its tool if the hook fails or runs out of time, so the hook does neither."""

    def leave(answer: dict[str, Any]) -> NoReturn:
        alarm(0)
        print(json.dumps(answer), flush=True)
        os._exit(0)  # Tidying the interpreter away would take a tenth of the whole call.

    def deny(cause: str) -> NoReturn:
        leave(signal.refusing(f"Swarm could not check this, so it is denied: {cause}. Tell the user."))

    on_signal(SIGALRM, lambda *_: deny(f"it took over {DEADLINE_SECONDS} seconds"))
    alarm(DEADLINE_SECONDS)
    try:
        answer = respond(signal)
    except Exception as error:
        deny(repr(error))
    leave(answer)


def respond(signal: Signal) -> dict[str, Any]:
    if signal.kind is None:
        return {}
    place = place_of(signal)
    try:
        with open_database(WAIT_SECONDS) as database:
            return _with_database(Visit(database, signal, place))
    except (SwarmError, OSError) as error:
        warning = f"Swarm's rules still hold, but it is recording nothing. {error}"
    answer = {}
    if signal.kind == "tool.asked":
        from swarm_orchestrator.hook import before_tool

        answer = before_tool.answer_without_database(signal, place, warning)
    elif signal.kind == "agent.stopped":
        from swarm_orchestrator.hook import stopping

        answer = stopping.stopped_without_database(signal, place)
    print(f"swarm: {warning}", file=sys.stderr, flush=True)
    return {"systemMessage": warning, **answer} if signal.kind in ("agent.started", "agent.prompted") else answer


def _with_database(visit: Visit) -> dict[str, Any]:
    kind = visit.signal.kind
    if kind == "tool.asked":
        from swarm_orchestrator.hook import before_tool

        return before_tool.answer(visit)
    if kind == "agent.stopped":
        from swarm_orchestrator.hook import stopping

        return stopping.stopped(visit)
    from swarm_orchestrator.hook import lifecycle

    handlers = {
        "agent.started": lifecycle.started,
        "agent.compacted": lifecycle.started,
        "agent.prompted": lifecycle.prompted,
        "tool.done": lifecycle.tool_done,
        "agent.waiting": lifecycle.waiting,
        "agent.ended": lifecycle.ended,
    }
    return handlers[kind or ""](visit)
