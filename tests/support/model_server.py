"""A scripted model on loopback that streams Anthropic Messages, OpenAI Responses and chat completions.

with ModelServer([rate_limit(0.1), say("Looking.", calls=[("read", {"path": "a.py"})])]) as server:
    ...  # point a client at server.url, then look at server.requests
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
SIGNATURE = "signed-thought"


@dataclass(frozen=True)
class Say:
    text: str
    calls: tuple
    thinking: str
    stop: str
    call_ids: bool
    usage: tuple | None


@dataclass(frozen=True)
class Status:
    code: int
    message: str
    headers: dict = field(default_factory=dict)
    mid_stream: bool = False


@dataclass(frozen=True)
class Cut:
    reply: Say
    abrupt: bool


@dataclass(frozen=True)
class Stall:
    mid_stream: bool


def say(text="", calls=(), *, thinking="", stop=None, call_ids=True, usage=(100, 20, 0)):
    """A reply. A call's arguments are a dict or raw text. `usage` is (all input, output, cached input) or None."""
    written = tuple((name, given if isinstance(given, str) else json.dumps(given)) for name, given in calls)
    return Say(text, written, thinking, stop or ("tool_calls" if calls else "end"), call_ids, usage)


def status(code, message="scripted failure", *, headers=None, mid_stream=False):
    """An HTTP error, or with `mid_stream` an error event after a 200 and some text."""
    return Status(code, message, headers or {}, mid_stream)


def rate_limit(seconds, *, mid_stream=False):
    if mid_stream:
        return status(429, f"Rate limit reached. Please try again in {seconds}s.", mid_stream=True)
    return status(429, "Rate limit reached.", headers={"Retry-After": str(seconds)})


def cut(text="Half a rep", calls=(), *, abrupt=False):
    """A reply without its end marker. With `abrupt`, the HTTP body is left unfinished too."""
    return Cut(say(text, calls), abrupt)


def stall(*, mid_stream=False):
    """Silence until the server closes: from the start, or after some text."""
    return Stall(mid_stream)


def _halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def _call_id(reply, turn, index):
    return f"call_{turn}_{index}" if reply.call_ids else ""


def _messages(reply, turn):
    """The events of the content, then those that end the stream."""
    total, output, cached = reply.usage or (0, 0, 0)
    blocks = []
    if reply.thinking:
        deltas = [{"type": "thinking_delta", "thinking": part} for part in _halves(reply.thinking)]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": part} for part in _halves(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for index, (name, arguments) in enumerate(reply.calls):
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in _halves(arguments)]
        blocks.append(({"type": "tool_use", "id": _call_id(reply, turn, index), "name": name, "input": {}}, deltas))
    usage = {"input_tokens": total - cached, "cache_read_input_tokens": cached, "output_tokens": 0}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    events = [{"type": "message_start", "message": {**message, "usage": usage}}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"end": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}.get(reply.stop, reply.stop)
    last = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": output}}
    return events, [last, {"type": "message_stop"}]


def _responses(reply, turn):
    items = []
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        items.append({"type": "reasoning", "id": f"rs_{turn}", "summary": summary, "encrypted_content": SIGNATURE})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed"}
        items.append({**message, "phase": "commentary" if reply.calls else "final_answer", "content": content})
    for index, (name, arguments) in enumerate(reply.calls):
        call = {"type": "function_call", "id": f"fc_{turn}_{index}", "call_id": _call_id(reply, turn, index)}
        call |= {"namespace": name.partition("::")[0]} if "::" in name else {}
        items.append({**call, "name": name.rpartition("::")[2], "arguments": arguments})
    response = {"id": f"resp_{turn}", "object": "response", "model": "scripted"}
    events = [{"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        if item["type"] == "message":
            delta = {"type": "response.output_text.delta", "output_index": index, "item_id": item["id"]}
            events += [{**delta, "content_index": 0, "delta": part} for part in _halves(reply.text)]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(reply.stop)
    response |= {"status": "incomplete" if reason else "completed", "output": items}
    if reason:
        response["incomplete_details"] = {"reason": reason}
    if reply.usage:
        total, output, cached = reply.usage
        details = {"input_tokens_details": {"cached_tokens": cached}}
        response["usage"] = {"input_tokens": total, "output_tokens": output, "total_tokens": total + output, **details}
    return events, [{"type": f"response.{response['status']}", "response": response}]


def _chat(reply, turn):
    envelope = {"id": f"chat_{turn}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}

    def chunk(delta, finish_reason=None):
        return {**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    events = [chunk({"role": "assistant"})]
    events += [chunk({"reasoning_content": part}) for part in _halves(reply.thinking)]
    events += [chunk({"content": part}) for part in _halves(reply.text)]
    for index, (name, arguments) in enumerate(reply.calls):
        call = {"index": index, "id": _call_id(reply, turn, index), "type": "function"}
        events.append(chunk({"tool_calls": [{**call, "function": {"name": name, "arguments": ""}}]}))
        events += [chunk({"tool_calls": [{"index": index, "function": {"arguments": p}}]}) for p in _halves(arguments)]
    ending = [chunk({}, {"end": "stop", "refusal": "content_filter"}.get(reply.stop, reply.stop))]
    if reply.usage:
        total, output, cached = reply.usage
        usage = {"prompt_tokens": total, "completion_tokens": output, "total_tokens": total + output}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        ending.append({**envelope, "choices": [], "usage": usage})
    return events, [*ending, "[DONE]"]


FORMATS = {"/v1/messages": _messages, "/v1/responses": _responses, "/v1/chat/completions": _chat}


def _error(fault, wire_format):
    kind = ERROR_TYPES.get(fault.code, "api_error" if fault.code >= 500 else "invalid_request_error")
    if wire_format is _messages:
        return {"type": "error", "error": {"type": kind, "message": fault.message}}
    code = {"rate_limit_error": "rate_limit_exceeded", "api_error": "server_error"}.get(kind, kind)
    if wire_format is _responses and fault.mid_stream:
        failed = {"status": "failed", "output": [], "error": {"code": code, "message": fault.message}}
        return {"type": "response.failed", "response": failed}
    return {"error": {"type": kind, "code": code, "message": fault.message}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            self.handle_one_request()

    def do_GET(self):
        owner = self.server.owner
        owner.headers.append(self.headers)
        if self.path != "/v1/models":
            return self._send_json(404, {"error": {"message": "no such path"}})
        listed = [{"id": model} if isinstance(model, str) else model for model in owner.models]
        return self._send_json(200, {"object": "list", "data": listed})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wire_format = FORMATS.get(self.path.partition("?")[0])
        if wire_format is None:
            return self._send_json(404, {"error": {"message": "no such path"}})
        turn, item = self.server.owner.next_item(body, self.headers)
        opening, _ = wire_format(say("Starting"), turn)
        match item:
            case Say():
                content, ending = wire_format(item, turn)
                self._send_events(content + ending)
            case Cut():
                self._send_events(wire_format(item.reply, turn)[0], finish=not item.abrupt)
            case Status(mid_stream=True):
                self._send_events([*opening, _error(item, wire_format)], item.headers)
            case Status():
                self._send_json(item.code, _error(item, wire_format), item.headers)
            case Stall():
                if item.mid_stream:
                    self._send_events(opening, finish=False)
                self.server.owner.closing.wait()
        return None

    def _send_head(self, code, headers):
        self.send_response(code)
        for name, value in {"Connection": "close", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, code, document, headers=None):
        data = json.dumps(document).encode()
        self._send_head(code, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def _send_events(self, events, headers=None, finish=True):
        self._send_head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **(headers or {})})
        for event in events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if finish:
            self.wfile.write(b"0\r\n\r\n")


class ModelServer:
    """Answers each request with the script's next item, and with a 400 once the script has run out.

    An item may be a callable from the request body to an item. The script may be any iterable, so
    `itertools.repeat(function)` answers every request.
    """

    def __init__(self, script=(), *, models=("scripted",)):
        self.models = models
        self.requests = []
        self.headers = []
        self.closing = threading.Event()
        self._script = iter(script)
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(64)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def next_item(self, body, headers):
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            turn = len(self.requests)
            item = next(self._script, status(400, "the script has run out"))
        return turn, item(body) if callable(item) else item
