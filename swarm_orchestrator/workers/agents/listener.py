"""Follows one run of an agent: its words go to the screen, its reports to the journal, its usage to the meter."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from swarm_orchestrator.workers.agents.adapter import Adapter, Record
from swarm_orchestrator.workers.agents.meter import MAX_NAME, REPORTED, Meter
from swarm_orchestrator.workers.agents.reports import (
    Called,
    Chose,
    Finished,
    Opened,
    Report,
    Retrying,
    Said,
    Totalled,
    Used,
)
from swarm_orchestrator.workers.agents.untrusted_files import Transcripts
from swarm_orchestrator.workers.post import Post

POLL_SECONDS = 0.25
SESSION = re.compile(r"\w[\w-]{0,99}")
LOGGED_OUT = re.compile(
    r"\b401\b|unauthori[sz]ed|authenticat|not logged in|/login|(?:log|sign) in again|invalid_grant"
    r"|invalid.{0,8}api.key|api.key.not.valid|manual authorization",
    re.IGNORECASE,
)
# The first may be followed by a refresh. Left alone, Claude Code would go on for minutes.
MAX_REFUSALS = 3
TARGETS = ("command", "file_path", "notebook_path", "pattern", "path", "dir_path", "query", "description")


class Listener:
    def __init__(
        self, adapter: Adapter, post: Post, transcripts: Transcripts, on_answering: Callable[[str], None]
    ) -> None:
        """`on_answering` gets the session's id, once the model has shown that it got the prompt."""
        self.session: str | None = None
        self.finish: Finished | None = None
        self.last_message = ""
        self.is_called_away = False
        """To hear from the user, or to pause. It then goes on in the same conversation."""
        self.meter = Meter(adapter.provider, post.budget, post.scribe)
        self.keep_login: Callable[[], None] = lambda: None
        self._adapter, self._post, self._transcripts, self._on_answering = adapter, post, transcripts, on_answering
        self._words: list[str] = []
        self._is_answering, self._next_poll, self._refusals = False, 0.0, 0
        for report in self._from_transcripts():
            if isinstance(report, Used):
                self.meter.take_as_paid(report)

    def hear(self, line: bytes) -> None:
        for report in _reports(line, self._adapter.read):
            self._take(report)

    def should_stop(self) -> bool:
        if time.monotonic() >= self._next_poll:
            self._poll()
            if self._is_answering and self.finish is None:
                self.is_called_away = self._post.talk.mailbox.has_mail or self._post.budget.is_paused
        is_spent = self.finish is None and self.meter.reason_to_stop() is not None
        return is_spent or self.is_called_away or self._refusals >= MAX_REFUSALS

    def close(self) -> None:
        self._poll()
        self._end_message()

    def _poll(self) -> None:
        self._next_poll = time.monotonic() + POLL_SECONDS
        self.keep_login()
        for report in self._from_transcripts():
            self._take(report)

    def _from_transcripts(self) -> Iterator[Report]:
        for line in self._transcripts.new_lines():
            yield from _reports(line, self._adapter.read_transcript)

    def _take(self, report: Report) -> None:
        scribe = self._post.scribe
        if self.session and not self._is_answering and isinstance(report, Said | Called):
            self._is_answering = True
            self._on_answering(self.session)
        match report:
            case Opened(session) if SESSION.fullmatch(session) and not self.session:
                self.session = session
                scribe.record(REPORTED, kind="session", session=session)
            case Chose(model):
                self.meter.model = model
            case Said(text, begins_a_message):
                if begins_a_message:
                    self._end_message()
                self._words.append(text)
                if text and self._post.on_text:
                    self._post.on_text(text)
            case Called(tool, arguments):
                self._end_message()
                target = next((str(arguments[key]) for key in TARGETS if key in arguments), "")
                target = scribe.scrub(target.replace(f"{self._post.worktree.path}/", ""))[:MAX_NAME]
                given = scribe.reference(json.dumps(arguments))
                scribe.record(REPORTED, kind="tool", tool=tool[:MAX_NAME], target=target, arguments=given)
            case Used():
                self._refusals = 0
                self.meter.count(report)
            case Totalled(usage):
                self._poll()
                self.meter.make_up(usage)
            case Retrying(reason):
                scribe.record(REPORTED, kind="retry", reason=scribe.scrub(reason)[:MAX_NAME])
                self._refusals += bool(LOGGED_OUT.search(reason))
                if self._refusals >= MAX_REFUSALS:
                    self.finish = Finished(reason)
            case Finished(failure, answer):
                self._end_message()
                self.finish, self.last_message = report, answer or self.last_message
                scribe.record(REPORTED, kind="end", failed=failure is not None)

    def _end_message(self) -> None:
        # A token that it has just refreshed must be known before anything that may hold it is recorded.
        self.keep_login()
        if text := "".join(self._words).strip():
            self.last_message = text
            self._post.scribe.record(REPORTED, kind="text", text=self._post.scribe.reference(text))
        self._words.clear()


def _reports(line: bytes, read: Callable[[Record], Iterator[Report]]) -> list[Report]:
    """These formats change with every release, so what is not understood is passed over."""
    reports = []
    with suppress(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        for report in read(json.loads(line)):
            reports.append(report)
    return reports
