"""Who may ask. One check stands in front of every page, file, route and WebSocket.

A browser sends a cookie to every port of a host, and agents run servers on other ports of this one. So the cookie is
not the token, and it only reads. Whatever acts needs the token itself, which a page keeps where only this port's pages
can read it.
"""

import secrets
from dataclasses import dataclass, field
from re import fullmatch

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a tunnel may end on another. The name is what DNS rebinding cannot forge.
LOOPBACK = r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?"
SOCKET_PROTOCOL = "swarm"
COOKIE_DAYS = 30
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
NEEDS_TOKEN = "This needs the token. Open the address that `swarm ui` printed; each start makes a new one."


def _secret() -> str:
    return secrets.token_urlsafe(32)


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(errors="replace"), secret.encode()))


@dataclass
class Keys:
    port: int
    token: str = field(default_factory=_secret)
    cookie: str = field(default_factory=_secret)
    ticket: str | None = field(default_factory=_secret)
    """Buys the token once. It is what goes on a browser's command line, which other users can see."""

    @property
    def cookie_name(self) -> str:
        return f"swarm-{self.port}"


class Access:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection, keys = HTTPConnection(scope), self._keys
        answer = self._own_answer(connection)
        signs_in = scope["signs_in"] = answer is None and _same(connection.query_params.get("token"), keys.token)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if signs_in:
                    lasting = f"Max-Age={COOKIE_DAYS * 86_400}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", f"{keys.cookie_name}={keys.cookie}; {lasting}")
            await send(message)

        await (answer or self._app)(scope, receive, with_headers)

    def _own_answer(self, connection: HTTPConnection) -> Response | None:
        """None lets the request through."""
        headers, keys = connection.headers, self._keys
        host, only_reads = headers.get("host", ""), connection.scope.get("method") in ("GET", "HEAD")
        if not fullmatch(LOOPBACK, host):
            return refusal(connection, 403, "Swarm answers only to 127.0.0.1 and localhost.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(connection, 403, "A page from another address may not call Swarm.")
        if any(_same(given, keys.token) for given in _offered(connection)):
            return None
        if only_reads and _same(connection.query_params.get("ticket"), keys.ticket):
            keys.ticket = None
            return RedirectResponse(f"/?token={keys.token}", 303)
        # To a browser, another port is the same site, so SameSite alone would let its pages send the cookie.
        is_from_here = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if only_reads and is_from_here and _same(connection.cookies.get(keys.cookie_name), keys.cookie):
            return None
        return refusal(connection, 401, NEEDS_TOKEN)


def _offered(connection: HTTPConnection) -> list[str | None]:
    """A browser can put no header on a WebSocket, so there the token is offered as a protocol."""
    bearer = connection.headers.get("authorization", "").removeprefix("Bearer ")
    return [bearer, connection.query_params.get("token"), *connection.scope.get("subprotocols", ())]


def refusal(connection: HTTPConnection, status: int, message: str) -> Response:
    if connection.scope["path"].startswith("/api/"):
        return JSONResponse({"schema": "swarm.error/1", "error": message}, status)
    return PlainTextResponse(message, status)
