"""Incidents and rules."""

from typing import Literal

from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.incidents import Incident
from swarm_orchestrator.operations import rules
from swarm_orchestrator.reports.words import counted
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import Done, Folder, Id, Limit, operation


@operation("GET", "/incidents")
def list_incidents(
    database: Database, only_open: bool = True, repository: str | None = None, limit: Limit = 200
) -> list[Incident]:
    """Each time that a rule stopped, questioned or changed an action, newest first."""
    return rules.list_incidents(database, only_open, repository, limit)


@operation("POST", "/incidents/acknowledge")
def acknowledge(database: Database, ids: list[Id], note: str | None = None) -> Done:
    """Mark incidents as seen."""
    with database.transaction():
        for each in ids:
            rules.acknowledge(database, PERSON, each, note)
    return Done(f"Acknowledged {counted(len(ids), 'incident')}.")


@operation("POST", "/incidents/{id}/rule")
def make_rule(database: Database, id: Id, decision: Literal["allow", "ask", "deny"], everywhere: bool = False) -> Done:
    """Add a rule for exactly what the incident matched, in its repository or everywhere."""
    rules.rule_from_incident(database, PERSON, id, decision, everywhere)
    return Done(f"The rule is added: {decision}.", "/rules")


@operation("GET", "/rules")
def list_rules(repository: Folder | None = None) -> list[rules.RuleRow]:
    """The rules in force, with those of a repository if one is named."""
    return rules.list_rules(repository)
