"""What every page knows: the fleet, what needs a person, and which repository it is narrowed to."""

from collections import Counter
from pathlib import Path, PurePath
from urllib.parse import quote, urlencode

from starlette.requests import Request

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.board import asks, incidents, tasks
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.operations import attention, fleet
from swarm_orchestrator.operations.workflow_folders import workflow_files
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.calls import query_of


class Frame:
    def __init__(self, request: Request, database: Database | None) -> None:
        """Without a database, it is just enough to draw an error."""
        self._path, self._query = request.scope["path"], query_of(request)
        self.repository: str | None = self._query.get("repository")
        self.is_signing_in: bool = request.scope["signs_in"]
        self.is_sample: bool = request.app.state.is_sample
        self.fleet = fleet.snapshot(database) if database else None
        members, waiting = self.fleet.members if self.fleet else [], asks.waiting(database, PERSON) if database else []
        needs = attention.needs(database, members, waiting) if database else []
        # The tab's title counts every repository, so that narrowing the view hides no request.
        self.needs_you = len(needs)
        self.needs = [each for each in needs if self.covers(each.repository)]
        self.asks = [each for each in waiting if self.covers(each.repository)]
        self.members = {each.name: each for each in members}
        self.agents = [(each.name, each.name) for each in members if each.kind == "agent" and each.state != "ended"]
        self.counts = {"fleet": len(self.needs), "inbox": len(self.asks)}
        self.counts["incidents"] = incidents.count_open(database) if database else 0
        here = main_worktree(Path())
        known = [self.repository, here, *(each.repository for each in members)]
        paths = list(dict.fromkeys(filter(None, [*known, *(tasks.repositories(database) if database else ())])))
        self.usual_repository = paths[0] if paths else ""
        names = Counter(PurePath(path).name for path in paths)
        self.repositories = {path: path if names[name := PurePath(path).name] > 1 else name for path in sorted(paths)}

    def workflows(self) -> list[str]:
        return [path.stem for _, path in workflow_files(None)]

    def covers(self, path: str | None) -> bool:
        """What belongs to no repository shows in all."""
        return not self.repository or not path or f"{path}/".startswith(f"{self.repository}/")

    def link(self, path: str, /, **query: object) -> str:
        """To another view, of the same repository."""
        given = {name: value for name, value in ({"repository": self.repository} | query).items() if value is not None}
        return quote(path) + f"?{urlencode(given)}" * bool(given)

    def here(self, **changes: object) -> str:
        return self.link(self._path, **self._query | changes)
