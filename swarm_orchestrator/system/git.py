"""Running git, with bytes in and out."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.system.disks import full_disk, is_full, says_no_room

# Without this, GitPython raises at import when git is missing, before we can say so plainly.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
import git as gitpython

TIMEOUT_S = 600
# Git sets these for its hooks. Inherited, they would aim our commands at the user's own index.
LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CONFIG_PARAMETERS",
)
# No program of the user's runs, and a scratch index leaves no shared half in their repository.
OVERRIDES = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false")
# Git does not always give the system's reason.
FAILED_TO_WRITE = re.compile(r"write|create|space", re.IGNORECASE)


class GitError(SwarmError):
    def __init__(self, command: str, stderr: str, status: int | None = None, stdout: bytes = b"") -> None:
        super().__init__(f"git {command} failed: {stderr}")
        self.stderr, self.status, self.stdout = stderr, status, stdout


class NoRoom(GitError):
    def __init__(self, failure: GitError, place: Path) -> None:
        SwarmError.__init__(self, is_full(place))
        self.stderr, self.status, self.stdout = failure.stderr, failure.status, failure.stdout


@dataclass(frozen=True)
class Git:
    directory: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def using(self, **env: str | Path) -> "Git":
        return replace(self, env={**self.env, **{name: str(value) for name, value in env.items()}})

    def run(self, *arguments: str | Path, stdin: bytes = b"", interruptible: bool = False) -> bytes:
        """Ctrl-C reaches only an `interruptible` command, so that it cannot stop one that is saving work."""
        command = next(str(word) for word in arguments if not str(word).startswith("-") and "=" not in str(word))
        inherited = [name for name in LOCATION_VARIABLES if name in os.environ and name not in self.env]
        prefix = ["env", *(f"-u{name}" for name in inherited)] if inherited else []
        try:
            handle = gitpython.Git(self.directory).execute(
                [*prefix, "git", *OVERRIDES, *map(str, arguments)],
                istream=subprocess.PIPE,
                as_process=True,
                start_new_session=not interruptible,
                env={"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **self.env},
            )
        except gitpython.GitCommandNotFound:
            raise UsageError("git is not on the PATH. Install it and run this again.") from None
        process = handle.proc
        assert process is not None
        try:
            stdout, stderr = process.communicate(stdin, timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            raise GitError(command, f"no answer in {TIMEOUT_S} seconds") from None
        if process.returncode == -signal.SIGINT and not interruptible:
            # Ctrl-C came in the instant before it left the terminal's session, so it has done nothing yet.
            return self.run(*arguments, stdin=stdin)
        if process.returncode:
            failure = GitError(command, stderr.decode(errors="replace").strip(), process.returncode, stdout)
            place = Path(self.env.get("GIT_OBJECT_DIRECTORY", self.directory))
            if FAILED_TO_WRITE.search(failure.stderr) and full_disk([place], ran_out=says_no_room(stderr)):
                raise NoRoom(failure, place)
            raise failure
        return bytes(stdout)

    def text(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def optional(self, *arguments: str | Path) -> str | None:
        """The output of a query for which failing means "there is none"."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def records(self, *arguments: str | Path) -> list[str]:
        """The fields of a command that was given -z."""
        return os.fsdecode(self.run(*arguments)).split("\0")[:-1]

    def patch(self, old: str, new: str) -> bytes:
        """Plumbing, so that no diff setting of the user's changes the bytes."""
        return self.run("diff-tree", "-r", "-p", "-M", "--binary", "--full-index", old, new)
