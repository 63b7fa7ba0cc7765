"""The harness's addresses."""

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

from vla_arena.board import Result
from vla_arena.harness.match_server import MatchServer
from vla_arena.harness.studio import Studio
from vla_arena.harness.websocket import line_on
from vla_arena_core.messages import first_problem
from vla_arena_core.rules import PHYSICS_HZ
from vla_core.status import Refused
from vla_core.web.server import conversation, listen, page, site

SECRET_VARIABLE, MIN_SECRET = "HARNESS_INGEST_SECRET", 16
MAX_RESULT_BYTES = 256 * 1024


def _routes(referee: MatchServer, pages: Path, secret: str) -> list[BaseRoute]:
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

    return [
        conversation("/", line_on, referee.host),
        conversation("/spectate", line_on, referee.audience.seat),
        conversation("/drive", line_on, Studio().host),
        *page(pages / "studio.html"),
        Route("/health", health),
        Route("/api/leaderboard", lambda _: JSONResponse(board.standings())),
        Route("/api/matches", lambda _: JSONResponse(board.matches())),
        Route("/api/matches", ingest, methods=["POST"], max_body_size=MAX_RESULT_BYTES),
    ]


def server(
    referee: MatchServer, pages: Path, secret: str, host: str, port: int
) -> tuple[uvicorn.Server, socket.socket]:
    """With the socket to run it on, which listens already."""
    local = ip_address(address := socket.gethostbyname(host or "0.0.0.0")).is_loopback
    if not (local or referee.board.has_keys()):
        raise Refused(f"Others can reach {host}, and any key would do. Register one first: vla arena key NAME")
    if 0 < len(secret) < MIN_SECRET:
        raise Refused(f"{SECRET_VARIABLE} needs at least {MIN_SECRET} characters.")
    hosts = ["localhost", host, address] if local else ["*"]
    return site(_routes(referee, pages, secret), hosts), listen(address, port)
