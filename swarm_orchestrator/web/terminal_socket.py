"""A WebSocket joined to a managed terminal. Bytes go out; `{"text"}` and `{"columns", "rows"}` come in."""

import asyncio
import os
from contextlib import suppress

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.operations import terminals
from swarm_orchestrator.web.access import SOCKET_PROTOCOL

CHUNK_BYTES, MAX_REASON_BYTES = 65_536, 120
FULL_PAUSE_S = 0.01


class Input(BaseModel):
    text: str = ""
    columns: int = 0
    rows: int = 0


async def terminal_socket(socket: WebSocket) -> None:
    await socket.accept(SOCKET_PROTOCOL if SOCKET_PROTOCOL in socket.scope["subprotocols"] else None)
    with suppress(WebSocketDisconnect):
        try:
            size = Input.model_validate(dict(socket.query_params)).model_dump(exclude={"text"}, exclude_defaults=True)
            attachment = await run_in_threadpool(terminals.attach, socket.path_params["name"], **size)
            try:
                reason = await _relay(socket, attachment)
            finally:
                await run_in_threadpool(attachment.close)
        except SwarmError as error:
            reason = str(error)
        except ValidationError:
            reason = "Send JSON with `text`, or with `columns` and `rows`."
        await socket.close(reason=reason.encode()[:MAX_REASON_BYTES].decode(errors="ignore"))


async def _relay(socket: WebSocket, attachment: terminals.Attachment) -> str:
    os.set_blocking(attachment.descriptor, False)
    both = [asyncio.create_task(_show(socket, attachment.descriptor)), asyncio.create_task(_type(socket, attachment))]
    try:
        ended, _ = await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        with suppress(OSError):  # How a pseudo-terminal says that its other side has gone.
            ended.pop().result()
    finally:
        for each in both:
            each.cancel()
        await asyncio.gather(*both, return_exceptions=True)
    return "Detached from the terminal."


async def _show(socket: WebSocket, descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    while True:
        readable = asyncio.Event()
        loop.add_reader(descriptor, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(descriptor)
        with suppress(BlockingIOError):
            if not (data := os.read(descriptor, CHUNK_BYTES)):
                return
            await socket.send_bytes(data)


async def _type(socket: WebSocket, attachment: terminals.Attachment) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        given = Input.model_validate_json(message.get("text") or message.get("bytes") or "")
        if given.columns and given.rows:
            attachment.resize(given.columns, given.rows)
        rest = given.text.encode()
        while rest:
            try:
                rest = rest[os.write(attachment.descriptor, rest) :]
            except BlockingIOError:
                await asyncio.sleep(FULL_PAUSE_S)
    raise WebSocketDisconnect
