"""What the commands of the board share."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.output import print_json

if TYPE_CHECKING:
    from swarm_orchestrator.store.database import Database


@contextmanager
def at_the_board() -> Iterator[tuple["Database", str]]:
    """The database, and who is calling."""
    from swarm_orchestrator.operations.callers import calling
    from swarm_orchestrator.store.database import open_database

    try:
        with open_database() as database:
            yield database, calling(database)
    except UnicodeEncodeError as error:
        raise UsageError(f"The board holds only UTF-8 text, and {error.object[:200]!a} is not.") from None


def respond(as_json: bool, schema: str, lines: Iterable[Sequence[str]], **facts: Any) -> None:
    """A line is its text, or its text and style."""
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.reports.board import document

    if as_json:
        whole = {"schema": f"swarm.{schema}/1", **{name: document(value) for name, value in facts.items()}}
        print_json(whole)
    else:
        Screen(sys.stdout).show((line, "") if isinstance(line, str) else (line[0], line[1]) for line in lines)
