"""Prices by the token, remembered for each model and day, so that a hook seldom loads the price table."""

import json
from collections.abc import Callable
from typing import Any

from swarm_orchestrator.board.usage import Tokens, day_of
from swarm_orchestrator.store.database import Database, Schema

SCHEMA = Schema("rates", (("CREATE TABLE rates (id TEXT PRIMARY KEY, card TEXT NOT NULL) WITHOUT ROWID",),))
PER_MILLION = 1_000_000

Card = dict[str, Any]
"""As `models.prices.rate_card` gives it."""
LookUp = Callable[[str, str, str, str], Card | None]
"""From a provider, a model, a tier and a day."""


class Rates:
    def __init__(self, database: Database, look_up: LookUp) -> None:
        self._database, self._look_up = database, look_up
        self._cards: dict[str, Card | None] = {}

    def card(self, provider: str, model: str, tier: str, at: float) -> Card | None:
        day = day_of(at)
        key = f"{day} {provider} {tier} {model}"
        if key not in self._cards:
            connection = self._database.using(SCHEMA)
            if row := connection.execute("SELECT card FROM rates WHERE id = ?", (key,)).fetchone():
                self._cards[key] = json.loads(row["card"])
            else:
                card = self._cards[key] = self._look_up(provider, model, tier, day)
                connection.execute("INSERT OR REPLACE INTO rates VALUES (?, ?)", (key, json.dumps(card)))
        return self._cards[key]


def forget(database: Database) -> None:
    database.using(SCHEMA).execute("DELETE FROM rates")


def cost_micros(card: Card, tokens: Tokens, written_for_an_hour: int = 0, searches: int = 0) -> int:
    """Rounded up."""
    plain, output, read, written, written_long = next(
        rates for start, rates in reversed(card["tiers"]) if tokens.input > start or not start
    )
    long = min(written_for_an_hour, tokens.cache_write)
    total = max(0, tokens.input - tokens.cache_read - tokens.cache_write) * plain + tokens.output * output
    total += tokens.cache_read * read + (tokens.cache_write - long) * written + long * written_long
    return -(-int(total) // PER_MILLION) + searches * int(card["search"])
