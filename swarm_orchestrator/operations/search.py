"""Finding what earlier work left behind."""

from swarm_orchestrator.board import search as index
from swarm_orchestrator.operations.run_index import catch_up
from swarm_orchestrator.store.database import Database


def search(
    database: Database, words: str, repository: str | None = None, kind: str | None = None, limit: int = 20
) -> list[index.Hit]:
    """With the results of runs that have ended since anybody last looked."""
    if kind in (None, "result"):
        catch_up(database)
    return index.search(database, words, repository, kind, limit)
