"""Where each agent CLI keeps its transcripts, and how a line of one tells of a model call."""

import os
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.board.usage import Tokens

Record = dict[str, Any]
LOCAL_PROVIDERS = ("ollama", "lmstudio", "oss")
MOST_TOKENS, MOST_SKEW_SECONDS = 10**9, 86_400
BAD_RECORD = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
CLAUDE_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")
CLAUDE_COUNTS = (("input_tokens", *CLAUDE_CACHED), ("output_tokens",), CLAUDE_CACHED[:1], CLAUDE_CACHED[1:])
CODEX_COUNTS = (("input_tokens",), ("output_tokens",), ("cached_input_tokens",), ("cache_write_input_tokens",))
GEMINI_COUNTS = (("input", "tool"), ("output", "thoughts"), ("cached",), ())


class Seen(NamedTuple):
    """A model call, which may be seen again with higher counts."""

    id: str
    at: float
    session: str
    directory: str | None
    provider: str
    model: str
    tokens: Tokens
    is_aside: bool = False
    """A subagent made it, so it says nothing of the session's own context."""
    tier: str = ""
    written_for_an_hour: int = 0
    searches: int = 0
    window: int | None = None


class Compacted(NamedTuple):
    at: float
    session: str
    tokens: int


class Format(NamedTuple):
    variable: str
    usual: str
    """The directory under HOME that `variable` replaces."""
    roots: tuple[str, ...]
    is_transcript: Callable[[str], bool]
    marks: tuple[bytes, ...]
    """Only a line that holds one of these is worth parsing."""
    read: Callable[[Record, Record, str], Iterator[Seen | Compacted]]
    """From a record, what earlier records of its file left behind, and that file's path."""
    helpers: Callable[[str, str], str]
    """From a session's transcript and id, the directory that holds those of its subagents."""
    interruption: bytes | None = None
    """What it writes when a person cuts a turn short, for which no hook is called."""

    def directories(self) -> list[Path]:
        home = expanded(os.environ.get(self.variable) or Path.home() / self.usual)
        return [home / root for root in self.roots]


def _count(value: Any) -> int:
    if not 0 <= (count := int(value or 0)) <= MOST_TOKENS:
        raise ValueError(count)
    return count


def _tokens(counts: Record, names: tuple[tuple[str, ...], ...]) -> Tokens:
    return Tokens._make(sum(_count(counts.get(key)) for key in keys) for keys in names)


def time_of(record: Record) -> float:
    """A call from the far future would count towards every budget until then."""
    if not 0 < (at := datetime.fromisoformat(record["timestamp"]).timestamp()) < time.time() + MOST_SKEW_SECONDS:
        raise ValueError(at)
    return at


def _claude(record: Record, _memory: Record, path: str) -> Iterator[Seen | Compacted]:
    """Each block of a reply has a line with the whole reply's usage, and a fork copies the lines of its original."""
    session = record.get("requestSessionId") or record.get("sessionId") or Path(path).stem
    match record:
        case {"type": "assistant", "message": {"usage": dict(counts), "model": str(model)} as message}:
            # Some gateways number their messages from 1, so the request's id is part of the name.
            request = record.get("requestId") or record.get("requestRef") or ""
            yield Seen(
                f"{message.get('id') or record['uuid']} {request}",
                *(time_of(record), session, record.get("cwd"), "anthropic", model, _tokens(counts, CLAUDE_COUNTS)),
                is_aside=bool(record.get("isSidechain")),
                tier="fast" * (counts.get("speed") == "fast"),
                written_for_an_hour=_count((counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")),
                searches=_count((counts.get("server_tool_use") or {}).get("web_search_requests")),
            )
        case {"compactMetadata": {"postTokens": tokens}} if not record.get("isSidechain"):
            yield Compacted(time_of(record), session, _count(tokens))


def _codex(record: Record, memory: Record, path: str) -> Iterator[Seen]:
    """Newer releases write a record for each call. All write running totals, and repeat them."""
    payload = record["payload"]
    match record["type"], payload:
        case "session_meta", {"id": str(thread)}:
            # A fork that copies its original's lines copies this one too, after its own.
            memory["origin"] = payload.get("forked_from_id") or thread
            if "session" not in memory:
                memory["session"] = payload.get("session_id") or thread
                memory["is_aside"] = memory["session"] != thread
                memory["is_local"] = payload.get("model_provider") in LOCAL_PROVIDERS
                memory["directory"] = payload.get("cwd")
            return
        case "turn_context", {"model": str(model)}:
            memory.update(model=model, tier=payload.get("service_tier"), directory=payload.get("cwd"))
            return
        case "event_msg", {"type": "task_started", "model_context_window": window}:
            memory["window"] = _count(window)
            return
        case "token_usage_record", {"usage": dict(counts)}:
            memory["has_records"] = True
            name = f"{payload.get('turn_id')} {payload.get('response_id') or record['timestamp']}"
            tokens = _tokens(counts, CODEX_COUNTS)
        case "event_msg", {"type": "token_count", "info": {"total_token_usage": dict(counts)} as info}:
            memory["window"] = _count(info.get("model_context_window"))
            if memory.get("has_records"):
                return
            total, before = _tokens(counts, CODEX_COUNTS), memory.get("total", Tokens())
            memory["total"], name = total, f"{memory.get('origin', Path(path).stem)} {total.input} {total.output}"
            gained = Tokens._make(max(0, now - then) for now, then in zip(total, before, strict=True))
            tokens = _tokens(info["last_token_usage"], CODEX_COUNTS) if info.get("last_token_usage") else gained
        case _:
            return
    yield Seen(
        *(name, time_of(record), memory.get("session") or Path(path).stem, memory.get("directory")),
        *("local" if memory.get("is_local") else "openai", payload.get("model") or memory.get("model", "unknown")),
        tokens,
        is_aside=bool(memory.get("is_aside")),
        tier=str(memory.get("tier") or ""),
        window=memory.get("window") or None,
    )


def _gemini(record: Record, memory: Record, path: str) -> Iterator[Seen]:
    """A message is written again whenever it changes. Older releases rewrite one document that holds them all."""
    if "sessionId" in record:
        file = Path(path)
        is_nested = file.parent.name != "chats"
        memory["is_aside"] = is_nested or record.get("kind") == "subagent"
        memory["session"] = file.parent.name if is_nested else record["sessionId"]
        root = file.parents[1 + is_nested] / ".project_root"
        memory["directory"] = root.read_text(errors="replace").strip() if root.is_file() else None
    for message in record.get("$set", record).get("messages") or [record]:
        match message:
            case {"type": "gemini", "id": str(name), "tokens": dict(counts)}:
                yield Seen(
                    *(name, time_of(message), memory.get("session") or Path(path).stem, memory.get("directory")),
                    *("google", message.get("model") or "unknown", _tokens(counts, GEMINI_COUNTS)),
                    is_aside=bool(memory.get("is_aside")),
                )


FORMATS = {
    "claude": Format(
        *("CLAUDE_CONFIG_DIR", ".claude", ("projects",)),
        lambda path: path.endswith(".jsonl"),
        (b'"usage"', b'"compactMetadata"'),
        _claude,
        lambda path, _session: f"{path.removesuffix('.jsonl')}/subagents",
        b'"type":"text","text":"[Request interrupted by user',
    ),
    "codex": Format(
        *("CODEX_HOME", ".codex", ("sessions", "archived_sessions")),
        lambda path: path.endswith(".jsonl"),
        (b'"token_', b'"turn_context"', b'"session_meta"', b'"task_started"'),
        _codex,
        lambda path, _session: path.rpartition("/")[0],
        b'"type":"turn_aborted"',
    ),
    "gemini": Format(
        *("GEMINI_CLI_HOME", "", (".gemini/tmp",)),
        lambda path: "/chats/" in path and path.endswith((".jsonl", ".json")),
        (b'"tokens"', b'"sessionId"'),
        _gemini,
        lambda path, session: f"{path.rpartition('/')[0]}/{session}",
    ),
}
