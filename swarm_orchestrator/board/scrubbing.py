"""Keeps credentials out of what the board stores."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from swarm_orchestrator.store.database import storable

Value = TypeVar("Value")
MAX_TEXT, MAX_SCRUBBED = 4000, 20_000
# Where a command takes a password, with words that any match holds. A password can look like anything.
BEFORE_A_PASSWORD = {
    r"(?i:--[\w-]{0,30}(?:pass(?:word|wd|phrase)?|token|secret|api-?key))[= ]": ("pass", "token", "secret", "key"),
    r"(?:PASS(?:WORD|WD|PHRASE)|_PASS|_PWD|TOKEN|SECRET|(?:API|SECRET|ACCESS)_KEY)=": (
        "pass",
        "_pwd",
        "token",
        "secret",
        "_key",
    ),
    r"\b(?:mysql|mariadb)[^\n;&|]{0,200}? -p": ("mysql", "mariadb"),
    r"\b(?:sshpass|login)\b[^\n;&|]{0,200}? -p ?": ("sshpass", "login"),
    r"\bredis-cli [^\n;&|]{0,200}?(?<= )-a ": ("redis-cli",),
    r"\bcurl [^\n;&|]{0,400}?(?<= )(?:-u ?|--user[= ])['\"]?[^\s:]{0,128}:": ("curl ",),
}
# It ends before anything that a shell would run, so that a person still sees all that they are asked to allow.
PASSWORD = r"""(?:(')[^\s']+|(")?(?![-\[])[^\s'"$`;&|<>()]+)"""


def scrubbed(value: Value, holds_commands: bool = False) -> Value:
    """`value` is text, or lists and dictionaries of it. `holds_commands` is for those that are shown and never run."""
    # Its patterns take a while to compile, and most hooks store no text of the board's.
    from swarm_orchestrator.base.redaction import Redactor

    redactor = Redactor.from_environment()

    def scrub(part: Any) -> Any:
        if isinstance(part, str):
            text = redactor.scrub(storable(part))
            return _without_passwords(text) if holds_commands else text
        if isinstance(part, dict):
            return {key: scrub(each) for key, each in part.items()}
        return type(part)(map(scrub, part)) if type(part) in (list, tuple) else part

    clean: Value = scrub(value)
    return clean


def for_the_record(data: Mapping[str, Any]) -> dict[str, Any]:
    """Scrubbed first and cut second, so that no cut hides what a secret is."""

    def cut(values: Mapping[str, Any], most: int) -> dict[str, Any]:
        return {key: value[:most] if isinstance(value, str) else value for key, value in values.items()}

    return cut(scrubbed(cut(data, MAX_SCRUBBED), holds_commands=True), MAX_TEXT)


def _without_passwords(text: str) -> str:
    from swarm_orchestrator.base.redaction import MARKER

    folded = text.lower()
    for before, clues in BEFORE_A_PASSWORD.items():
        if any(clue in folded for clue in clues):
            text = re.sub(f"({before}){PASSWORD}", rf"\1\2\3{MARKER}password]", text)
    return text
