"""Keeps credentials out of what the board stores."""

from typing import Any, TypeVar

from swarm_orchestrator.store.database import storable

Value = TypeVar("Value")


def scrubbed(value: Value) -> Value:
    """`value` is text, or lists and dictionaries of it."""
    # Its patterns take a while to compile, and most hooks store no text of the board's.
    from swarm_orchestrator.base.redaction import Redactor

    redactor = Redactor.from_environment()

    def scrub(part: Any) -> Any:
        if isinstance(part, str):
            return redactor.scrub(storable(part))
        if isinstance(part, dict):
            return {key: scrub(each) for key, each in part.items()}
        return type(part)(map(scrub, part)) if type(part) in (list, tuple) else part

    clean: Value = scrub(value)
    return clean
