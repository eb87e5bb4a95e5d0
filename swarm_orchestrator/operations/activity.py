"""The feed of events, narrowed as a reader asks."""

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import agents, events, runs
from swarm_orchestrator.operations.run_index import catch_up
from swarm_orchestrator.store.database import Database, storable


class Feed:
    """`who` is any unique part of an agent's name or a run's id. A `kind` without a dot is a family."""

    def __init__(
        self, database: Database, who: str | None, kind: str | None, task: int | None, repository: str | None
    ) -> None:
        catch_up(database)
        self._database, self._seen = database, events.newest_id(database)
        self._only: dict[str, str | int | None] = {"task": task, "repository": repository}
        self._only["actor"] = _actor(database, storable(who)) if who else None
        self._only["kind" if "." in (kind or "") else "family"] = storable(kind) if kind else None

    def latest(self, count: int) -> list[events.Event]:
        return events.latest(self._database, count, self._seen + 1, **self._only)

    def news(self) -> list[events.Event]:
        """Those since the last call."""
        catch_up(self._database)
        newest = events.newest_id(self._database)
        found = events.after(self._database, self._seen, -1, **self._only) if newest != self._seen else []
        self._seen = max(newest, found[-1].id) if found else newest
        return found


def _actor(database: Database, name: str) -> str:
    if name in (events.PERSON, events.WATCHER) or events.latest(database, 1, actor=name):
        return name
    found = [each.name for each in agents.seen_since(database, 0) if name in each.name]
    found += [runs.actor(each.id) for each in runs.active_since(database, 0) if name.removeprefix("run:") in each.id]
    if len(found) != 1:
        problem = f"matches {len(found)} agents and runs" if found else "is neither an agent nor a run"
        raise UsageError(f"'{name}' {problem}. `swarm status` shows their names.")
    return found[0]
