"""The match history over HTTP: past matches, and their replays frame by frame."""

from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from vla_arena.board import Board
from vla_arena.harness.render_geometry import scene_message
from vla_arena.replays import ReplayStore, ReplayUnavailable
from vla_arena_core.rules import PHYSICS_HZ


@dataclass(frozen=True)
class MatchHistory:
    """Serves only matches that are on the board, so never the cubes' poses in a match under way."""

    board: Board
    replays: ReplayStore

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/api/matches", self._matches),
            Route("/api/matches/{match_id}", self._match),
            Route("/api/matches/{match_id}/frames/{index:int}", self._frame),
        ]

    def _matches(self, request: Request) -> Response:
        rows = self.board.matches(before=request.query_params.get("before"))
        return JSONResponse([row | {"has_replay": self.replays.has(row["match_id"])} for row in rows])

    def _match(self, request: Request) -> Response:
        row = self.board.match(request.path_params["match_id"])
        if row is None:
            return _not_found("The board has no such match.")
        try:
            replay = self.replays.load(row["match_id"])
        except ReplayUnavailable as reason:
            return JSONResponse(row | {"replay": None, "no_replay_reason": str(reason)})
        times_s = [frame.tick / PHYSICS_HZ for frame in replay.frames]
        return JSONResponse(row | {"replay": {"ending": replay.ending, "layout": replay.layout, "times_s": times_s}})

    def _frame(self, request: Request) -> Response:
        row = self.board.match(request.path_params["match_id"])
        if row is None:
            return _not_found("The board has no such match.")
        try:
            frames = self.replays.load(row["match_id"]).frames
        except ReplayUnavailable as reason:
            return _not_found(str(reason))
        index = request.path_params["index"]
        if index >= len(frames):
            return _not_found(f"The replay has {len(frames)} frames, counted from 0.")
        return JSONResponse(scene_message(frames[index].snapshot(), with_image=row["mode"] == "vla"))


def _not_found(reason: str) -> Response:
    return JSONResponse({"error": reason}, 404)
