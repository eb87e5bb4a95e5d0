"""Generated projects, each large in one way, and the change that is made to each."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import swarm_verify
from swarm_orchestrator.evidence.journal import read_events

FILES_A_FOLDER, TESTS_A_FILE, FUNCTIONS_A_FILE = 50, 100, 50
LINES_A_FUNCTION = 20
"""With its test."""
WORKING = ("model.asked", "model.answered", "tool.called")
PRICES = "def net(cents, off):\n    return cents - off\n"
MENDED = "def net(cents, off):\n    if off > cents:\n        return 0\n    return cents - off\n"
PRICE_TESTS = "from shop.prices import net\n\n\ndef test_net():\n    assert net(9, 2) == 7\n"
NEW_TEST = "\n\ndef test_never_negative():\n    assert net(2, 9) == 0\n"
BASE = {
    ".gitignore": "__pycache__/\n",
    "pytest.ini": "[pytest]\ntestpaths = tests\npythonpath = .\n",
    "shop/__init__.py": "",
    "shop/prices.py": PRICES,
    "tests/test_prices.py": PRICE_TESTS,
}
FIX = {"shop/prices.py": MENDED, "tests/test_prices.py": PRICE_TESTS + NEW_TEST}


@dataclass(frozen=True)
class Project:
    files: dict[str, str]
    change: dict[str, str]


def with_files(count: int) -> Project:
    """Half are Python modules, in packages three deep. The rest are prose and data."""
    files = {}
    for number in range(count):
        folder, place = divmod(number, FILES_A_FOLDER)
        name, text = [
            (f"part_{place}.py", _function(number)),
            (f"notes_{place}.md", f"# Part {number}\n\n" + "What it is for.\n" * 20),
            (f"part_{place}.py", _function(number)),
            (f"rates_{place}.json", f'{{"part": {number}, "rates": {list(range(40))}}}\n'),
        ][place % 4]
        files[f"shop/area_{folder // 30}/__init__.py"] = ""
        files[f"shop/area_{folder // 30}/unit_{folder}/{name if place else '__init__.py'}"] = text
    return Project(BASE | files, FIX)


def with_tests(count: int) -> Project:
    """Every test runs the function that changes, which is the worst case for reach and for mutation."""
    files: dict[str, str] = {}
    for number in range(count):
        name = f"tests/test_net_{number // TESTS_A_FILE}.py"
        test = f"\n\ndef test_net_{number}():\n    assert net({number + 5}, 5) == {number}\n"
        files[name] = files.get(name, "from shop.prices import net\n") + test
    return Project(BASE | files, FIX)


def with_failures(count: int) -> Project:
    return Project(with_tests(count).files, {"shop/prices.py": PRICES.replace("cents - off", "cents + off")})


def with_patch(lines: int) -> Project:
    """New functions and a test for each, added to the end of files that the base has."""
    files: dict[str, str] = {}
    change: dict[str, str] = {}
    for number in range(lines // LINES_A_FUNCTION):
        module = f"fees_{number // FUNCTIONS_A_FILE}"
        source, tests = f"shop/{module}.py", f"tests/test_{module}.py"
        files[source] = "FREE = 0\n"
        files[tests] = f"from shop import {module} as fees\n\n\ndef test_free():\n    assert fees.FREE == 0\n"
        change[source] = change.get(source, files[source]) + "\n\n" + _function(number)
        change[tests] = change.get(tests, files[tests]) + _test(number)
    return Project(BASE | files, change)


def _function(number: int) -> str:
    return f'''\
def fee_{number}(amounts, rate):
    """The fee on each amount that is owed."""
    total = {number}
    for amount in amounts:
        if amount < 0:
            continue
        total += amount * rate
    if rate > 50:
        return total // 2
    return total
'''


def _test(number: int) -> str:
    return f"""

def test_fee_{number}():
    amounts = [4, -1, 6]
    assert fees.fee_{number}([], 3) == {number}
    assert fees.fee_{number}(amounts, 3) == {number + 30}
    assert fees.fee_{number}(amounts, 50) == {number + 500}
    assert fees.fee_{number}(amounts, 51) == {(number + 510) // 2}
"""


def lengthen_journal(run: Path, count: int) -> None:
    """Repeat the model calls and tool calls of an interrupted run, until its journal has `count` events."""
    events = [each for each in read_events(run)[0] if each["type"] != swarm_verify.CLOSED]
    working = [each for each in events if each["type"] in WORKING]
    after = events.index(working[-1]) + 1
    events[after:after] = itertools.islice(itertools.cycle(working), max(0, count - len(events)))
    head = None
    with (run / swarm_verify.JOURNAL).open("wb") as journal:
        for seq, event in enumerate(events):
            fields = {name: value for name, value in event.items() if name not in ("seq", "prev")}
            line = swarm_verify.encode_line(seq, head, event["type"], event["time"], fields)
            head = swarm_verify.sha256(line)
            journal.write(line + b"\n")
