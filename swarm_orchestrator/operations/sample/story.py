"""The sample's made-up agents, tasks, requests and spend."""

import random
import time
import uuid
from typing import NamedTuple

from swarm_orchestrator.board import agents, asks, events, incidents, leases, tasks, usage
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.rules.builtin import RULES
from swarm_orchestrator.rules.terms import Hit
from swarm_orchestrator.store.database import Database

DAY, DAYS, WINDOW = 86_400, 21, 200_000
COMMANDS = ("pytest -q tests/test_orders.py", "git diff --stat", "ruff check .", "rg -n 'def total' shop/", "mypy shop")
PATHS = ("shop/orders.py", "shop/cart.py", "tests/test_cart.py", "shop/tax.py")


class Player(NamedTuple):
    program: str
    activity: agents.Activity
    task: str | None
    context_tokens: int
    minutes_silent: float = 0
    is_on_the_site: bool = False


PLAYERS = (
    Player("claude", "working", "Move sessions from cookies to the database", 84_000),
    Player("codex", "working", "Round tax per line, not per order", 121_000),
    Player("claude", "working", "Retry a failed payment once", 171_000),
    Player("gemini", "working", "Rebuild the search index on deploy", 46_000, 14, is_on_the_site=True),
    Player("codex", "idle", None, 22_000, 6, is_on_the_site=True),
)
BACKLOG = {
    "Export orders as CSV": ("feature", 2),
    "The cart total ignores coupons": ("bug", 0),
    "Document the webhooks": ("docs", 3),
}


def begin(database: Database, shop: str, site: str, terminal: str | None) -> None:
    dice, now, cast = random.Random(1), time.time(), []
    for title in ("Show prices in the buyer's currency", "Drop Python 3.10"):
        tasks.move(database, tasks.add(database, shop, title, PERSON).id, "done", PERSON, override="A sample.")
    for number, player in enumerate(PLAYERS, 1):
        repository = site if player.is_on_the_site else shop
        place = {"repository": repository, "directory": repository, "terminal": terminal if number == 4 else None}
        agent = agents.seen(database, player.program, f"demo0{number}", player.activity, **place)
        task = tasks.add(database, repository, player.task, PERSON).id if player.task else None
        if task:
            tasks.claim(database, task, agent.name)
        model, silent_since = f"sample-{player.program}", now - 60 * player.minutes_silent
        usage.add(database, [_call(dice, agent, model, task, now - DAY * (n // 3)) for n in range(DAYS * 3)])
        usage.note_context(
            database, agent.program, agent.session, usage.Context(now, model, player.context_tokens, WINDOW)
        )
        _act(database, dice, agent, silent_since)
        database.using(agents.SCHEMA).execute(
            "UPDATE agents SET last_seen = ? WHERE name = ?", (silent_since, agent.name)
        )
        cast.append(agent.name)
    for title, (type, priority) in BACKLOG.items():
        first = tasks.add(database, shop, title, PERSON, type=type, priority=priority, body="A sample task.")
    tasks.add(database, shop, "Announce the webhooks", PERSON, needs=[first.id], type="docs")
    for name in cast[1:3]:
        leases.claim_file(database, name, shop, "shop/orders.py")
    leases.acquire(database, "port", 4100, cast[2], repository=shop, seconds=None)
    for rule, command in {"git.discard": "git reset --hard origin/main", "git.drop": "git stash drop"}.items():
        incidents.report(database, [Hit(rule, *RULES[rule], "command", command)], command, cast[2], shop)
    _ask(database, cast, shop, site)


def _ask(database: Database, cast: list[str], shop: str, site: str) -> None:
    earlier = asks.open_ask(database, "permission", cast[2], "pip install stripe-mock", repository=shop)
    asks.answer(database, earlier.id, PERSON, "allow")
    asks.open_ask(database, "permission", cast[0], "git push --force-with-lease origin sessions", repository=shop)
    question = "Old orders were rounded per order. Should their totals be worked out again?"
    asks.open_ask(database, "question", cast[1], question, choices=("Leave them", "Migrate them"), repository=shop)
    asks.open_ask(database, "message", cast[4], "The site builds again. I am free for another task.", repository=site)


def go_on(database: Database) -> None:
    """One of the agents that are at work takes a step."""
    dice, waiting = random.Random(), {each.sender for each in asks.waiting(database, PERSON)}
    busy = {f"demo0{number}" for number, each in enumerate(PLAYERS, 1) if not each.minutes_silent}
    free = [each for each in agents.seen_since(database, 0) if each.session in busy and each.name not in waiting]
    for agent in dice.sample(free, min(1, len(free))):
        with database.transaction():
            agents.seen(database, agent.program, agent.session, "working")
            leases.renew(database, agent.name)
            _act(database, dice, agent, time.time())


def _act(database: Database, dice: random.Random, agent: agents.Agent, at: float) -> None:
    calls: list[dict[str, object]] = [
        {"tool": "Bash", "command": dice.choice(COMMANDS)},
        {"tool": "Edit", "paths": [dice.choice(PATHS)]},
    ]
    events.record(database, "tool.asked", dice.choice(calls), actor=agent.name, repository=agent.repository, at=at)


def _call(dice: random.Random, agent: agents.Agent, model: str, task: int | None, at: float) -> usage.Call:
    size = dice.randrange(20_000, 400_000) // (4 if time.localtime(at).tm_wday > 4 else 1)
    session = agent.session if time.time() - at < DAY else f"earlier-{agent.session}"
    tokens = usage.Tokens(size, size // 40, size * 3 // 4)
    return usage.Call(uuid.uuid4().hex, at, agent.program, session, model, tokens, size * 3, agent.repository, task)
