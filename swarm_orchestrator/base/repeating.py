"""Something done again and again, in the background."""

import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

FINISHING_S = 10


@contextmanager
def repeating(step: Callable[[], None], seconds: float) -> Iterator[None]:
    """At once, then after each pause, until the block ends. One failure is shown, and does not end the rest."""
    has_ended = threading.Event()

    def repeat() -> None:
        while not has_ended.is_set():
            try:
                step()
            except Exception:
                traceback.print_exc()
            has_ended.wait(seconds)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join(FINISHING_S)
