"""Daily and weekly budgets across all agents and runs. Every hook checks them, so this imports nothing heavy."""

import json
import math
import time
from datetime import date, timedelta
from typing import Literal, NamedTuple

from swarm_orchestrator.base.directories import config_file
from swarm_orchestrator.base.documents import read_toml
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.money import MICROS_PER_DOLLAR, dollars
from swarm_orchestrator.board import events, usage
from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema(
    "budgets",
    (
        (
            "CREATE TABLE budget_limits (stamp TEXT PRIMARY KEY, limits TEXT NOT NULL)",
            "CREATE TABLE budget_notes (subject TEXT, note TEXT, PRIMARY KEY (subject, note)) WITHOUT ROWID",
        ),
    ),
)
Level = Literal["warn", "ask", "stop"]
LEVELS: tuple[Level, ...] = ("warn", "ask", "stop")
PERIODS = {"daily": "today", "weekly": "this week"}
ALLOWED, REACHED = "allowed", "reached"


class Limit(NamedTuple):
    period: str
    level: Level
    micros: int


class Standing(NamedTuple):
    """One limit, and what its period has cost so far."""

    period: str
    level: Level
    limit_micros: int
    first_day: str
    spent: usage.Total
    is_allowed: bool
    """A person has answered this `ask`, for the rest of the period."""

    @property
    def left_micros(self) -> int:
        return max(0, self.limit_micros - self.spent.known_micros)

    @property
    def is_reached(self) -> bool:
        return not self.left_micros and not self.is_allowed

    @property
    def message(self) -> str:
        spent, limit, when = dollars(self.spent.known_micros), dollars(self.limit_micros), PERIODS[self.period]
        next_step = {
            "warn": "",
            "ask": f" A person can run `swarm budget allow` to go on for the rest of {when}.",
            "stop": f" Stop work. A person can raise `budget.{self.period}.stop` in {config_file()}.",
        }
        reached = f"Agents have spent {spent} {when}, which reaches the {self.period} budget of {limit}."
        return reached + next_step[self.level]

    @property
    def subject(self) -> str:
        return f"{self.period} {self.first_day} {self.level} {self.limit_micros}"


class Breach(NamedTuple):
    level: Level
    message: str


def check(database: Database, actor: str, now: float | None = None) -> Breach | None:
    """What to do before `actor` spends more. It hears each warning once, and an `ask` until `allow` is called."""
    try:
        reached = [each for each in standings(database, now) if each.is_reached]
    except UsageError as error:
        # The limit that cannot be read may be a `stop`.
        return Breach("ask", str(error))
    for each in reached:
        if _note(database, each, REACHED):
            facts = {"period": each.period, "level": each.level, "limit_micros": each.limit_micros}
            events.record(database, "budget.reached", facts | {"message": each.message}, actor=actor, at=now)
    for each in sorted(reached, key=lambda each: -LEVELS.index(each.level)):
        if each.level != "warn" or _note(database, each, f"warned {actor}"):
            return Breach(each.level, each.message)
    return None


def obstacle(database: Database) -> Standing | None:
    """The limit that keeps new work from starting, if one does."""
    reached = [each for each in standings(database) if each.is_reached and each.level != "warn"]
    return max(reached, key=lambda each: LEVELS.index(each.level), default=None)


def allow(database: Database, actor: str = events.PERSON, now: float | None = None) -> list[Standing]:
    """A person's yes to each `ask` that has been reached. It holds for all agents until the period ends."""
    asked = [each for each in standings(database, now) if each.level == "ask" and each.is_reached]
    for each in asked:
        if _note(database, each, ALLOWED):
            facts = {"period": each.period, "limit_micros": each.limit_micros}
            events.record(database, "budget.allowed", facts, actor=actor, at=now)
    return asked


def standings(database: Database, now: float | None = None) -> list[Standing]:
    found, spent = [], {}
    for period, level, micros in _remembered_limits(database):
        day = first_day(period, now)
        if period not in spent:
            spent[period] = usage.since(database, day)
        each = Standing(period, level, micros, day, spent[period], False)
        found.append(each._replace(is_allowed=level == "ask" and _is_noted(database, each, ALLOWED)))
    return found


def first_day(period: str, now: float | None = None) -> str:
    """Days start at local midnight, and weeks on Monday."""
    today = date.fromtimestamp(time.time() if now is None else now)
    return (today - timedelta(today.weekday() * (period == "weekly"))).isoformat()


def limits() -> list[Limit]:
    """From the user's config alone: neither a repository nor an agent's environment variable sets one."""
    path = config_file()
    data = path.read_bytes() if path.is_file() else b""
    if b"budget" not in data.replace(b"\0", b""):  # In UTF-16 too.
        return []
    section = read_toml(data, str(path)).get("budget", {})
    try:
        return [_limit(period, *each) for period, levels in section.items() for each in levels.items()]
    except (AttributeError, ValueError):
        example = "daily = { warn = 10, ask = 20, stop = 40 }"
        raise UsageError(
            f"{path} has a bad [budget]. Give `daily` or `weekly` in dollars, as in `{example}`."
        ) from None


def _limit(period: str, level: Level, amount: object) -> Limit:
    if period not in PERIODS or level not in LEVELS or isinstance(amount, bool):
        raise ValueError
    if not isinstance(amount, int | float) or not 0 <= amount * MICROS_PER_DOLLAR < math.inf:
        raise ValueError
    return Limit(period, level, round(amount * MICROS_PER_DOLLAR))


def _remembered_limits(database: Database) -> list[Limit]:
    """Importing the TOML parser would cost a hook several times what the check does."""
    try:
        status = config_file().stat()
    except OSError:
        return []
    stamp, connection = f"{status.st_ino} {status.st_size} {status.st_ctime_ns}", database.using(SCHEMA)
    if row := connection.execute("SELECT limits FROM budget_limits WHERE stamp = ?", (stamp,)).fetchone():
        return [Limit._make(each) for each in json.loads(row["limits"])]
    found = limits()
    with database.transaction():
        connection.execute("DELETE FROM budget_limits")
        connection.execute("INSERT INTO budget_limits VALUES (?, ?)", (stamp, json.dumps(found)))
    return found


def _is_noted(database: Database, standing: Standing, note: str) -> bool:
    query = "SELECT 1 FROM budget_notes WHERE subject = ? AND note = ?"
    return database.using(SCHEMA).execute(query, (standing.subject, note)).fetchone() is not None


def _note(database: Database, standing: Standing, note: str) -> bool:
    """Whether this is the first time. It reads first, as a write waits for other writers."""
    if _is_noted(database, standing, note):
        return False
    query = "INSERT OR IGNORE INTO budget_notes VALUES (?, ?)"
    return bool(database.using(SCHEMA).execute(query, (standing.subject, note)).rowcount)
