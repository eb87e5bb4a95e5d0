"""Every tool call of a worker passes here: the rules decide, the journal records, and only then does it count."""

import errno
import os
import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.models.protocol import ToolCall, ToolResult
from swarm_orchestrator.rules.actions import FileAction, denial
from swarm_orchestrator.rules.paths import PathPolicy
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Action, Decision
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.snapshot import MAX_FILE_BYTES, is_left_out, unfit_paths
from swarm_orchestrator.workers.files import Files
from swarm_orchestrator.workers.role import Role
from swarm_orchestrator.workers.scribe import Scribe
from swarm_orchestrator.workers.tools import (
    Ask,
    Declare,
    Delete,
    Edit,
    Finish,
    Move,
    Read,
    Search,
    Shell,
    Tool,
    ToolError,
    Write,
)

MAX_RECORDED_TARGET = 200
LEFT_OUT = " But git ignores this path, or it lies in a submodule, so it will not be part of your change."
NOBODY_TO_ASK = "Denied: this needs a person's permission, and a run has nobody to ask."


class Denied(ToolError):
    pass


@dataclass
class Chokepoint:
    role: Role
    worktree: Worktree
    policy: PathPolicy
    shell: Callable[[str], str]
    scribe: Scribe
    files: Files
    ask: Callable[[str], str] | None = None
    removes: str | None = None
    rules: Callable[[Action, Path], Decision] = lambda action, worktree: Decision()

    def recall(self, calls: Iterable[ToolCall]) -> None:
        """Take up what these earlier calls declared and read."""
        for tool in (self.role.parse(call) for call in calls if call.name in ("declare", "read", "write")):
            if isinstance(tool, Declare):
                self._widen(tool)
            elif isinstance(tool, Write):
                self.files.take_as_read(self.worktree.path / tool.path)
            elif isinstance(tool, Read):
                # One call may have shown only the start of a long file.
                with suppress(ToolError, OSError):
                    self._perform(tool)

    def call(self, call: ToolCall, keep: Callable[[ToolResult], None]) -> None:
        """`keep` gets the result before the journal hears of it, so that a call on the record is never run again."""
        tool, outcome = None, "interrupted"
        try:
            try:
                tool = self.role.parse(call)
                text, outcome = self._perform(tool), "ok"
            except ToolError as error:
                text, outcome = str(error), "denied" if isinstance(error, Denied) else "error"
            except (OSError, ValueError) as error:
                if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    raise
                text, outcome = getattr(error, "strerror", None) or str(error), "error"
            keep(ToolResult(call.id, text, outcome != "ok"))
        finally:
            self.scribe.record(
                "tool.called",
                tool=call.name[:MAX_RECORDED_TARGET],
                target=self.scribe.scrub(_target(tool))[:MAX_RECORDED_TARGET],
                arguments=self.scribe.reference(call.arguments),
                outcome=outcome,
            )

    def _perform(self, tool: Tool) -> str:
        files = self.files
        match tool:
            case Declare():
                self.scribe.record("files.declared", files=self._widen(tool), removes=self.removes)
                return "Declared."
            case Ask() if self.ask:
                return self.ask(tool.question)
            case Read():
                return files.read(self._allowed("read", tool.path), tool.start, tool.end)
            case Search():
                under = self._allowed("read", tool.path or ".").relative_to(self.worktree.path)
                return files.search(self.worktree.git, tool.pattern, f"./{under}")
            case Edit():
                file = self._allowed("write", tool.path)
                return files.edit(file, tool.old, tool.new) + self._caveat(file)
            case Write():
                file = self._allowed("write", tool.path)
                return files.write(file, tool.content) + self._caveat(file)
            case Move():
                to = self._allowed("write", tool.to, is_followed=False)
                return files.move(self._allowed("write", tool.path, is_followed=False), to) + self._caveat(to)
            case Delete():
                return files.delete(self._allowed("write", tool.path, is_followed=False))
            case Shell():
                rewritten = self._ruled(Action("shell", tool.command)).rewritten
                return f"(Run as: {rewritten})\n{self.shell(rewritten)}" if rewritten else self.shell(tool.command)
            case Finish(status="done") if unfit := unfit_paths(self.worktree):
                limit = f"a change holds only ordinary files of up to {MAX_FILE_BYTES:,} bytes"
                raise ToolError(f"Not finished: {limit}. Remove or restore {', '.join(unfit[:10])}.")
        return "Handed in."

    def _caveat(self, file: Path) -> str:
        return LEFT_OUT if is_left_out(self.worktree, file.relative_to(self.worktree.path).as_posix()) else ""

    def _allowed(self, verb: Literal["read", "write"], asked: str, is_followed: bool = True) -> Path:
        """Without `is_followed`, a link means itself and not what it leads to."""
        root = self.worktree.path
        is_followed = is_followed or (root / asked).name == ".."
        path = Path(os.path.realpath(root / asked if is_followed else (root / asked).parent))
        path = path if is_followed else path / (root / asked).name
        resolved = path.relative_to(root).as_posix() if path.is_relative_to(root) else None
        if reason := denial(FileAction(verb, asked, resolved), self.policy):
            raise Denied(reason)
        self._ruled(Action(verb, None, [Touch(verb, str(path))]))
        return path

    def _ruled(self, action: Action) -> Decision:
        decision = self.rules(action, self.worktree.path)
        if decision.outcome in ("ask", "deny"):
            raise Denied(f"{NOBODY_TO_ASK if decision.outcome == 'ask' else 'Denied.'} {decision.reason}")
        return decision

    def _widen(self, tool: Declare) -> list[str]:
        names = [posixpath.normpath(name.removeprefix(f"{self.worktree.path}/")) for name in tool.files]
        if outside := [name for name in names if name.startswith(("/", "../")) or name == ".."]:
            raise Denied(f"{outside[0]} is outside the repository. Use a path relative to its root.")
        declared = dict.fromkeys([*(self.policy.declared or ()), *("**" if name == "." else name for name in names)])
        policy = replace(self.policy, declared=tuple(declared))
        try:
            policy.check_patterns()
        except UsageError as error:
            raise ToolError(str(error)) from None
        self.policy, self.removes = policy, (tool.removes or "").strip() or self.removes
        return names


def _target(tool: Tool | None) -> str:
    if isinstance(tool, Declare):
        return ", ".join(tool.files)
    return next((str(getattr(tool, key)) for key in ("pattern", "path", "command", "status") if hasattr(tool, key)), "")
