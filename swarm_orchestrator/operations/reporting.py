"""The reports across runs and agents, each as a table."""

from collections.abc import Iterator
from typing import NamedTuple

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import rates
from swarm_orchestrator.board.transcripts.importer import forget_places
from swarm_orchestrator.operations.metering import count_all_spend
from swarm_orchestrator.operations.run_index import catch_up
from swarm_orchestrator.reports import audit, flakiness, spend, waiting
from swarm_orchestrator.reports.tables import Row, Scope, Table
from swarm_orchestrator.store.database import Database

MOST_DAYS = 10_000


class Report(NamedTuple):
    summary: str
    groupings: tuple[str, ...]
    """What `by` may be. The first is the default."""


REPORTS = {
    "spend": Report("Tokens and dollars", tuple(spend.GROUPINGS)),
    "gates": Report("How often gates fail, and which gates and tests are flaky", ("gate", "test")),
    "waiting": Report("Time that agents waited on a person", waiting.GROUPINGS),
    "outcomes": Report("Which changes were merged, and which reverted", ("change", "project", "model", "verdict")),
    "audit": Report("Every recorded event", ("event",)),
}


def bring_up_to_date(database: Database, afresh: bool = False) -> None:
    """Reads what is new in every transcript and journal. `afresh` reads and prices all transcripts again."""
    if afresh:
        rates.forget(database)
        forget_places(database)
    catch_up(database)
    count_all_spend(database)


def report(
    database: Database, name: str, by: str | None = None, days: int = 30, repository: str | None = None
) -> Table:
    """It catches up the runs. For agents that no hook watches, call `bring_up_to_date` first."""
    check_request(name, by, days)
    by, scope = by or REPORTS[name].groupings[0], Scope(days, repository)
    catch_up(database)
    match name:
        case "spend":
            return spend.spend(database, scope, by)
        case "gates":
            return (flakiness.by_test if by == "test" else flakiness.by_gate)(database, scope)
        case "waiting":
            from swarm_orchestrator.operations.fleet import snapshot

            members = snapshot(database, repository).members
            return waiting.waiting(database, scope, by, {each.name for each in members if each.state == "waiting"})
        case "outcomes":
            # It alone needs git.
            from swarm_orchestrator.reports.outcomes import outcomes

            return outcomes(database, scope, by)
    return audit.latest(database, scope)


def audit_rows(database: Database, days: int = 30, repository: str | None = None) -> Iterator[Row]:
    """All that the audit table shows the end of, under `reports.audit.COLUMNS`."""
    check_request("audit", None, days)
    catch_up(database)
    return audit.every_row(database, Scope(days, repository))


def check_request(name: str, by: str | None, days: int) -> None:
    if name not in REPORTS:
        raise UsageError(f"'{name}' is not a report. These are: {', '.join(REPORTS)}.")
    if by and by not in REPORTS[name].groupings:
        raise UsageError(f"The {name} report cannot be by '{by}'. It can be by: {', '.join(REPORTS[name].groupings)}.")
    if not 1 <= days <= MOST_DAYS:
        raise UsageError(f"A report covers 1 to {MOST_DAYS:,} days.")
