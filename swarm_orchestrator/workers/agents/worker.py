"""An agent's rounds of work, all in one conversation of its own."""

import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from swarm_orchestrator.base.directories import private_directory
from swarm_orchestrator.models.protocol import UserMessage
from swarm_orchestrator.system.process import Completed
from swarm_orchestrator.workers.agents.listener import LOGGED_OUT, Listener
from swarm_orchestrator.workers.agents.program import Program
from swarm_orchestrator.workers.agents.untrusted_files import Transcripts
from swarm_orchestrator.workers.command import BLOCKED, HOW_TO_END, OUT_OF_TIME
from swarm_orchestrator.workers.conversation import AgentSession
from swarm_orchestrator.workers.post import Post
from swarm_orchestrator.workers.protocol import Ending
from swarm_orchestrator.workers.shell import ENDINGS

GO_ON = "You were interrupted, and your last step may have taken effect in part. Check, and go on."
REMOVES = re.compile(r"^removes:[ \t]*(\S.*)$", re.IGNORECASE | re.MULTILINE)
EMPHASIS = re.compile(r"^[*`]+(blocked|removes)[*`]*:[*`]*", re.IGNORECASE | re.MULTILINE)
MAX_REASON = 400


class CliWorker:
    def __init__(self, program: Program, post: Post) -> None:
        self._program, self._post = program, post
        self._memory = post.talk.path.with_suffix(f".{program.adapter.name}")

    @property
    def declared(self) -> tuple[str, ...]:
        return self._post.files

    @property
    def removes(self) -> str | None:
        reasons = [each for ending in self._post.talk.endings.values() for each in REMOVES.findall(ending.summary)]
        return reasons[-1] if reasons else None

    def work(self, round: int, prompt: str) -> Ending:
        post, talk = self._post, self._post.talk
        if round in talk.endings:
            return talk.endings[round]
        if round not in talk.prompts:
            talk.tell(post.scribe.scrub(prompt), round)
        post.budget.wait_while_paused(post.shell.cancellation)
        if talk.collect_mail():
            talk.take_steering()
        if reason := post.budget.exhaustion():
            return Ending("stopped", reason, "budget")
        session = self._recalled()
        listener, completed = self._run(session)
        if session and not listener.session and completed.ending == "exited":
            # It no longer has that conversation.
            listener, completed = self._run(None)
        if listener.is_called_away and completed.ending == "stopped" and not listener.finish:
            if talk.mailbox.has_mail:
                post.scribe.record("task.steered")
            return self.work(round, prompt)
        ending = self._ending(listener, completed)
        return ending if ending.cause in ("budget", "model") else talk.end(round, ending)

    def _recalled(self) -> AgentSession | None:
        """The conversation so far, which in a revision belongs to an earlier run."""
        session = self._post.talk.agent_session
        if session and Path(session.memory).name != self._memory.name:
            session = None
        if session and not self._memory.exists():
            with suppress(OSError):
                shutil.copytree(session.memory, self._memory, symlinks=True)
        private_directory(self._memory)
        return session

    def _run(self, session: AgentSession | None) -> tuple[Listener, Completed]:
        post, program, prompt = self._post, self._program, self._prompt(session)

        def on_answering(id: str) -> None:
            told = len(post.talk.messages)
            post.talk.keep_agent_session(AgentSession(id, str(self._memory), str(post.worktree.path), told))

        listener = Listener(program.adapter, post, Transcripts(self._memory), on_answering)
        given = post.scribe.reference(prompt)
        post.scribe.record("agent.started", agent=program.adapter.name, resumed=bool(session), prompt=given)
        completed = program.run(post, prompt, session.id if session else None, self._memory, listener)
        errors = post.scribe.reference(completed.output.decode(errors="replace"))
        post.scribe.record("agent.exited", code=completed.exit_code, ending=completed.ending, output=errors)
        return listener, completed

    def _prompt(self, session: AgentSession | None) -> str:
        post = self._post
        unheard = post.talk.messages[session.told if session else 0 :]
        parts = [each.text for each in unheard if isinstance(each, UserMessage)] or [GO_ON]
        if session is None:
            # A reader's prompt holds its role already.
            role = [replace(post.role, name="agent").text.strip()] if post.files else []
            return "\n\n".join([*role, *post.special_role, *parts, HOW_TO_END])
        if session.directory != str(post.worktree.path):
            parts.append(f"The repository, with your edits, has moved to {post.worktree.path}.")
        return "\n\n".join(parts)

    def _ending(self, listener: Listener, completed: Completed) -> Ending:
        """Whether it is done is all that we take from it. Whether the work is good is for the gates."""
        finish, scrub = listener.finish, self._post.scribe.scrub
        if finish and finish.failure is None:
            words = EMPHASIS.sub(r"\1:", scrub(listener.last_message).strip())
            blocked = BLOCKED.search(words)
            return Ending("blocked", blocked[1]) if blocked else Ending("done", words)
        if completed.ending in ("stopped", "timeout") and not finish:
            return Ending("stopped", listener.meter.reason_to_stop() or OUT_OF_TIME, "budget")
        adapter, errors = self._program.adapter, completed.output.decode(errors="replace")
        if completed.ending != "exited" and not finish:
            return Ending("stopped", f"{adapter.title} was ended. {ENDINGS[completed.ending]}", "limit")
        said = " ".join(scrub(finish.failure if finish and finish.failure else errors).split())
        if LOGGED_OUT.search(said):
            return Ending("stopped", f"The login of {adapter.title} was refused; {adapter.how_to_log_in}.", "model")
        reason = (said[:MAX_REASON] if finish else said[-MAX_REASON:]) or f"it exited with {completed.exit_code}."
        blamed = None if listener.session else self._post.shell.sandbox.blame(errors)
        return Ending("stopped", " ".join(filter(None, [f"{adapter.title} did not finish:", reason, blamed])), "model")
