"""The harness's web application: its routes and its server."""

import hmac
import socket
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from vla_arena.board import MatchResult
from vla_arena.harness.history import MatchHistory
from vla_arena.harness.match_server import MatchServer
from vla_arena.harness.render_geometry import scene_message
from vla_arena.harness.studio import Studio
from vla_arena.harness.websocket import arena_websocket
from vla_arena_core.layouts import PUBLIC_LAYOUT
from vla_arena_core.messages import Message, first_validation_error
from vla_arena_core.rules import INSTRUCTION, PHYSICS_HZ, TRACKS
from vla_arena_core.world import World
from vla_core.status import Refused
from vla_core.web.server import listen, page_routes, web_server, websocket_route

INGEST_SECRET_VARIABLE = "HARNESS_INGEST_SECRET"
MIN_SECRET_LENGTH = 16
MAX_RESULT_BYTES = 256 * 1024


def _task_message() -> Message:
    """The task, with the scene in which the public layout starts."""
    return {
        "instruction": INSTRUCTION,
        "physics_hz": PHYSICS_HZ,
        "time_limits_s": {mode: track.length / PHYSICS_HZ for mode, track in TRACKS.items()},
        "scene": scene_message(World(PUBLIC_LAYOUT).snapshot()),
    }


def _routes(match_server: MatchServer, pages: Path, secret: str) -> list[BaseRoute]:
    board = match_server.board
    task = _task_message()  # the first scene compiles the kinematics, which must not stall a match

    def health(_: Request) -> Response:
        status = {
            "ok": True,
            "busy": bool(match_server.playing),
            "queue": len(match_server.waiting),
            "live": match_server.spectators.live,
        }
        rules = {"physics_hz": PHYSICS_HZ, "scene_set": match_server.layouts, "lockstep": match_server.lockstep}
        return JSONResponse(status | {"spectators": match_server.spectators.count, "eval": rules})

    async def ingest(request: Request) -> Response:
        given = request.headers.get("x-vsarena-ingest", "").encode("latin-1")
        if not (secret and hmac.compare_digest(given, secret.encode())):
            return JSONResponse(
                {"error": f"Only a harness that knows {INGEST_SECRET_VARIABLE} may write results."}, 403
            )
        try:
            result = MatchResult.model_validate_json(await request.body())
        except ValidationError as invalid:
            return JSONResponse({"error": first_validation_error(invalid, "the body")}, 400)
        return JSONResponse(await run_in_threadpool(board.record, result), 201)

    return [
        websocket_route("/", arena_websocket, match_server.serve),
        websocket_route("/spectate", arena_websocket, match_server.spectators.serve),
        websocket_route("/drive", arena_websocket, Studio().serve),
        *page_routes(pages / "studio.html"),
        Route("/health", health),
        Route("/api/task", lambda _: JSONResponse(task)),
        Route("/api/leaderboard", lambda _: JSONResponse(board.standings())),
        *MatchHistory(board, match_server.replays).routes(),
        Route("/api/matches", ingest, methods=["POST"], max_body_size=MAX_RESULT_BYTES),
    ]


def harness_server(
    match_server: MatchServer, pages: Path, secret: str, host: str, port: int
) -> tuple[uvicorn.Server, socket.socket]:
    """The server, and the listening socket to run it on."""
    address = socket.gethostbyname(host or "0.0.0.0")
    is_loopback = ip_address(address).is_loopback
    if not (is_loopback or match_server.board.has_keys()):
        raise Refused(f"Others can reach {host}, and any key would do. Register one first: vla arena key NAME")
    if 0 < len(secret) < MIN_SECRET_LENGTH:
        raise Refused(f"{INGEST_SECRET_VARIABLE} needs at least {MIN_SECRET_LENGTH} characters.")
    hosts = ["localhost", host, address] if is_loopback else ["*"]
    return web_server(_routes(match_server, pages, secret), hosts), listen(address, port)
