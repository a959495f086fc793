"""The web application behind `--view`, and the thread that serves it."""

from __future__ import annotations

import asyncio
import ipaddress
import re
import socket
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

if TYPE_CHECKING:
    from soundbearing.live.feed import Feed

MAX_CONNECTIONS = 100
POLL_S = 0.05
HEARTBEAT_POLLS = 20  # lets the page tell a quiet input from a lost connection
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
}


def page_route(html: str) -> Route:
    async def page(_: Request) -> Response:
        return HTMLResponse(html, headers=HEADERS)

    return Route("/", page)


def audio_route(path: Path) -> Route:
    async def audio(_: Request) -> Response:
        return FileResponse(path, headers=HEADERS, media_type="audio/wav")

    return Route("/audio", audio)


def events_route(feed: Feed) -> Route:
    async def messages() -> AsyncIterator[str]:
        yield feed.greeting
        seen = idle = 0
        while True:
            news, seen = feed.since(seen)
            idle = 0 if news else idle + 1
            if idle % HEARTBEAT_POLLS == 0:
                yield news or "event: idle\ndata:\n\n"
            await asyncio.sleep(POLL_S)

    async def events(_: Request) -> Response:
        return StreamingResponse(messages(), headers=HEADERS, media_type="text/event-stream")

    return Route("/events", events)


class OwnPageOnly:
    """Refuses requests that another site's page makes, directly or by pointing its own name here."""

    def __init__(self, app: ASGIApp, names: set[str]) -> None:
        self._app = app
        self._names = names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own = self._knows(host) and headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        refusal = "Refused: open this page by its IP address, or by the name given to --host."
        await (self._app if own else PlainTextResponse(refusal, 403))(scope, receive, send)

    def _knows(self, host: str) -> bool:
        name = re.sub(r":\d+$", "", host).strip("[]").lower()
        try:
            ipaddress.ip_address(name)  # unlike a name, an address cannot be pointed elsewhere
        except ValueError:
            return name in self._names
        return True


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hang up first: event streams never end, and a stalled viewer never drains."""
        for listener in self.servers:
            listener.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


@contextmanager
def serving(listener: socket.socket, routes: list[Route], names: set[str]) -> Iterator[None]:
    """Answer on `listener` from a thread. `names` are the host names that requests may use."""
    config = uvicorn.Config(
        OwnPageOnly(Router(routes), names),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="critical",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="viewer", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
