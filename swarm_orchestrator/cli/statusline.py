"""`swarm statusline`. It runs after every message, so it loads no more than a hook does."""

import json
import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.money import MICROS_PER_DOLLAR, dollars
from swarm_orchestrator.board import agents, asks, budgets, events, runs, tasks, usage
from swarm_orchestrator.operations.metering import count_session
from swarm_orchestrator.store.database import Database, open_database, storable

PROGRAM = "claude"
WAIT_SECONDS, INPUT_SECONDS = 0.2, 0.2
RECENT_SECONDS = 86_400
MAX_TITLE = 32
Facts = dict[str, Any]


def main(as_json: bool) -> int:
    """A line is always printed: Claude Code shows nothing at all for a command that fails."""
    given = _given()
    facts: Facts = {"schema": "swarm.statusline/1", "model": _at(given, str, "model", "display_name")}
    used, cost = _at(given, float, "context_window", "used_percentage"), _at(given, float, "cost", "total_cost_usd")
    facts["contextShare"] = None if used is None else used / 100
    facts["sessionMicros"] = None if cost is None else round(cost * MICROS_PER_DOLLAR)
    try:
        with open_database(WAIT_SECONDS) as database:
            if session := _at(given, str, "session_id"):
                _add_session(database, facts, storable(session), _at(given, str, "transcript_path"))
            _add_fleet(database, facts)
    except (SwarmError, OSError) as error:
        facts["problem"] = str(error)
    line = " | ".join(_parts(facts))
    text = json.dumps(facts) if as_json else "".join(each if each.isprintable() else " " for each in line)
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{text}\n".encode())
    return 0


def _given() -> Any:
    """A prompt or a status bar may leave the input open, with nothing to say."""
    data = b""
    with suppress(OSError):
        while not os.isatty(0) and select.select([0], [], [], INPUT_SECONDS)[0] and (more := os.read(0, 1 << 16)):
            data += more
            with suppress(ValueError, RecursionError):
                return json.loads(data)
            if len(data) > 1 << 20:
                break
    return None


def _at(value: Any, kind: type, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if kind is float:
        return value if isinstance(value, int | float) and 0 <= value < 1e12 else None
    return value if isinstance(value, kind) else None


def _add_session(database: Database, facts: Facts, session: str, transcript: str | None) -> None:
    """Claude Code's own figures stand where it gives them."""
    if transcript:
        count_session(database, PROGRAM, session, transcript)
    context, spent = usage.context_of(database, PROGRAM, session), usage.of_session(database, PROGRAM, session)
    if facts["contextShare"] is None and context and context.window:
        facts["contextShare"] = context.tokens / context.window
    if facts["sessionMicros"] is None and spent.calls:
        facts["sessionMicros"] = spent.cost_micros
    if agent := agents.of_session(database, PROGRAM, session):
        facts["agent"] = agent.name
        for task in tasks.held_by(database, agent.name)[:1]:
            facts |= {"task": task.id, "title": task.title}


def _add_fleet(database: Database, facts: Facts) -> None:
    if not runs.is_listed(database, runs.listing_stamp()) or runs.going(database):
        from swarm_orchestrator.operations.run_index import catch_up

        catch_up(database)
    recent = agents.seen_since(database, time.time() - RECENT_SECONDS)
    others = [each for each in recent if each.name != facts.get("agent") and _is_there(each.pid)]
    waiting = {each.sender for each in asks.waiting(database, events.PERSON) if each.kind not in asks.NOTICES}
    waiting |= {each.name for each in others if each.activity == "waiting"}
    working = {each.name for each in others if each.activity == "working"}
    working |= {runs.actor(each.id) for each in runs.going(database)}
    facts |= {"waiting": len(waiting), "working": len(working - waiting)}
    facts["todayMicros"] = usage.since(database, budgets.first_day("daily")).cost_micros
    ahead = [each for each in budgets.standings(database) if not each.is_allowed]
    binding = [each for each in ahead if each.level != "warn"] or ahead
    if nearest := min(binding, key=lambda each: each.left_micros, default=None):
        facts["budget"] = {"period": nearest.period, "leftMicros": nearest.left_micros}


def _is_there(pid: int | None) -> bool:
    try:
        os.kill(pid or os.getpid(), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _parts(facts: Facts) -> Iterator[str]:
    if facts["model"]:
        yield facts["model"][:MAX_TITLE]
    if facts["contextShare"] is not None:
        yield f"{facts['contextShare']:.0%} context"
    if "task" in facts:
        yield f"#{facts['task']} {facts['title'][:MAX_TITLE]}"
    if facts["sessionMicros"] is not None:
        yield f"{dollars(facts['sessionMicros'])} session"
    if "todayMicros" in facts:
        yield f"{dollars(facts['todayMicros'])} today"
    if budget := facts.get("budget"):
        left = budget["leftMicros"]
        yield (
            f"{dollars(left)} left {budgets.PERIODS[budget['period']]}"
            if left
            else f"{budget['period']} budget reached"
        )
    if facts.get("working"):
        yield f"{facts['working']} working"
    if facts.get("waiting"):
        yield f"{facts['waiting']} waiting on you"
    if "problem" in facts:
        yield "see `swarm status`"
