"""What Swarm needs of a code host, and how one is named."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.system.attended import run_attended

# A page does not show these, so whoever read the issue and chose it has not seen them.
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
INVISIBLE = re.compile(r"[\0\U000e0000-\U000e007f]")
Read = TypeVar("Read")


@dataclass(frozen=True)
class Issue:
    title: str
    body: str
    url: str
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class PullRequest:
    project: str
    """The address of the repository that it is to be merged into."""
    target: str
    ref: str
    """Where that repository keeps its commits, even if they come from a fork."""


@dataclass(frozen=True)
class Proposal:
    branch: str
    fork: str | None
    """`OWNER/NAME` of the repository that holds the branch, if it is not the target's."""
    target: str
    title: str
    body: str
    is_draft: bool


class Forge(Protocol):
    program: str

    def issue(self, root: Path, number: int) -> Issue: ...

    def pull_request(self, root: Path, number: int) -> PullRequest: ...

    def propose(self, root: Path, proposal: Proposal) -> str:
        """The new pull request's address."""


def visible(text: str) -> str:
    return legible(COMMENT.sub("", text))


def legible(text: str) -> str:
    """For text that is shown as it stands, comments included."""
    return INVISIBLE.sub("", text).replace("\r\n", "\n").strip()


def fields_from(root: Path, names: Sequence[str], *argv: str) -> list[str]:
    return read_json(root, lambda document: [str(document[name] or "") for name in names], *argv)


def read_json(root: Path, read: Callable[[Any], Read], *argv: str) -> Read:
    output = run_attended(*argv, cwd=root)
    try:
        return read(json.loads(output))
    except (ValueError, LookupError, TypeError):
        raise SwarmError(f"`{' '.join(argv)}` did not print the JSON that Swarm expects. Upgrade {argv[0]}.") from None


def last_address(output: bytes) -> str:
    text = output.decode(errors="replace")
    return str(next(reversed(re.findall(r"https?://\S+", text)), text.strip()))


def project_path(url: str) -> str:
    """`OWNER/NAME`, from a web, HTTPS or SSH address."""
    return re.sub(r"^(\w+://[^/]*/|[^/]*:/?)", "", url).removesuffix("/").removesuffix(".git")
