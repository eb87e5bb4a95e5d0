"""Asking the lead agent: one model call, whose tool calls become proposals in the person's inbox."""

import json
import secrets
import time
from contextlib import suppress
from typing import Any

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.directories import config_file, private_directory, state_directory
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.money import MICROS_PER_DOLLAR
from swarm_orchestrator.base.settings import LeadSettings, Settings
from swarm_orchestrator.board import asks, deeds, usage
from swarm_orchestrator.board.asks import Ask
from swarm_orchestrator.board.scrubbing import scrubbed
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.models.protocol import BudgetExhausted, Reply, Request, UserMessage
from swarm_orchestrator.models.selection import open_model
from swarm_orchestrator.operations.notices import Notifier
from swarm_orchestrator.operations.watch_snapshot import gather
from swarm_orchestrator.store.database import Database, open_database
from swarm_orchestrator.system.locks import locked
from swarm_orchestrator.watchers.actions import Notify
from swarm_orchestrator.watchers.lead import LEAD, requests
from swarm_orchestrator.watchers.snapshot import Member, Snapshot
from swarm_orchestrator.workers.lead import ROLE, Advise, Assign, Dispatch
from swarm_orchestrator.workers.tools import Tool, ToolError

MOST_SHOWN, MOST_CHARACTERS = 20, 600
OUTPUT_TOKENS, SECONDS = 4000, 300


def consult() -> list[Ask]:
    """The proposals that are new. A failure is a notice too, since the watchers call this unattended."""
    settings, now = load_settings({}, None), time.time()
    if settings.lead is None:
        raise UsageError(f"There is no lead agent. Set `lead.model` in {config_file()}.")
    with locked(private_directory(state_directory()) / "lead.lock"), open_database() as database:
        snapshot = gather(database, settings, now)
        if not snapshot.ready and not requests(snapshot):
            return []
        try:
            if not snapshot.may_spend:
                raise SwarmError("A budget has been reached. `swarm budget` says which.")
            reply = _ask(database, settings, settings.lead, _briefing(snapshot))
        except SwarmError as error:
            notice = Notify("failure", LEAD, usage.day_of(now), "The lead agent gave no advice", str(error))
            if deeds.claim(database, notice.cause, now):
                Notifier(database, settings.notify).send(notice)
            raise
        made = []
        for call in reply.message.calls:
            with suppress(ToolError):
                made.append(_propose(database, snapshot, ROLE.parse(call)))
        return made


def _agents(snapshot: Snapshot) -> list[Member]:
    return [each for each in snapshot.members if not each.run and each.state in ("idle", "working", "waiting")]


def _briefing(snapshot: Snapshot) -> str:
    def shown(rows: list[Any], *fields: str) -> list[dict[str, Any]]:
        picked = ({name: getattr(row, name) for name in fields} for row in rows[:MOST_SHOWN])
        return [{key: it[:MOST_CHARACTERS] if isinstance(it, str) else it for key, it in row.items()} for row in picked]

    facts = {
        "ready tasks": shown(list(snapshot.ready), "id", "repository", "title", "body", "type", "priority", "files"),
        "agents": shown(_agents(snapshot), "name", "repository", "state", "tasks"),
        "requests": shown(requests(snapshot), "id", "kind", "sender", "task", "text", "choices"),
    }
    return json.dumps(scrubbed(facts), ensure_ascii=False)


def _ask(database: Database, settings: Settings, lead: LeadSettings, briefing: str) -> Reply:
    """Each day is a session of its own in the record of spend."""
    today = usage.day_of(time.time())
    spent = usage.of_session(database, LEAD, today)
    cost_left = None if lead.daily_cost is None else round(lead.daily_cost * MICROS_PER_DOLLAR) - spent.known_micros
    budget = Budget(lead.daily_tokens - spent.input - spent.output, cost_left, SECONDS)
    model = open_model(
        lead.model, local_endpoint=settings.local_endpoint, budget=budget, tool_protocol=settings.tool_protocol
    )
    try:
        request = Request(ROLE.text, [UserMessage(briefing)], ROLE.specifications, OUTPUT_TOKENS)
        return model.complete(request, Cancellation())
    except BudgetExhausted:
        if not budget.seconds_left():
            raise SwarmError(f"{model.name} did not answer in {SECONDS} seconds.") from None
        raise SwarmError("Its budget for today is spent. Raise `lead.daily_tokens` or `lead.daily_cost`.") from None
    finally:
        if (used := budget.spent).total_tokens:
            tokens = usage.Tokens(
                used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
            )
            call = usage.Call(secrets.token_hex(8), time.time(), LEAD, today, model.name, tokens, budget.cost_micros)
            usage.add(database, [call])


def _propose(database: Database, snapshot: Snapshot, tool: Tool) -> Ask:
    """The first line is ours, and says exactly what approval does. The model's words come after it."""
    assert isinstance(tool, Assign | Dispatch | Advise)
    if isinstance(tool, Advise):
        ask = next((each for each in requests(snapshot) if each.id == tool.request), None)
        if not ask or not tool.answer.strip() or (ask.kind in asks.DECISIONS and tool.answer not in ask.choices):
            raise ToolError
        # Approving this approves the request, so none of that may be left out.
        what = f"Answer {ask.kind} {ask.id} of {ask.sender} with {json.dumps(tool.answer, ensure_ascii=False)}."
        about, detail, repository, task_id = f"request {ask.id}", ask.text, ask.repository, ask.task
    else:
        task = next((each for each in snapshot.ready if each.id == tool.task), None)
        agents = [each.name for each in _agents(snapshot) if task and each.repository == task.repository]
        if not task or (isinstance(tool, Assign) and tool.agent not in agents):
            raise ToolError
        what = f"Assign task {task.id} to {tool.agent}." if isinstance(tool, Assign) else f"Dispatch task {task.id}."
        about, detail, repository, task_id = f"task {task.id}", task.title, task.repository, task.id
    payload = {"action": type(tool).__name__.lower(), "about": about, **tool.model_dump(exclude={"reason"})}
    # One that the person has rejected keeps its key, and so does not come back.
    key = f"{LEAD} {about} {payload['action']} {payload.get('agent', '')}"
    text = f"{what}\n\n{detail}\n\nThe lead agent's reason: {' '.join(tool.reason.split())[:MOST_CHARACTERS]}"
    is_taken = any(each.payload.get("about") == about for each in asks.waiting(database, sender=LEAD))
    if is_taken or asks.with_key(database, key) or len(text) > asks.MAX_CHARACTERS:
        raise ToolError
    return asks.open_ask(
        database, "proposal", LEAD, text, payload=payload, key=key, repository=repository, task=task_id
    )
