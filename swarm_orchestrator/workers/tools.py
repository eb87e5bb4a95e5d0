"""The tools that a worker is offered, as the arguments that each takes."""

from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from swarm_orchestrator.workers.protocol import Ending


class ToolError(Exception):
    """The call did nothing. The message tells the worker how to put it right."""


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    can_repeat: ClassVar[bool] = True
    """Running it twice does what running it once does."""

    def ending(self) -> Ending | None:
        """How the round ends, if this call ends it."""
        return None


class Declare(Tool):
    """Name the files or globs that you will change; call again to add more. `removes`: why tests must go, if so."""

    files: list[str]
    removes: str | None = None


class Read(Tool):
    """Show a file with line numbers, from line `start` to `end`, or list a directory."""

    path: str
    start: int | None = None
    end: int | None = None


class Search(Tool):
    """Find lines that match an extended regular expression, optionally under `path`."""

    pattern: str
    path: str | None = None


class Edit(Tool):
    """Replace `old`, which must occur exactly once in the file, with `new`. Leave line numbers out."""

    path: str
    old: str
    new: str
    can_repeat = False


class Write(Tool):
    """Create a file, or replace all of one that you have read."""

    path: str
    content: str


class Move(Tool):
    """Rename a file."""

    path: str
    to: str
    can_repeat = False


class Delete(Tool):
    """Remove a file."""

    path: str
    can_repeat = False


class Shell(Tool):
    """Run a command with bash at the repository's root. Nothing but files carries over between calls."""

    command: str
    can_repeat = False


class Finish(Tool):
    """End your work. `summary` says what you changed and why, or what blocks you."""

    status: Literal["done", "blocked"]
    summary: str

    def ending(self) -> Ending:
        return Ending(self.status, self.summary)


class Ask(Tool):
    """Ask one question whose answer would change your work, and that the repository cannot answer."""

    question: str
