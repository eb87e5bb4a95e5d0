import threading

import pytest

from swarm_orchestrator.models import loading


def test_sdks_load_in_turn_and_none_is_used_until_all_have():
    may_finish, order = threading.Event(), []

    def slow():
        order.append("slow began")
        may_finish.wait()
        order.append("slow ended")

    def give_up():
        raise TimeoutError

    first = loading.start(lambda: "ready")
    first.result()
    later = [loading.start(slow), loading.start(lambda: order.append("other"))]
    try:
        with pytest.raises(TimeoutError):
            loading.once_all_have_loaded(first, give_up)
    finally:
        may_finish.set()
    assert loading.once_all_have_loaded(first, lambda: None) == "ready"
    assert all(each.done() for each in later)
    assert order.index("slow ended") == order.index("slow began") + 1
