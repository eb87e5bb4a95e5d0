"""A workflow's command as a worker: it runs in the sandbox, and is done when it exits with 0."""

from dataclasses import dataclass, replace

from swarm_orchestrator.workers.command import MAX_OUTPUT_BYTES, OUT_OF_TIME
from swarm_orchestrator.workers.post import Post
from swarm_orchestrator.workers.protocol import Ending
from swarm_orchestrator.workers.shell import ENDINGS

TAIL_LINES = 12
# The kernel refuses a variable of 128 KiB.
MAX_REQUEST_BYTES = 100_000


@dataclass(frozen=True)
class ScriptWorker:
    post: Post
    script: str
    tries: int
    timeout_minutes: float
    removes: str | None = None

    @property
    def declared(self) -> tuple[str, ...]:
        return self.post.files

    def work(self, round: int, prompt: str) -> Ending:
        """`prompt` is the user's request. Its summary is the command's output."""
        talk = self.post.talk
        if round in talk.endings:
            return talk.endings[round]
        for _ in range(self.tries):
            if (ending := self._run(prompt)).cause != "failed":
                break
        return ending if ending.cause == "budget" else talk.end(round, ending)

    def _run(self, request: str) -> Ending:
        post, limit = self.post, self.timeout_minutes * 60
        left = post.shell.seconds_left()
        if left == 0:
            return Ending("stopped", OUT_OF_TIME, "budget")
        text = request.replace("\0", "").encode(errors="replace")[:MAX_REQUEST_BYTES].decode(errors="ignore")
        shell = replace(post.shell, env={**post.shell.env, "SWARM_TASK_ID": post.name, "SWARM_REQUEST": text})
        completed = shell.run(self.script, min(limit, left or limit), MAX_OUTPUT_BYTES)
        output = shell.shorten(completed.output.decode(errors="replace").replace(f"{shell.directory}/", "").rstrip())
        facts = {"code": completed.exit_code, "ending": completed.ending}
        post.scribe.record("command.exited", **facts, output=post.scribe.journal.blob(completed.output))
        if completed.ending == "timeout" and shell.seconds_left() == 0:
            return Ending("stopped", OUT_OF_TIME, "budget")
        if completed.ending == "exited" and not completed.exit_code:
            return Ending("done", output)
        how = ENDINGS.get(completed.ending, f"It exited with {completed.exit_code}.")
        tail = [line[:300] for line in output.splitlines()[-TAIL_LINES:]]
        return Ending("stopped", "\n".join(filter(None, [how, shell.sandbox.blame(output), *tail])), "failed")
