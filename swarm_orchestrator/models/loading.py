"""Loading SDKs in the background. One SDK looks at another's modules, and trips over any that is half imported."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from swarm_orchestrator.models import background

T = TypeVar("T")

_one_at_a_time = threading.Lock()
_under_way: set[Future[Any]] = set()


def start(load: Callable[[], T]) -> Future[T]:
    def in_turn() -> T:
        with _one_at_a_time:
            return load()

    _under_way.add(future := background.start(in_turn))
    future.add_done_callback(_under_way.discard)
    return future


def once_all_have_loaded(future: Future[T], check: Callable[[], None]) -> T:
    while wait(_under_way.copy(), background.POLL_SECONDS).not_done:
        check()
    return future.result()
