"""Holds a paid run to the user's daily and weekly budgets. With none set, no run opens the database."""

import time

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.board import budgets, runs
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.operations.metering import count_all_spend
from swarm_orchestrator.operations.run_index import catch_up
from swarm_orchestrator.store.database import DatabaseUnusable, open_database

RECHECK_SECONDS = 5.0
# The journal goes into the bundle, and what the user spends elsewhere is no business of its readers.
REACHED = "A daily or weekly budget has been reached. `swarm budget` says which, and how to go on."


def admit() -> None:
    """Before the run opens, so that one that is turned away leaves nothing."""
    with open_database() as database:
        catch_up(database)
        count_all_spend(database)
        if breach := budgets.obstacle(database):
            raise SwarmError(breach.message)


class Watch:
    """Asked before each model call, and often while an agent works. Runs that go on together see each other's calls."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._head: str | None = None
        self._objection: str | None = None
        self._checked = 0.0

    def __call__(self) -> str | None:
        """Why nothing more may be spent."""
        head, now = self._journal.head, time.monotonic()
        if head != self._head or now - self._checked > RECHECK_SECONDS:
            self._objection = self._check()
            self._head, self._checked = head, now
        return self._objection

    def _check(self) -> str | None:
        try:
            with open_database() as database:
                catch_up(database)
                breach = budgets.check(database, runs.actor(self._journal.directory.name))
        except DatabaseUnusable as error:
            return f"The budget cannot be checked. {error}"
        if breach and breach.level == "warn":
            self._journal.record("budget.warned")
        return REACHED if breach and breach.level != "warn" else None
