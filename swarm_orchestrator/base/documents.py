"""Text and TOML as people save them, within limits. Standard library only, because hooks read their settings here."""

import codecs
import re
from typing import Any

from swarm_orchestrator.base.errors import UsageError

MAX_NESTING = 100
MAX_SETTINGS_BYTES = 1_000_000
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# tomllib's time and memory grow with the square of a dotted key's length.
KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
DEEP_KEY = rf"(?m)(?:^|[{{,\[])(?:{KEY_PART}){{{MAX_NESTING}}}"


def read_text(data: bytes, name: str, limit: int) -> str:
    """PowerShell's `>` writes UTF-16."""
    if len(data) > limit:
        raise UsageError(f"{name} is larger than the limit of {limit:,} bytes.")
    try:
        text = data.decode("utf-16" if data.startswith(UTF16_MARKS) else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    # Among other line endings, a lone CR could hide a setting in what looks like a comment.
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def read_toml(data: bytes, name: str, limit: int = MAX_SETTINGS_BYTES) -> dict[str, Any]:
    try:
        return parse_toml(read_text(data, name, limit)) if data else {}
    except ValueError as error:
        raise UsageError(f"{name} is not valid TOML: {error}.") from None


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, and nothing else."""
    import tomllib

    too_deep = ValueError(f"it nests deeper than the limit of {MAX_NESTING} levels")
    if text.count(".") >= MAX_NESTING and re.search(DEEP_KEY, text):
        raise too_deep
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [document]
    for _ in range(MAX_NESTING):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, dict | list)]
    if level:
        raise too_deep
    return document
