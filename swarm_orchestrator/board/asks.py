"""The inbox: permission requests, questions, proposals, plans, messages and handoffs."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import events
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.scrubbing import scrubbed
from swarm_orchestrator.store.database import MAX_ID, Database, Schema

SCHEMA = Schema(
    "asks",
    (
        (
            """CREATE TABLE asks (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, sender TEXT NOT NULL,
               recipient TEXT, text TEXT NOT NULL, choices TEXT NOT NULL, payload TEXT NOT NULL, key TEXT UNIQUE,
               repository TEXT, task INTEGER, opened REAL NOT NULL, state TEXT NOT NULL, answer TEXT, note TEXT,
               answered_by TEXT, closed REAL, owed_to TEXT)""",
            "CREATE INDEX asks_open ON asks (id) WHERE state = 'open'",
            "CREATE INDEX asks_owed ON asks (owed_to) WHERE owed_to IS NOT NULL",
            "CREATE INDEX asks_by_task ON asks (task) WHERE task IS NOT NULL",
            "CREATE INDEX asks_handed_off ON asks (repository) WHERE kind = 'handoff'",
        ),
    ),
)
Kind = Literal["permission", "question", "proposal", "plan", "message", "handoff"]
State = Literal["open", "answered", "read", "withdrawn"]
DECISIONS = {"permission": ("allow", "deny"), "proposal": ("approve", "reject"), "plan": ("approve", "reject")}
"""The kinds that only a person answers, and their choices unless others are given."""
NOTICES = ("message", "handoff")
"""The kinds that need no answer."""
MAX_CHARACTERS = 200_000


class Ask(NamedTuple):
    id: int
    kind: Kind
    sender: str
    recipient: str | None
    """An agent's name, `run:ID` or `person`. Only a handoff has none: it is for whoever takes the task next."""
    text: str
    choices: tuple[str, ...]
    payload: dict[str, Any]
    key: str | None
    repository: str | None
    task: int | None
    opened: float
    state: State
    answer: str | None
    note: str | None
    """What was said beside the answer."""
    answered_by: str | None
    closed: float | None
    owed_to: str | None
    """Who has yet to hear of it: first its recipient, then its sender."""


def open_ask(
    database: Database,
    kind: Kind,
    sender: str,
    text: str,
    *,
    recipient: str | None = None,
    choices: Sequence[str] = (),
    payload: Mapping[str, Any] | None = None,
    key: str | None = None,
    repository: str | None = None,
    task: int | None = None,
) -> Ask:
    """With a `key` that is in use, returns that ask as it stands. A key is stored as given: make it a digest or ids."""
    if kind not in get_args(Kind):
        raise UsageError(f"'{kind}' is not one of {', '.join(get_args(Kind))}.")
    text, options, facts = scrubbed(
        (_checked(kind, text), list(choices or DECISIONS.get(kind, ())), {**(payload or {})}),
        holds_commands=kind == "permission",
    )
    recipient = recipient or (None if kind == "handoff" else PERSON)
    if kind in DECISIONS and recipient != PERSON:
        raise UsageError(f"Only a person decides on a {kind}, so it cannot go to {recipient}.")
    with database.transaction():
        if key and (first := with_key(database, key)):
            return first
        row = (kind, sender, recipient, text, json.dumps(options), json.dumps(facts), key, repository, task)
        cursor = database.using(SCHEMA).execute(
            "INSERT INTO asks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL, ?)",
            (*row, time.time(), "open" if recipient else "read", None if recipient == PERSON else recipient),
        )
        ask = get(database, cursor.lastrowid or 0)
        _record(database, "ask.opened", ask, sender, recipient=recipient, text=text)
    return ask


def answer(database: Database, ask_id: int, by: str, text: str, note: str | None = None) -> Ask:
    """A decision takes one of its choices. A question takes any words, and so does the reply to a message."""
    text, note = scrubbed((_checked("answer", text), _checked("note", note) if note else None))
    with database.transaction():
        ask = get(database, ask_id)
        _refuse_wrong_answerer(ask, by)
        _refuse_closed(ask)
        text = next((each for each in ask.choices if each.casefold() == text.casefold()), text)
        if ask.kind in DECISIONS and text not in ask.choices:
            raise UsageError(f"Answer {ask.kind} {ask.id} with {' or '.join(ask.choices)}.")
        now = time.time()
        ask = _update(
            database, ask, state="answered", answer=text, note=note, answered_by=by, closed=now, owed_to=ask.sender
        )
        _record(database, "ask.answered", ask, by, answer=text, note=note, waited=now - ask.opened)
    return ask


def withdraw(database: Database, ask_id: int, by: str) -> Ask:
    """Frees its key. One that is closed already stays as it is."""
    with database.transaction():
        ask = get(database, ask_id)
        if by not in (ask.sender, PERSON, events.WATCHER):
            raise UsageError(f"Only {ask.sender} or a person can withdraw {ask.kind} {ask.id}.")
        if ask.state == "open":
            ask = _update(database, ask, state="withdrawn", key=None, closed=time.time(), owed_to=None)
            _record(database, "ask.withdrawn", ask, by)
    return ask


def deliver(database: Database, name: str) -> list[Ask]:
    """What was sent to `name`, and the answers to what it asked. Each is returned once, to one caller."""
    if not _select(database, "owed_to = ? LIMIT 1", name):
        return []
    with database.transaction():
        return [mark_heard(database, ask, name) for ask in _select(database, "owed_to = ? ORDER BY id", name)]


def collect(database: Database, ask_id: int) -> Ask:
    """For a sender that polls one ask: once it is answered, `deliver` will not repeat the answer."""
    ask = get(database, ask_id)
    return mark_heard(database, ask, ask.sender) if ask.state == "answered" and ask.owed_to else ask


def mark_heard(database: Database, ask: Ask, by: str) -> Ask:
    with database.transaction():
        is_read = ask.kind in NOTICES and ask.state == "open"
        ask = _update(database, ask, owed_to=None, **({"state": "read", "closed": time.time()} if is_read else {}))
        _record(database, "ask.delivered", ask, by)
    return ask


def use_up(database: Database, ask_id: int) -> bool:
    """Spends an answer that holds for one action, and frees its key. True for one caller only."""
    query = "UPDATE asks SET key = NULL, owed_to = NULL WHERE id = ? AND state = 'answered' AND key IS NOT NULL"
    return bool(database.using(SCHEMA).execute(query, (ask_id,)).rowcount)


def get(database: Database, ask_id: int) -> Ask:
    found = _select(database, "id = ?", ask_id) if abs(ask_id) <= MAX_ID else []
    if not found:
        raise UsageError(f"There is no request or message {ask_id}. `swarm inbox` lists them.")
    return found[0]


def with_key(database: Database, key: str) -> Ask | None:
    return next(iter(_select(database, "key = ?", key)), None)


def waiting(database: Database, recipient: str | None = None, sender: str | None = None) -> list[Ask]:
    """The open ones, oldest first."""
    where = "state = 'open' AND recipient = coalesce(?, recipient) AND sender = coalesce(?, sender) ORDER BY id"
    return _select(database, where, recipient, sender)


def latest(database: Database, limit: int, involving: str | None = None) -> list[Ask]:
    """Open or not, oldest first."""
    return _select(database, "coalesce(?, sender) IN (sender, recipient) ORDER BY id DESC LIMIT ?", involving, limit)[
        ::-1
    ]


def last_handoff(database: Database, *, task: int | None = None, repository: str | None = None) -> Ask | None:
    """Of the task if one is named, or else of the repository."""
    column, value = ("repository", repository) if task is None else ("task", task)
    return next(iter(_select(database, f"kind = 'handoff' AND {column} = ? ORDER BY id DESC LIMIT 1", value)), None)


def count_owed(database: Database, name: str) -> int:
    return int(database.using(SCHEMA).execute("SELECT count(*) FROM asks WHERE owed_to = ?", (name,)).fetchone()[0])


def forget_before(database: Database, moment: float, spared_tasks: Sequence[int]) -> int:
    """Those that were closed by then. A paused run may still come for an answer that has a key."""
    query = """DELETE FROM asks WHERE state != 'open' AND coalesce(closed, opened) < ?
               AND NOT (key IS NOT NULL AND sender LIKE 'run:%')
               AND coalesce(task, 0) NOT IN (SELECT value FROM json_each(?))"""
    return database.using(SCHEMA).execute(query, (moment, json.dumps(spared_tasks))).rowcount


def as_news(ask: Ask) -> str:
    """What to tell the agent that `deliver` returned it for."""
    if ask.state == "answered":
        note = f" ({ask.note})" if ask.note else ""
        return f'{ask.answered_by} answered your {ask.kind} {ask.id}, "{ask.text[:200]}": {ask.answer}{note}'
    about = f" about task {ask.task}" if ask.task else ""
    choices = f" Choices: {', '.join(ask.choices)}." if ask.choices else ""
    how = "" if ask.kind in NOTICES else f'{choices} Reply with `swarm answer {ask.id} "..."`.'
    return f"{ask.kind.capitalize()} {ask.id} from {ask.sender}{about}: {ask.text}{how}"


def _refuse_wrong_answerer(ask: Ask, by: str) -> None:
    if by == PERSON:
        return
    if by == ask.sender:
        raise UsageError(f"{by} cannot answer its own {ask.kind}. A person does, with `swarm answer {ask.id}`.")
    if by != ask.recipient:
        whom = "a person" if ask.recipient in (None, PERSON) else ask.recipient
        raise UsageError(f"{ask.kind.capitalize()} {ask.id} is for {whom} to answer, not for {by}.")


def _refuse_closed(ask: Ask) -> None:
    if ask.state == "answered":
        raise UsageError(f"{ask.answered_by} has answered {ask.kind} {ask.id} already: {ask.answer}")
    if ask.state == "withdrawn":
        raise UsageError(f"{ask.kind.capitalize()} {ask.id} was withdrawn.")


def _checked(noun: str, text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_CHARACTERS:
        raise UsageError(f"The {noun} must have 1 to {MAX_CHARACTERS:,} characters.")
    return text.strip()


def _update(database: Database, ask: Ask, **changes: Any) -> Ask:
    columns = ", ".join(f"{column} = ?" for column in changes)
    database.using(SCHEMA).execute(f"UPDATE asks SET {columns} WHERE id = ?", (*changes.values(), ask.id))
    return ask._replace(**changes)


def _record(database: Database, event: str, ask: Ask, by: str, **facts: object) -> None:
    data = {"ask": ask.id, "kind": ask.kind, "sender": ask.sender, **facts}
    events.record(database, event, data, actor=by, repository=ask.repository, task=ask.task)


def _select(database: Database, where: str, *values: object) -> list[Ask]:
    return [_ask_from(row) for row in database.using(SCHEMA).execute(f"SELECT * FROM asks WHERE {where}", values)]


def _ask_from(row: sqlite3.Row) -> Ask:
    return Ask._make(row)._replace(choices=tuple(json.loads(row["choices"])), payload=json.loads(row["payload"]))
