"""`/spectate`. A slow spectator misses frames, and never slows a match."""

import json
import time
from collections import deque

from vla_arena.cube_detection import locate
from vla_arena.harness.shapes import shapes
from vla_arena_core import scores
from vla_arena_core.match import Match, moment
from vla_arena_core.messages import Message, image_in
from vla_arena_core.rules import CUBES, SLOTS
from vla_core.web.websocket import CloseRequest, LimitedWebSocket

MAX_SPECTATORS, BACKLOG = 32, 8
PERIOD = 1 / 30  # s between frames, at least
IDLE = json.dumps({"type": "spectate_idle", "busy": False})


class Spectators:
    def __init__(self) -> None:
        self.seats: dict[LimitedWebSocket, deque[str]] = {}
        self.live: Message | None = None
        self._shown_at = 0.0

    async def seat(self, line: LimitedWebSocket) -> None:
        if len(self.seats) >= MAX_SPECTATORS:
            raise CloseRequest({"type": "spectate_error", "message": f"There are {MAX_SPECTATORS} spectators already."})
        news = self.seats[line] = deque([] if self.live else [IDLE], BACKLOG)
        try:
            while True:
                await (line.send(news.popleft()) if news else line.pause(PERIOD / 2))
        finally:
            del self.seats[line]

    def show(self, match: Match, agent: str, state: Message) -> None:
        """An agent can be a spectator too. So on the `vla` track, the cubes are only as the picture shows them."""
        self.live = {"match_id": match.id, "agent": agent, "mode": match.mode, "tick": state["tick"]}
        if not self.seats or time.monotonic() - self._shown_at < PERIOD:
            return
        self._shown_at, known = time.monotonic(), match.mode == "state"
        if known:
            cubes = dict(zip(CUBES, match.shown.cubes, strict=True))
        else:
            seen = {name: each.centre for name, each in locate(image_in(state)).items()}
            cubes = {name: [*seen.get(name, slot), 0, 0, 0, 1] for name, slot in zip(CUBES, SLOTS, strict=True)}
        self._tell(
            {
                "type": "spectate_frame",
                **self.live,
                **{key: state[key] for key in ("timestamp_ms", "images") if key in state},
                **moment(match.shown, cubes, known),
                "kind": "control" if match.is_control else "scored",
                "estimated": not known,
                "task_completion_score": scores.completion(list(cubes.values()), match.shown.held if known else None),
                "shapes": shapes(match.shown.arm, cubes),
            }
        )

    def announce(self, agent: str, result: Message) -> None:
        told = {key: result[key] for key in ("match_id", "status", "scores", "elo_delta")}
        self._tell({"type": "spectate_result", "agent": agent, **told})

    def idle(self) -> None:
        self.live = None
        self._tell(json.loads(IDLE))

    def _tell(self, message: Message) -> None:
        text = json.dumps(message)
        for news in self.seats.values():
            news.append(text)
