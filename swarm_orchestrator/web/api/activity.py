"""The fleet, its events, and what can be learned from them."""

from typing import Any

from swarm_orchestrator.board import budgets, events, search
from swarm_orchestrator.operations import attention, fleet, reporting
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import Done, Id, Limit, operation


@operation("GET", "/fleet")
def show_fleet(database: Database, repository: str | None = None) -> fleet.Fleet:
    """Every run and observed agent, with its state. Those that need a person come first."""
    return fleet.snapshot(database, repository)


@operation("POST", "/fleet/dismiss")
def dismiss_member(database: Database, name: str) -> Done:
    """Stop counting a stuck, crashed or unreviewed one as needing you, until it does something new."""
    attention.dismiss(database, fleet.snapshot(database).members, name)
    return Done("Dismissed.")


@operation("GET", "/events")
def list_events(
    database: Database,
    limit: Limit = 100,
    before: Id | None = None,
    kind: str | None = None,
    actor: str | None = None,
    repository: str | None = None,
    task: Id | None = None,
) -> list[events.Event]:
    """The last events, oldest first."""
    return events.latest(database, limit, before, kind=kind, actor=actor, repository=repository, task=task)


@operation("GET", "/search")
def find(
    database: Database, q: str, repository: str | None = None, kind: str | None = None, limit: Limit = 20
) -> list[search.Hit]:
    """Search tasks, handoffs, incidents and results."""
    return search.search(database, q, repository, kind, limit)


@operation("GET", "/reports/{name}")
def show_report(
    database: Database, name: str, by: str | None = None, days: int = 30, repository: str | None = None
) -> dict[str, Any]:
    """A table, as `swarm report NAME --json` prints it."""
    return reporting.report(database, name, by, days, repository).document()


@operation("POST", "/transcripts/read")
def read_transcripts(database: Database) -> Done:
    """Count what is new in the agent CLIs' transcripts, also of sessions that no hook has seen."""
    reporting.bring_up_to_date(database)
    return Done("Spend is up to date.")


@operation("POST", "/budget/allow")
def allow_spending(database: Database) -> Done:
    """Let the agents go on past each `ask` budget that they have reached, for the rest of its period."""
    return Done("They may go on." if budgets.allow(database) else "No budget is asking.")
