"""The pages: one module for each subject. Importing one enters its pages in the table."""

from swarm_orchestrator.web.pages import PAGES
from swarm_orchestrator.web.views import activity, board, fleet, incidents, reports, runs, terminals

__all__ = ["PAGES", "activity", "board", "fleet", "incidents", "reports", "runs", "terminals"]
