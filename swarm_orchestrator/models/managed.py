"""A wire format made into a `Model`: every attempt is budgeted, watched and, where that can help, retried."""

import contextlib
import json
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.models import background, estimates, loading
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.models.faults import Fault, Kind
from swarm_orchestrator.models.prices import Pricing
from swarm_orchestrator.models.protocol import Reply, Request, Usage
from swarm_orchestrator.models.retries import RetryPolicy, describe, final_error
from swarm_orchestrator.models.wires.wire import Stream, Wire

MAY_BE_BILLED_UNSEEN = {Kind.STALLED, Kind.CUT}


class ManagedModel:
    def __init__(
        self,
        name: str,
        wire: Future[Wire],
        *,
        window: Callable[[], int],
        pricing: Pricing,
        budget: Budget,
        policy: RetryPolicy,
        on_retry: Callable[[str, float], None] | None,
    ) -> None:
        self.name = name
        self._wire, self._window = wire, window
        self._pricing = pricing
        self._budget = budget
        self._policy = policy
        self._on_retry = on_retry
        self._ever_answered = False

    @cached_property
    def window(self) -> int:
        return self._window()

    def complete(
        self, request: Request, cancellation: Cancellation, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        attempt = 0
        while True:
            attempt += 1
            self._budget.wait_while_paused(cancellation)
            try:
                return self._attempt(request, cancellation, on_text)
            except Fault as fault:
                wait = self._policy.wait_after(fault, attempt, ever_answered=self._ever_answered)
                if wait is None:
                    # The SDK's own exception can quote the key.
                    raise final_error(self.name, fault, attempt) from None
                reason = describe(self.name, fault)
            self._budget.check_time(wait)
            if self._on_retry:
                self._on_retry(reason, wait)
            cancellation.sleep(wait)

    def _attempt(self, request: Request, cancellation: Cancellation, on_text: Callable[[str], None] | None) -> Reply:
        deadline = time.monotonic() + self._policy.attempt_seconds

        def check() -> None:
            cancellation.check()
            self._budget.check_time()
            if time.monotonic() > deadline:
                raise Fault(Kind.STALLED, f"no end after {self._policy.attempt_seconds:g} s")

        wire = loading.once_all_have_loaded(self._wire, check)
        reservation = self._budget.reserve(
            estimates.most_input_tokens(request), request.max_output_tokens, self._pricing, cancellation
        )
        reply: Reply | None = None
        streamed_bytes = 0
        opened = turned_away = False
        try:
            limited = replace(request, max_output_tokens=reservation.output_tokens)
            with contextlib.closing(background.items_of(_faults_only(wire, limited), check)) as items:
                for item in items:
                    opened = self._ever_answered = True
                    if isinstance(item, Reply):
                        reply = item
                        continue
                    streamed_bytes += estimates.byte_count(item.text)
                    if on_text and item.visible and item.text:
                        on_text(item.text)
        except Fault as fault:
            turned_away = not opened and fault.kind not in MAY_BE_BILLED_UNSEEN
            raise
        finally:
            if turned_away:
                usage = Usage()
            elif reply and reply.usage.total_tokens:
                usage = reply.usage
            else:
                output_tokens = min(estimates.tokens_in(streamed_bytes), reservation.output_tokens)
                usage = Usage(estimates.likely_input_tokens(request), output_tokens)
            cost_micros = 0 if turned_away else self._pricing(usage)
            self._budget.settle(reservation, usage, cost_micros)
        if reply is None:
            raise Fault(Kind.CUT)
        return replace(reply, usage=usage, cost_micros=cost_micros)


def _faults_only(wire: Wire, request: Request) -> Stream:
    """The SDKs do not validate what a server streams, so a wrong server can raise anything."""
    try:
        yield from wire(request)
    except Fault:
        raise
    except json.JSONDecodeError as error:
        raise Fault(Kind.CUT, "an event was not valid JSON") from error
    except Exception as error:
        raise Fault(Kind.UNEXPECTED, f"{type(error).__name__}: {error}") from error
