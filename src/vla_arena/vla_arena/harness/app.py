"""The harness's addresses."""

import hmac
import socket
from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from vla_arena.board import Result
from vla_arena.harness.line import MAX_MESSAGE_BYTES, Line
from vla_arena.harness.referee import Referee
from vla_arena.harness.studio import Studio
from vla_arena_core.messages import first_problem
from vla_arena_core.rules import PHYSICS_HZ
from vla_core.status import Refused

SECRET_VARIABLE, MIN_SECRET = "HARNESS_INGEST_SECRET", 16
MAX_RESULT_BYTES = 256 * 1024
PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'"}


def application(referee: Referee, pages: Path, secret: str, hosts: list[str]) -> Starlette:
    board = referee.board

    def health(_: Request) -> Response:
        facts = {
            "ok": True,
            "busy": bool(referee.playing),
            "queue": len(referee.waiting),
            "live": referee.audience.live,
        }
        rules = {"physics_hz": PHYSICS_HZ, "scene_set": referee.layouts, "lockstep": referee.lockstep}
        return JSONResponse(facts | {"spectators": len(referee.audience.seats), "eval": rules})

    async def ingest(request: Request) -> Response:
        given = request.headers.get("x-vsarena-ingest", "").encode("latin-1")
        if not (secret and hmac.compare_digest(given, secret.encode())):
            return JSONResponse({"error": f"Only a harness that knows {SECRET_VARIABLE} may write results."}, 403)
        try:
            result = Result.model_validate_json(await request.body())
        except ValidationError as invalid:
            return JSONResponse({"error": first_problem(invalid, "the body")}, 400)
        return JSONResponse(await run_in_threadpool(board.record, result), 201)

    routes = [
        WebSocketRoute("/", _conversation(referee.host)),
        WebSocketRoute("/spectate", _conversation(referee.audience.seat)),
        WebSocketRoute("/drive", _conversation(Studio().host)),
        Route("/", lambda _: FileResponse(pages / "studio.html", headers=PAGE_POLICY)),
        Route("/health", health),
        Route("/api/leaderboard", lambda _: JSONResponse(board.standings())),
        Route("/api/matches", lambda _: JSONResponse(board.matches())),
        Route("/api/matches", ingest, methods=["POST"], max_body_size=MAX_RESULT_BYTES),
        Mount("/pages", StaticFiles(directory=pages, follow_symlink=True)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)])


def _conversation(talk: Callable[[Line], Awaitable[None]]) -> Callable[[WebSocket], Awaitable[None]]:
    async def endpoint(connection: WebSocket) -> None:
        origin = connection.headers.get("origin")
        if origin and origin.partition("://")[2] != connection.headers.get("host"):  # another site's page
            await connection.close()
            return
        async with Line(connection) as line:
            await talk(line)

    return endpoint


def server(referee: Referee, pages: Path, secret: str, host: str, port: int) -> tuple[uvicorn.Server, socket.socket]:
    """With the socket to run it on, which listens already."""
    local = ip_address(address := socket.gethostbyname(host or "0.0.0.0")).is_loopback
    if not (local or referee.board.has_keys()):
        raise Refused(f"Others can reach {host}, and any key would do. Register one first: vla arena key NAME")
    if 0 < len(secret) < MIN_SECRET:
        raise Refused(f"{SECRET_VARIABLE} needs at least {MIN_SECRET} characters.")
    config = uvicorn.Config(
        application(referee, pages, secret, ["localhost", host, address] if local else ["*"]),
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        proxy_headers=False,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )
    listening = socket.create_server((address, port), backlog=256)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return uvicorn.Server(config), listening
