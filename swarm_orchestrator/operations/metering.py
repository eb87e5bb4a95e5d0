"""Keeps what agents have spent current. Hooks call this, so it loads the price table once for each model and day."""

from functools import cache

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.board import agents
from swarm_orchestrator.board.rates import Card, Rates
from swarm_orchestrator.board.tenures import Tenure, task_at, tenures_of
from swarm_orchestrator.board.transcripts.importer import Importer
from swarm_orchestrator.store.database import Database, storable


def count_spend(database: Database, agent: agents.Agent) -> None:
    """Call it after a tool or a turn, so that `budgets.check` knows of the agent's latest calls."""
    if agent.transcript:
        count_session(database, agent.program, agent.session, agent.transcript)


def count_session(database: Database, program: str, session: str, transcript: str) -> None:
    _importer(database).read_session(program, session, transcript)


def count_all_spend(database: Database) -> None:
    """Every transcript of the three CLIs, whether or not a hook has seen its session."""
    _importer(database).read_all()


def project_of(directory: str) -> str:
    return storable(main_worktree(directory) or directory)


def _importer(database: Database) -> Importer:
    @cache
    def tenures(program: str, session: str) -> list[Tenure]:
        agent = agents.of_session(database, program, session)
        return tenures_of(database, agent.name) if agent else []

    def task_of(program: str, session: str, at: float) -> int | None:
        return task_at(tenures(program, session), at)

    return Importer(database, Rates(database, _rate_card), cache(project_of), task_of)


def _rate_card(provider: str, model: str, tier: str, day: str) -> Card | None:
    from swarm_orchestrator.models.prices import rate_card

    return rate_card(provider, model, tier, day)
