"""A web server that other sites in the same browser can neither read nor command."""

import socket
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from vla_core.web.websocket import MAX_MESSAGE_BYTES, LimitedWebSocket

# On every response: a page that can be framed under one address can be clicked through, whatever the others forbid.
HEADERS = [
    ("Content-Security-Policy", "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Cache-Control", "no-cache"),
]
PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}


def page(file: Path) -> list[BaseRoute]:
    """At the root, with the files beside it under /pages."""
    return [
        Route("/", lambda _: FileResponse(file, headers=PAGE_POLICY)),
        Mount("/pages", StaticFiles(directory=file.parent, follow_symlink=True)),
    ]


def conversation(
    path: str, line_on: Callable[[WebSocket], LimitedWebSocket], talk: Callable[[LimitedWebSocket], Awaitable[None]]
) -> WebSocketRoute:
    async def endpoint(connection: WebSocket) -> None:
        origin = connection.headers.get("origin")  # a browser always gives one
        if origin is not None and origin.partition("://")[2] != connection.headers.get("host"):
            await connection.close()
            return
        async with line_on(connection) as line:
            await talk(line)

    return WebSocketRoute(path, endpoint)


def site(routes: Sequence[BaseRoute], hosts: Sequence[str]) -> uvicorn.Server:
    """It answers to the names in `hosts` alone, since another site can make its own name resolve to this machine."""
    config = uvicorn.Config(
        Starlette(routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)]),
        headers=HEADERS,
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        proxy_headers=False,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)


def listen(address: str, port: int) -> socket.socket:
    listening = socket.create_server((address, port), backlog=256)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
