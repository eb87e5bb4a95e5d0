"""What a binary hunk would make, read without making it: a few lines can stand for gigabytes."""

import base64
import zlib

LINES_READ, HEAD_BYTES = 40, 20


def resulting_size(binary: bytes) -> int:
    """Of the file that a `GIT binary patch` leaves, or of its delta if that is larger. Raises ValueError."""
    _, opening, *lines = binary.split(b"\n", LINES_READ)
    kind, size = opening.split()
    if kind == b"literal":
        return int(size)
    lines = lines[: lines.index(b"")] if b"" in lines else lines[:-1]
    try:
        head = zlib.decompressobj().decompress(b"".join(base64.b85decode(line[1:]) for line in lines), HEAD_BYTES)
    except zlib.error as error:
        raise ValueError(str(error)) from None
    # A delta starts with the sizes before and after, seven bits to a byte, and the last byte of each is below 128.
    first, second, *_ = (place + 1 for place, byte in enumerate(head) if byte < 0x80)
    return max(int(size), sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[first:second])))
