"""A notice goes to the browser as an event, and to the desktop and the webhook if the user has asked for them."""

from collections.abc import Callable

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.settings import NotifySettings
from swarm_orchestrator.board import events
from swarm_orchestrator.board.scrubbing import scrubbed
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.watchers.actions import Notify
from swarm_verify import printable

MAX_CHARACTERS = 600


class Notifier:
    """For one tick. A channel that fails is left alone for the rest of it, so that it delays the tick only once."""

    def __init__(self, database: Database, settings: NotifySettings | None = None) -> None:
        self.settings = settings or NotifySettings()
        self._database = database
        self._failures: dict[str, SwarmError] = {}

    @property
    def problems(self) -> list[SwarmError]:
        return list(self._failures.values())

    def send(self, notice: Notify) -> str:
        """What it said, in one line."""
        title, message = (
            printable(" ".join(each.split()))[:MAX_CHARACTERS] for each in scrubbed((notice.title, notice.message))
        )
        facts = {"topic": notice.topic, "subject": scrubbed(notice.subject), "title": title, "message": message}
        events.record(self._database, "notice", facts, actor=events.WATCHER, repository=notice.repository)
        line = f"{title}. {message}"
        if self.settings.desktop:
            from swarm_orchestrator.connectors import desktop

            self._try("desktop", lambda: desktop.notify(title, message))
        if url := self.settings.webhook:
            from swarm_orchestrator.connectors import webhook

            # Chat services show `text`, and would take <...> in it for a link or a call to everybody.
            text = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
            document = {"schema": "swarm.notice/1", **facts, "repository": notice.repository, "text": text}
            self._try("webhook", lambda: webhook.post(url, document))
        return line

    def _try(self, channel: str, deliver: Callable[[], None]) -> None:
        if channel not in self._failures:
            try:
                deliver()
            except SwarmError as error:
                self._failures[channel] = error
