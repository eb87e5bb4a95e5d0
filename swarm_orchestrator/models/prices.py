"""What usage costs, in micro-dollars, from the offline genai-prices table."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any

from swarm_orchestrator.base.money import MICROS_PER_DOLLAR
from swarm_orchestrator.models.protocol import Usage

Pricing = Callable[[Usage], int | None]


def price_micros(provider: str, model_id: str, usage: Usage) -> int | None:
    """Rounded up; None when the price is unknown."""
    if provider == "local":
        return 0
    import genai_prices

    tokens = genai_prices.Usage(
        # The table rejects cached counts above the total, which some gateways report.
        input_tokens=max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        return math.ceil(
            genai_prices.calc_price(tokens, model_id, provider_id=provider).total_price * MICROS_PER_DOLLAR
        )
    except LookupError:
        return None


def context_window(provider: str, model_id: str) -> int | None:
    if provider == "local":
        return None
    import genai_prices

    try:
        return genai_prices.calc_price(genai_prices.Usage(), model_id, provider_id=provider).model.context_window
    except LookupError:
        return None


def rate_card(provider: str, model_id: str, tier: str, day: str) -> dict[str, Any] | None:
    """A model's prices on `day` as plain data, for those who cannot wait for the table to load.

    `tiers` pairs the input size above which rates hold with those rates, in micro-dollars for a million tokens: input,
    output, cache reads, cache writes, and cache writes kept for an hour. `search` is for one web search.
    """
    if provider == "local":
        return {"window": None, "search": 0, "tiers": [[0, [0] * 5]]}
    import genai_prices
    from genai_prices.types import TieredPrices, calc_unit_price

    noon = datetime.fromisoformat(f"{day}T12:00Z")
    try:
        model = genai_prices.calc_price(genai_prices.Usage(), model_id, provider_id=provider).model
    except LookupError:
        return None
    prices = model.get_prices(noon, {"speed": tier, "service_tier": tier})
    written = prices.cache_write_mtok or prices.input_mtok
    read = prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok
    each = (prices.input_mtok, prices.output_mtok, read, written, prices.cache_write_1h_mtok or written)
    starts = {step.start for price in each if isinstance(price, TieredPrices) for step in price.tiers}
    return {
        "window": model.context_window,
        "search": round(calc_unit_price(prices.web_searches_kcount, MICROS_PER_DOLLAR, 0, 1000)),
        "tiers": [
            [start, [round(calc_unit_price(price, MICROS_PER_DOLLAR, start + 1, 1)) for price in each]]
            for start in sorted({0, *starts})
        ],
    }
