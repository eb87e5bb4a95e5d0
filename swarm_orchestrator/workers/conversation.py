"""A worker's exchange with its model, on disk as it happens, so that no answered call is paid for twice."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.ledger import Ledger
from swarm_orchestrator.models.protocol import AssistantMessage, Message, Reply, ToolCall, ToolResult, UserMessage
from swarm_orchestrator.workers.mail import Mailbox
from swarm_orchestrator.workers.protocol import Ending
from swarm_orchestrator.workers.trimming import size, trimmed


@dataclass(frozen=True)
class AgentSession:
    """An agent keeps its side of the conversation itself."""

    id: str
    memory: str
    """The directory of its transcripts."""
    directory: str
    told: int
    """How many of our messages it has had."""


class Conversation:
    def __init__(self, path: Path) -> None:
        self.path, self.mailbox = path, Mailbox(path)
        self.agent_session: AgentSession | None = None
        self.messages: list[Message] = []
        self.prompts: dict[int, str] = {}
        self.endings: dict[int, Ending] = {}
        self.last_reply: tuple[AssistantMessage, str] | None = None
        """With why the model stopped. None once it has been told something since."""
        self.results: list[ToolResult] = []
        """Of the last reply's calls, so far."""
        self.is_in_a_call = False
        self.successful_calls: list[ToolCall] = []
        self.steering: list[str] = []
        """What the user said that the worker has not been told yet."""
        self._model: str | None = None
        self._wishes: list[Message] = []
        """The user's words: the task or its latest revision, and the steering since."""
        self._ledger = Ledger(path)
        for entry in self._ledger.entries:
            self._take(entry)

    def tell(self, text: str, round: int | None = None) -> None:
        """With `round`, the text opens that round."""
        self._add(kind="told", text=text, round=round)

    def add_to_last(self, text: str) -> None:
        """Only before that message is sent, or the provider's cache of the conversation would be lost."""
        self._add(kind="addendum", text=text)

    def steer(self, text: str) -> None:
        self._add(kind="steer", text=text)

    def collect_mail(self) -> bool:
        """Is there anything that the worker has not been told?"""
        for text in self.mailbox.take():
            self.steer(text)
        return bool(self.steering)

    def take_steering(self) -> str:
        text = "\n\n".join(f"The user interrupts to say: {each}" for each in self.steering)
        self._add(kind="told", text=text, round=None, is_steering=True)
        return text

    def start_over(self) -> None:
        """Keep what was said, and count rounds from the first again."""
        self._add(kind="anew")

    def hand_to(self, model: str) -> None:
        if model != self._model:
            self._add(kind="model", name=model)

    def keep_agent_session(self, session: AgentSession) -> None:
        self._add(kind="agent", session=asdict(session))

    def hear(self, reply: Reply) -> None:
        self._add(kind="reply", message=asdict(reply.message), stop=reply.stop)

    def begin_call(self) -> None:
        self._add(kind="call")

    def answer(self, result: ToolResult) -> None:
        self._add(kind="result", result=asdict(result))

    def end(self, round: int, ending: Ending) -> Ending:
        self._add(kind="ending", round=round, ending=asdict(ending))
        return ending

    def trim(self, characters: int) -> bool:
        """False if it cannot be made shorter."""
        is_shorter = size(trimmed(self.messages, characters, self._wishes)) < size(self.messages)
        if is_shorter:
            self._add(kind="trimmed", characters=characters)
        return is_shorter

    def _add(self, **entry: Any) -> None:
        self._take(self._ledger.add(**entry))

    def _take(self, entry: dict[str, Any]) -> None:
        self.is_in_a_call = entry["kind"] == "call" or (self.is_in_a_call and entry["kind"] in ("steer", "model"))
        match entry["kind"]:
            case "told":
                self.messages.append(UserMessage(entry["text"]))
                self.last_reply, self.steering = None, [] if entry.get("is_steering") else self.steering
                if entry.get("is_steering") or (entry["round"] and not self.prompts):
                    self._wishes.append(self.messages[-1])
                if entry["round"]:
                    self.prompts[entry["round"]] = entry["text"]
            case "reply":
                said = entry["message"]
                calls = tuple(ToolCall(**call) for call in said["calls"])
                message = AssistantMessage(said["text"], calls, tuple(said["native"]))
                self.messages.append(message)
                self.last_reply, self.results = (message, entry["stop"]), []
            case "result":
                if self.last_reply and not entry["result"]["is_error"]:
                    self.successful_calls.append(self.last_reply[0].calls[len(self.results)])
                self.results.append(ToolResult(**entry["result"]))
                self.messages.append(self.results[-1])
            case "ending":
                self.endings[entry["round"]] = Ending(**entry["ending"])
            case "trimmed":
                self.messages = trimmed(self.messages, entry["characters"], self._wishes)
            case "addendum":
                self.messages[-1] = replace(self.messages[-1], text=f"{self.messages[-1].text}\n\n{entry['text']}")
            case "steer":
                self.steering.append(entry["text"])
            case "agent":
                self.agent_session = AgentSession(**entry["session"])
            case "anew":
                self.prompts, self.endings, self._wishes = {}, {}, []
            case "model":
                # One model's thinking means nothing to another, and may be refused by it.
                self._model = entry["name"]
                self.messages = [
                    replace(each, native=()) if isinstance(each, AssistantMessage) else each for each in self.messages
                ]
