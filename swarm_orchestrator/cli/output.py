"""Writing to a reader that may leave. Standard library only, so any command can load it at once."""

import errno
import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO


@contextmanager
def reader_may_leave(stream: TextIO) -> Iterator[None]:
    """A closed pipe or terminal costs the rest of the output, and neither the work nor the exit code.

    So does a log of the progress that has no more room.
    """
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO) and stream is not sys.stderr:
            raise
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def print_json(document: Mapping[str, Any]) -> None:
    with reader_may_leave(sys.stdout):
        print(json.dumps(document, indent=2), flush=True)
