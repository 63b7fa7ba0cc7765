"""A web server with cross-origin protection: other sites in the same browser can neither read nor command it."""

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

# Sent with every response: one address that could be framed would be enough for clickjacking.
SECURITY_HEADERS = [
    ("Content-Security-Policy", "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Cache-Control", "no-cache"),
]
PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}


SHUTDOWN_GRACE_S = 2
LISTEN_BACKLOG = 256


def page_routes(file: Path) -> list[BaseRoute]:
    """Routes that serve `file` at the root, and the files beside it under /pages."""
    return [
        Route("/", lambda _: FileResponse(file, headers=PAGE_POLICY)),
        Mount("/pages", StaticFiles(directory=file.parent, follow_symlink=True)),
    ]


def websocket_route(
    path: str, wrap: Callable[[WebSocket], LimitedWebSocket], handler: Callable[[LimitedWebSocket], Awaitable[None]]
) -> WebSocketRoute:
    """A WebSocket route that refuses connections from pages of another origin."""

    async def endpoint(connection: WebSocket) -> None:
        origin = connection.headers.get("origin")  # a browser always gives one
        if origin is not None and origin.partition("://")[2] != connection.headers.get("host"):
            await connection.close()
            return
        async with wrap(connection) as websocket:
            await handler(websocket)

    return WebSocketRoute(path, endpoint)


def web_server(routes: Sequence[BaseRoute], hosts: Sequence[str]) -> uvicorn.Server:
    """A server that answers only to the names in `hosts`, which prevents DNS rebinding."""
    config = uvicorn.Config(
        Starlette(routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)]),
        headers=SECURITY_HEADERS,
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        proxy_headers=False,
        log_level="warning",
        timeout_graceful_shutdown=SHUTDOWN_GRACE_S,
    )
    return uvicorn.Server(config)


def listen(address: str, port: int) -> socket.socket:
    listening = socket.create_server((address, port), backlog=LISTEN_BACKLOG)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
