import time


def eventually(look, seconds=60):
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def wait_for(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.02)
