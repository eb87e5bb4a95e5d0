"""Which suite answers for a statement that several can run, as in a workspace."""

from collections.abc import Sequence
from dataclasses import replace

from swarm_orchestrator.gates.static.invocations import is_under
from swarm_orchestrator.gates.suite.reach import Reach


def nearness(directory: str, path: str) -> int:
    """Greatest for the suite in whose own project the file lies."""
    return len(directory) if is_under(path, [directory]) else -1


def shared(own: Reach, reaches: Sequence[tuple[str, Reach]]) -> Reach:
    """The nearest suite that ran a statement answers for it, else the nearest of all.

    `reaches` holds `own` too, each with its suite's directory, in an order that is the same for every suite.
    """
    watched = [(directory, reach, {each.place for each in reach.watched}) for directory, reach in reaches]
    elsewhere, is_run_elsewhere = set(), False
    for statement in own.watched:
        watching = [(directory, reach) for directory, reach, places in watched if statement.place in places]
        nearest_first = [reach for _, reach in sorted(watching, key=lambda each: -nearness(each[0], statement.path))]
        if next((each for each in nearest_first if statement.place in each.ran), nearest_first[0]) is not own:
            elsewhere.add(statement.place)
            is_run_elsewhere |= nearest_first[0] is own and not statement.declares
    return replace(own, elsewhere=frozenset(elsewhere), is_run_elsewhere=is_run_elsewhere)
