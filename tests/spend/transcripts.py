"""Lines in the shapes that the three CLIs write."""

import json
import time
from datetime import UTC, datetime

CLAUDE, CODEX, GEMINI = "claude-opus-5-6", "gpt-5.5", "gemini-2.5-pro"


def stamp(at=None):
    return datetime.fromtimestamp(at or time.time(), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write(path, *records, mode="a"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(each if isinstance(each, str) else json.dumps(each) + "\n" for each in records)
    return path


def claude(name, plain, output, *, session="one", model=CLAUDE, at=None, usage=None, **fields):
    counts = {"input_tokens": plain, "output_tokens": output, **(usage or {})}
    message = {"id": name, "model": model, "usage": counts, "content": []}
    return {"type": "assistant", "sessionId": session, "timestamp": stamp(at), "message": message, **fields}


def claude_file(home, session="one"):
    return home / f".claude/projects/-shop/{session}.jsonl"


def codex(kind, /, **payload):
    return {"timestamp": stamp(), "type": kind, "payload": payload}


def codex_counts(given, output, cached=0):
    return {"input_tokens": given, "output_tokens": output, "cached_input_tokens": cached}


def codex_total(total, last=None):
    info = {"total_token_usage": codex_counts(*total), "model_context_window": 258_400}
    return codex("event_msg", type="token_count", info=info | {"last_token_usage": last and codex_counts(*last)})


def gemini(name, given, output, thoughts=0):
    tokens = {"input": given, "output": output, "cached": 0, "thoughts": thoughts, "tool": 0}
    return {"id": name, "timestamp": stamp(), "type": "gemini", "tokens": tokens, "model": GEMINI}
