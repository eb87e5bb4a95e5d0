"""The model loop: ask, run the calls, repeat until the model finishes or something stops it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.models.estimates import BYTES_PER_TOKEN, likely_input_tokens
from swarm_orchestrator.models.protocol import (
    AssistantMessage,
    BudgetExhausted,
    ContextOverflow,
    Model,
    ModelError,
    Reply,
    Request,
    ToolResult,
)
from swarm_orchestrator.workers.chokepoint import Chokepoint
from swarm_orchestrator.workers.conversation import Conversation
from swarm_orchestrator.workers.protocol import Ending
from swarm_orchestrator.workers.repetition import STOP_AT, WARN_AT, Repetition
from swarm_orchestrator.workers.scribe import Scribe
from swarm_orchestrator.workers.trimming import size

MAX_IDLE_TURNS = 4
# Models attend less well, and every call costs more, long before a large window is full.
MOST_INPUT_TOKENS, WINDOW_SHARE, SHARE_AFTER_A_TRIM = 120_000, 0.75, 0.5
MOST_DENSITY = 2.5
NUDGES = {
    "length": "Your reply was cut off. Answer with fewer or smaller tool calls.",
    "end": "Nothing happened: only tool calls do anything. Call a tool, or finish if you are done or blocked.",
}
CIRCLING = "You have now done exactly this three times, with the same result. Do something else, or finish as blocked."
INTERRUPTED = "The run was interrupted during this call, which may have taken effect in part. Check, and go on."


@dataclass(frozen=True)
class Company:
    """What goes on around a worker."""

    model: Callable[[], Model]
    """Asked at the start of each round."""
    cancellation: Cancellation
    news: Callable[[], str | None] = lambda: None
    on_text: Callable[[str], None] | None = None


class ModelWorker:
    """Keeps one conversation across rounds, so that the gates' findings arrive as its next message."""

    def __init__(self, company: Company, chokepoint: Chokepoint, talk: Conversation, scribe: Scribe) -> None:
        self._company, self._chokepoint, self._talk = company, chokepoint, talk
        self._scribe, self._role, self._model = scribe, chokepoint.role, company.model()
        self._most_tokens, self._density = float(MOST_INPUT_TOKENS), 1.0
        chokepoint.recall(talk.successful_calls)

    @property
    def declared(self) -> tuple[str, ...]:
        return self._chokepoint.policy.declared or ()

    @property
    def removes(self) -> str | None:
        return self._chokepoint.removes

    def work(self, round: int, prompt: str) -> Ending:
        talk, scribe = self._talk, self._scribe
        if round in talk.endings:
            return talk.endings[round]
        self._model = self._company.model()
        talk.hand_to(self._model.name)
        if talk.collect_mail() or round not in talk.prompts:
            for call in talk.last_reply[0].calls[len(talk.results) :] if talk.last_reply else ():
                talk.answer(ToolResult(call.id, INTERRUPTED if talk.is_in_a_call else "Not run.", is_error=True))
        if round not in talk.prompts:
            talk.tell(scribe.scrub(prompt), round)
            scribe.record("worker.prompted", system=scribe.reference(self._role.text), prompt=scribe.reference(prompt))
        if talk.steering:
            scribe.record("worker.prompted", prompt=scribe.reference(talk.take_steering()))
        try:
            return talk.end(round, self._converse())
        except BudgetExhausted as error:
            return Ending("stopped", str(error), "budget")
        except ContextOverflow as error:
            return talk.end(round, Ending("stopped", str(error), "context"))
        except ModelError as error:
            return Ending("stopped", str(error), "model")

    def _converse(self) -> Ending:
        talk, idle_turns, repetition = self._talk, 0, Repetition()
        message, stop = talk.last_reply or self._ask()
        while True:
            if stop == "refusal":
                return Ending("stopped", "The model declined the task. Reword it, or try another --model.", "unable")
            if ending := self._run_calls(message):
                return ending
            idle_turns = 0 if message.calls else idle_turns + 1
            if idle_turns:
                # Even if this ends the round: the text protocol leaves out whatever follows an idle reply.
                talk.tell(NUDGES.get(stop, NUDGES["end"]))
            if idle_turns >= MAX_IDLE_TURNS:
                return Ending("stopped", "The model would not call a tool. Choose a --model that can.", "unable")
            repeats = repetition.count(message.calls, talk.results) if message.calls else 0
            if repeats >= STOP_AT:
                tools = ", ".join(dict.fromkeys(call.name[:20] for call in message.calls))
                advice = (
                    f"The model kept making the same calls ({tools}) with the same results. Try a stronger --model."
                )
                return Ending("stopped", advice, "loop")
            if repeats == WARN_AT:
                talk.add_to_last(CIRCLING)
            if not idle_turns and (news := self._company.news()):
                talk.add_to_last(self._scribe.scrub(news))
            if talk.collect_mail():
                self._scribe.record("task.steered")
                self._scribe.record("worker.prompted", prompt=self._scribe.reference(talk.take_steering()))
            message, stop = self._ask()

    def _ask(self) -> tuple[AssistantMessage, str]:
        talk, scribe = self._talk, self._scribe
        scribe.record("model.asked", model=self._model.name, messages=len(talk.messages))
        reply = self._reply()
        talk.hear(reply)
        text, usage = scribe.reference(reply.message.text), asdict(reply.usage)
        scribe.record("model.answered", stop=reply.stop, text=text, cost_micros=reply.cost_micros, **usage)
        return reply.message, reply.stop

    def _reply(self) -> Reply:
        """A request that does not fit is also how we learn the window of a server that does not tell."""
        if self._tokens() > (most := min(self._most_tokens, self._model.window * WINDOW_SHARE)):
            self._trim(most)
        while True:
            request = self._request()
            try:
                reply = self._model.complete(request, self._company.cancellation, self._company.on_text)
            except ContextOverflow:
                self._most_tokens = self._tokens() * WINDOW_SHARE
                if not self._trim(self._most_tokens):
                    raise
            else:
                self._density = min(MOST_DENSITY, max(1, reply.usage.input_tokens / likely_input_tokens(request)))
                return reply

    def _request(self) -> Request:
        return Request(self._role.text, tuple(self._talk.messages), self._role.specifications)

    def _tokens(self) -> float:
        """Our estimate, corrected by how the last one compared with the provider's count."""
        return likely_input_tokens(self._request()) * self._density

    def _trim(self, most_tokens: float) -> bool:
        fixed = likely_input_tokens(replace(self._request(), messages=self._talk.messages[:1]))
        spare = max(0, most_tokens / self._density - fixed) * SHARE_AFTER_A_TRIM
        was_cut = self._talk.trim(size(self._talk.messages[:1]) + int(spare * BYTES_PER_TOKEN))
        if was_cut:
            self._scribe.record("context.trimmed", tokens=round(self._tokens()))
        return was_cut

    def _run_calls(self, message: AssistantMessage) -> Ending | None:
        """Those that have no result yet."""
        talk, ending = self._talk, None

        def keep(result: ToolResult) -> None:
            talk.answer(replace(result, text=self._scribe.scrub(result.text)))

        for index, call in enumerate(message.calls):
            if index == len(talk.results):
                self._company.cancellation.check()
                if ending:
                    keep(ToolResult(call.id, "Not run: you had already finished.", is_error=True))
                elif call.name == "finish" and any(result.is_error for result in talk.results):
                    keep(ToolResult(call.id, "Not finished: a call before this one failed.", is_error=True))
                elif talk.is_in_a_call:
                    keep(ToolResult(call.id, INTERRUPTED, is_error=True))
                else:
                    if not self._role.can_repeat(call):
                        talk.begin_call()
                    self._chokepoint.call(call, keep)
            if not talk.results[index].is_error:
                ending = self._role.parse(call).ending()
        return ending
