"""Money is integer micro-dollars, and None is an unknown price."""

MICROS_PER_DOLLAR = 1_000_000


def dollars(micros: int | None) -> str:
    if micros is None:
        return "unknown"
    return f"${micros / MICROS_PER_DOLLAR:,.{4 if 0 < micros < MICROS_PER_DOLLAR // 100 else 2}f}"


def fine_dollars(micros: int) -> str:
    """For one run, which often costs less than a cent more than another."""
    return f"${micros / MICROS_PER_DOLLAR:.4f}"
