"""A worker's shell: one sandboxed command at a time, in its worktree."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.system.process import Command, Completed
from swarm_orchestrator.system.sandbox import Access, Sandbox

TIMEOUT_S = 600
MAX_OUTPUT_BYTES, MAX_SHOWN = 2_000_000, 12_000
ENDINGS = {
    "timeout": "Stopped: it ran too long. Run less at once.",
    "memory": "Stopped: it used too much memory.",
    "processes": "Stopped: it started too many processes.",
    "output": "Stopped: it wrote too much output.",
}


@dataclass(frozen=True)
class SandboxedShell:
    sandbox: Sandbox
    directory: Path
    env: Mapping[str, str]
    access: Access
    seconds_left: Callable[[], float | None]
    cancellation: Cancellation
    shorten: Callable[[str], str] = str

    def run(
        self,
        script: str,
        timeout_s: float,
        max_output_bytes: int,
        stdin: bytes = b"",
        *,
        on_channel: Callable[[bytes], None] | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> Completed:
        # Bytecode is keyed by size and whole seconds, so a quick edit could otherwise run stale code.
        env = {**self.env, "PYTHONDONTWRITEBYTECODE": "1", "GIT_OPTIONAL_LOCKS": "0"}
        argv = [shutil.which("bash") or "sh", "-c", script]
        command = Command(argv, self.directory, env, stdin, timeout_s, max_output_bytes, on_channel, should_stop)
        return self.sandbox.run(command, self.access, self.cancellation, measures=False)

    def __call__(self, script: str) -> str:
        left = self.seconds_left()
        completed = self.run(script, TIMEOUT_S if left is None else max(1, min(TIMEOUT_S, left)), MAX_OUTPUT_BYTES)
        output = completed.output.decode(errors="replace").replace(f"{self.directory}/", "").rstrip()
        blamed = self.sandbox.blame(output) if completed.exit_code else None
        ending = ENDINGS.get(completed.ending, f"(exit code {completed.exit_code})")
        return "\n".join(
            filter(None, [self.shorten(output), ending, blamed and f"{blamed} Only the user can allow that."])
        )
