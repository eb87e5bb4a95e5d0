"""What the rules are asked, where, and what they answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from swarm_orchestrator.rules.shell.touches import Touch

Outcome = Literal["allow", "rewrite", "ask", "deny"]
STRICTNESS: tuple[Outcome, ...] = ("allow", "rewrite", "ask", "deny")
MAX_SUBJECT = 200


class Action(NamedTuple):
    """One tool call: a shell command, or paths, or neither."""

    tool: str
    command: str | None = None
    touches: Sequence[Touch] = ()
    model: str | None = None

    def __str__(self) -> str:
        return self.command or " ".join([self.tool, *(each.path for each in self.touches)])


class Place(NamedTuple):
    directory: str
    root: str
    """Of the agent's worktree, or its directory where there is none."""
    home: str
    repository: str | None = None
    own_directories: Sequence[str] = ()
    """Swarm's settings and state."""
    worktrees: Mapping[str, str] = {}
    ports: Mapping[int, str] = {}
    """Those that other agents hold, with their names."""
    own_worktrees: Sequence[str] = ()
    """Those of the agent's tasks, which it may work in from elsewhere."""
    harmless: Sequence[str] = ()
    """The built-in rules and groups that have nothing to protect here."""
    real: Callable[[str], str] = str
    """Follows links."""
    exists: Callable[[str], bool] = lambda path: False
    settings_files: Sequence[str] = ()
    """Where the user's rules and agent settings really are, which may be in a repository of dotfiles."""

    def around(self, path: str) -> "Place":
        """With the root of the agent's own worktree that holds `path`."""
        holding = [each for each in (self.root, *self.own_worktrees) if is_within(path, each)]
        return self._replace(root=max(holding, key=len)) if holding and self.own_worktrees else self


class Hit(NamedTuple):
    rule: str
    outcome: Outcome
    reason: str
    kind: str
    """What `subject` is: a `command`, a `tool`, a `model`, a settings `file`, or a path to `read` or `write`."""
    subject: str


class Decision(NamedTuple):
    outcome: Outcome = "allow"
    hits: Sequence[Hit] = ()
    """The strictest first."""
    rewritten: str | None = None
    touches: Sequence[Touch] = ()

    def with_hits(self, *more: Hit) -> "Decision":
        hits = sorted(dict.fromkeys([*self.hits, *more]), key=lambda hit: -STRICTNESS.index(hit.outcome))
        return self._replace(outcome=hits[0].outcome if hits else "allow", hits=hits)

    @property
    def reason(self) -> str:
        return " ".join(f"{hit.reason} [{hit.rule}: {_start_of(hit.subject)}]" for hit in self.hits[:3])


def _start_of(subject: str) -> str:
    """Cut between words, since half a secret would not be scrubbed."""
    return subject if len(subject) <= MAX_SUBJECT else subject[:MAX_SUBJECT].rpartition(" ")[0] + " ..."


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def covers(name: str, rule: str) -> bool:
    """`name` is that of the rule or of its group."""
    return name in (rule, rule.partition(".")[0])
