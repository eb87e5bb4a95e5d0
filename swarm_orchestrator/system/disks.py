"""Telling a full disk from a fault of whatever ran into it."""

import errno
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

LEAST_FREE_BYTES, LEAST_FREE_FILES = 2_000_000, 50
# A program that ran out of room has often removed its files by the time that we look.
TIGHT_BYTES = 1_000_000_000
NO_ROOM = (b"o space left on device", b"ENOSPC", b"database or disk is full")


def full_disk(places: Iterable[Path], ran_out: bool = False) -> Path | None:
    """The first of `places` whose disk is full. If a program said that it `ran_out` of room, nearly full will do."""
    for place in places:
        with suppress(OSError):
            disk = os.statvfs(place)
            lacks_bytes = disk.f_bavail * disk.f_frsize < (TIGHT_BYTES if ran_out else LEAST_FREE_BYTES)
            if (disk.f_blocks and lacks_bytes) or (disk.f_files and disk.f_favail < LEAST_FREE_FILES):
                return place
    return None


class RoomWatch:
    """Over one command, which may write to `places`."""

    def __init__(self, places: Sequence[Path]) -> None:
        self._places, self._ran_out = places, False

    def overhearing(self, listener: Callable[[bytes], None]) -> Callable[[bytes], None]:
        def hear(line: bytes) -> None:
            self._ran_out = self._ran_out or says_no_room(line)
            listener(line)

        return hear

    def check(self, output: bytes) -> None:
        """Not a SwarmError, which a gate may turn into a mere gap."""
        if place := full_disk(self._places, self._ran_out or says_no_room(output)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(place))


def says_no_room(output: bytes) -> bool:
    return any(words in output for words in NO_ROOM)


def is_full(place: Path) -> str:
    return f"The disk that holds {place} is full. Free some space."
