from datetime import datetime

import pytest

from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import budgets, events, usage

MONDAY, DAY = datetime(2030, 1, 7, 12).timestamp(), 86_400


def spend(database, dollars, at):
    call = usage.Call(f"{at} {dollars}", at, "claude", "one", "m", usage.Tokens(1), round(dollars * 1e6))
    usage.add(database, [call])


def test_budgets_warn_once_ask_until_allowed_and_stop(database, configure):
    def level(actor="a", now=MONDAY):
        breach = budgets.check(database, actor, now)
        return breach and breach.level

    spend(database, 500, MONDAY - DAY)
    assert level() is None
    configure("[budget]\ndaily = { warn = 1, ask = 2.5 }\nweekly.stop = 6")
    assert level() is None
    spend(database, 1, MONDAY)
    assert [level(), level(), level("b")] == ["warn", None, "warn"]
    assert budgets.allow(database, now=MONDAY) == []
    spend(database, 2, MONDAY)
    assert [level(), level()] == ["ask", "ask"]
    assert len(budgets.allow(database, now=MONDAY)) == 1
    assert [level(), level("b")] == [None, None]
    spend(database, 2.5, MONDAY + DAY)
    assert level(now=MONDAY + DAY) == "ask"
    spend(database, 0.5, MONDAY + DAY)
    budgets.allow(database, now=MONDAY + DAY)
    assert "$6.00 this week" in budgets.check(database, "a", MONDAY + 6 * DAY).message
    assert [level(now=MONDAY + DAY), level(now=MONDAY + 7 * DAY)] == ["stop", None]
    reached = [each.data["level"] for each in events.latest(database, 99, kind="budget.reached")]
    assert reached == ["warn", "ask", "warn", "ask", "stop"]


@pytest.mark.parametrize(
    "text",
    ["budget = 5", "budget.daily = 5", "budget.monthly.stop = 5", "budget.daily.halt = 5", "[budget"]
    + [f"budget.daily.stop = {amount}" for amount in ("-1", "nan", "inf", "true", "'5'")],
)
def test_a_budget_that_cannot_be_read_asks(database, configure, text):
    configure(text)
    breach = budgets.check(database, "a")
    assert breach.level == "ask" and "config.toml" in breach.message
    with pytest.raises(UsageError):
        load_settings({}, None)


def test_a_repository_cannot_set_a_budget():
    with pytest.raises(UsageError, match="cannot set `budget`"):
        load_settings({}, b"budget.daily.stop = 1000")
