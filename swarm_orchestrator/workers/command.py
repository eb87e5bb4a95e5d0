"""Any program as a worker: it gets the prompt on stdin, and its change is whatever it leaves in the worktree."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.gates.oracle.words import words
from swarm_orchestrator.system.process import CANNOT_START
from swarm_orchestrator.system.sandbox import Sandbox
from swarm_orchestrator.workers.post import Post
from swarm_orchestrator.workers.protocol import CRASHED, Ending
from swarm_orchestrator.workers.shell import ENDINGS

PREFIX = "cmd:"
MAX_OUTPUT_BYTES = 1_000_000
BLOCKED = re.compile(r"^blocked:\s*(.*)\Z", re.IGNORECASE | re.MULTILINE)
HOW_TO_END = "If this cannot be done properly, end your output with a line that starts with `blocked:` and says why."
OUT_OF_TIME = "The time budget ran out; raise --max-wall-minutes."
TAIL_LINES = 12


@dataclass(frozen=True)
class AgentCommand:
    script: str
    readable: tuple[Path, ...] = ()
    """The files that it names outside the worktree."""

    @classmethod
    def parse(cls, agent: str) -> "AgentCommand":
        if not agent.startswith(PREFIX) or not agent.removeprefix(PREFIX).strip():
            raise UsageError(f"--agent {agent!r} needs a command after {PREFIX}")
        return cls(agent.removeprefix(PREFIX))

    def located(self, directory: Path, is_in_worktree: Callable[[str], bool], sandbox: Sandbox) -> "AgentCommand":
        """With the files that the user named from `directory` shown to it, wherever it runs."""
        script, readable, limit = self.script, [], len(self.script)
        for word in sorted(words(script), key=lambda word: (-word.end, word.start)):
            path = Path(os.path.normpath(directory / os.path.expanduser(word.text)))  # noqa: PTH111 (never raises)
            is_named = word.looks_like_a_path and word.end <= limit and not word.before.endswith(">")
            if is_named and os.path.isfile(path) and sandbox.may_show(path):  # noqa: PTH113
                if not is_in_worktree(word.text):
                    script = script[: word.start] + word.spelling_of(str(path)) + script[word.end :]
                    is_in_an_environment = (path.parent.parent / "pyvenv.cfg").exists()
                    readable += [path.parent.parent if is_in_an_environment else path, path.resolve()]
                limit = word.start
        return AgentCommand(script, tuple(readable))

    def worker(self, post: Post) -> "CommandWorker":
        return CommandWorker(self, post)


@dataclass(frozen=True)
class CommandWorker:
    command: AgentCommand
    post: Post
    removes: str | None = None

    @property
    def declared(self) -> tuple[str, ...]:
        return self.post.files

    def work(self, round: int, prompt: str) -> Ending:
        post = self.post
        if round in post.talk.endings:
            return post.talk.endings[round]
        if round not in post.talk.prompts:
            post.talk.tell(post.scribe.scrub(prompt), round)
        post.budget.wait_while_paused(post.shell.cancellation)
        post.talk.collect_mail()
        seconds = post.shell.seconds_left()
        if seconds == 0:
            return Ending("stopped", OUT_OF_TIME, "budget")
        # The program remembers nothing, so it is told the task again each round.
        prompts = [post.talk.prompts[each] for each in sorted({min(post.talk.prompts), round})]
        text = "\n\n".join(
            [*post.special_role, *prompts, *(f"The user adds: {each}" for each in post.talk.steering), HOW_TO_END]
        )
        post.scribe.record("agent.started", prompt=post.scribe.reference(text))
        access = replace(post.shell.access, readable=(*post.shell.access.readable, *self.command.readable))
        shell = replace(post.shell, env={**post.shell.env, "SWARM_TASK_ID": post.name}, access=access)
        completed = shell.run(self.command.script, seconds or float("inf"), MAX_OUTPUT_BYTES, f"{text}\n".encode())
        output = post.scribe.scrub(completed.output.decode(errors="replace")).strip()
        tail = "\n".join(line[:300] for line in output.splitlines()[-TAIL_LINES:])
        blamed = shell.sandbox.blame(output) if completed.exit_code else None
        if completed.ending == "timeout":
            return Ending("stopped", OUT_OF_TIME, "budget")
        if completed.exit_code == CANNOT_START and not post.has_new_edits():
            raise UsageError(f"The agent's command cannot start. {blamed or 'Check --agent.'}\n{tail}")
        if completed.ending != "exited":
            ending = Ending("stopped", f"The agent's command was ended. {ENDINGS[completed.ending]}", "limit")
        elif blocked := BLOCKED.search(output):
            ending = Ending("blocked", blocked[1])
        elif completed.exit_code and not post.has_new_edits():
            said = f"The agent's command changed nothing and exited with {completed.exit_code}."
            ending = Ending(
                "blocked", "\n".join(filter(None, [said, blamed, tail])), None if self.declared else CRASHED
            )
        else:
            ending = Ending("done", tail if self.declared else output)
        post.talk.end(round, ending)
        post.scribe.record("agent.exited", code=completed.exit_code, output=post.scribe.reference(output))
        return ending
