"""Rules that a person wrote, and what they match."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from swarm_orchestrator.rules.shell.calls import Call, Written
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Outcome, Place, covers


class CustomRule(NamedTuple):
    id: str
    decision: Outcome
    source: str
    """`policy`, `user` or `repository`."""
    command: Sequence[str] = ()
    path: str = ""
    access: str = "write"
    """For a path: `write` (which includes deleting), `read` or `any`."""
    tool: str = ""
    to: str = ""
    reason: str = ""
    lifts: str = ""
    """For `allow`: the one rule or group that it makes an exception to."""
    repository: str = ""
    root: str = ""
    """What `path` starts from, if not the root of the agent's worktree."""

    def matches_call(self, call: Call) -> bool:
        """An exception names the whole command, a rewrite its start, and the others some of its words, in order."""
        if not self.command or not fnmatchcase(call.program, self.command[0]):
            return False
        patterns, arguments = list(self.command[1:]), call.arguments
        if self.decision in ("ask", "deny"):
            rest = iter(arguments)
            return all(any(fnmatchcase(each, pattern) for each in rest) for pattern in patterns if pattern != "*")
        is_open = self.decision == "rewrite" or patterns[-1:] == ["*"]
        patterns = patterns[:-1] if patterns[-1:] == ["*"] else patterns
        fits = len(arguments) >= len(patterns) if is_open else len(arguments) == len(patterns)
        return fits and all(map(fnmatchcase, arguments, patterns))

    def matches_touch(self, touch: Touch, place: Place) -> bool:
        if not self.path or self.access not in ("any", "read" if touch.verb == "read" else "write"):
            return False
        pattern = self.path.rstrip("/").removeprefix("./").removesuffix("/**")
        if pattern.startswith("~/"):
            patterns = [literal(place.home) + pattern[1:]]
        elif pattern.startswith("/"):
            patterns = [pattern]
        else:
            is_anywhere = "/" not in pattern or pattern.startswith("**/")
            starts = ("", "*/") if is_anywhere else ("",)
            root = literal(self.root or place.root)
            patterns = [f"{root}/{start}{pattern.removeprefix('**/')}" for start in starts]
        is_exact = self.decision == "allow" and not self.path.endswith(("/", "/**"))
        is_inside = any(
            fnmatchcase(touch.path, each + below) for each in patterns for below in ("", "/*" * (not is_exact))
        )
        takes_it_along = touch.verb == "delete" and touch.is_recursive and self.decision != "allow"
        return is_inside or (takes_it_along and patterns[0].startswith(f"{literal(touch.path)}/"))

    def matches_tool(self, tool: str) -> bool:
        return bool(self.tool) and fnmatchcase(tool, self.tool)

    def can_lift(self, rule: str) -> bool:
        return self.decision == "allow" and (not self.lifts or covers(self.lifts, rule))

    def span_in(self, call: Call) -> tuple[int, int] | None:
        """Where the words that a rewrite replaces stand, if they stand in the command's own text."""
        matched = [call.name, *call.arguments][: len(self.command) - (self.command[-1] == "*")]
        first, last = matched[0], matched[-1]
        return (first.span[0], last.span[1]) if isinstance(first, Written) and isinstance(last, Written) else None


def literal(text: str) -> str:
    return "".join(f"[{character}]" if character in "*?[" else character for character in text)


def pattern_for(kind: str, subject: str) -> str:
    """What matches a hit's subject and nothing else."""
    import shlex

    return shlex.join(map(literal, shlex.split(subject))) if kind == "command" else literal(subject)
