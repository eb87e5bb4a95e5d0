"""The JSON API: one module for each subject. Importing one enters its operations in the table."""

from swarm_orchestrator.web.api import activity, inbox, incidents, runs, tasks, terminals
from swarm_orchestrator.web.calls import CALLS

__all__ = ["CALLS", "activity", "inbox", "incidents", "runs", "tasks", "terminals"]
