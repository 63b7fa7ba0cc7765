"""Spectators, at `/spectate`. A slow spectator misses frames, and never slows a match."""

import json
import time
from collections import deque

from vla_arena.cube_detection import detect_cubes
from vla_arena.harness.render_geometry import arena_solids
from vla_arena_core import scores
from vla_arena_core.match import Match, snapshot_message
from vla_arena_core.messages import Message, image_in
from vla_arena_core.rules import CUBE_COLOURS, TOWER_SLOTS
from vla_core.web.websocket import CloseRequest, LimitedWebSocket

MAX_SPECTATORS = 32
MAX_QUEUED_MESSAGES = 8  # for each spectator
MIN_FRAME_PERIOD_S = 1 / 30
IDLE_MESSAGE = {"type": "spectate_idle", "busy": False}


class Spectators:
    """Broadcasts the match under way, through a bounded queue for each spectator."""

    def __init__(self) -> None:
        self.queues: dict[LimitedWebSocket, deque[str]] = {}
        self.live: Message | None = None  # describes the match under way
        self._last_frame_at = 0.0

    async def serve(self, connection: LimitedWebSocket) -> None:
        if len(self.queues) >= MAX_SPECTATORS:
            raise CloseRequest({"type": "spectate_error", "message": f"There are {MAX_SPECTATORS} spectators already."})
        queue: deque[str] = deque(maxlen=MAX_QUEUED_MESSAGES)
        if not self.live:
            queue.append(json.dumps(IDLE_MESSAGE))
        self.queues[connection] = queue
        try:
            while True:
                if queue:
                    await connection.send(queue.popleft())
                else:
                    await connection.pause(MIN_FRAME_PERIOD_S / 2)
        finally:
            del self.queues[connection]

    def publish_frame(self, match: Match, agent: str, state: Message) -> None:
        """On the `vla` track the cubes' poses are estimated from the image, because an agent can spectate too."""
        self.live = {"match_id": match.id, "agent": agent, "mode": match.mode, "tick": state["tick"]}
        if not self.queues or time.monotonic() - self._last_frame_at < MIN_FRAME_PERIOD_S:
            return
        self._last_frame_at = time.monotonic()
        snapshot = match.snapshot
        is_privileged = match.mode == "state"
        cubes = dict(zip(CUBE_COLOURS, snapshot.cubes, strict=True)) if is_privileged else _estimated_poses(state)
        held = snapshot.held if is_privileged else None
        self._broadcast(
            {
                "type": "spectate_frame",
                **self.live,
                **{key: state[key] for key in ("timestamp_ms", "images") if key in state},
                **snapshot_message(snapshot, cubes, with_held=is_privileged),
                "kind": "control" if match.is_control else "scored",
                "estimated": not is_privileged,
                "task_completion_score": scores.completion(list(cubes.values()), held),
                "shapes": arena_solids(snapshot.arm, cubes),
            }
        )

    def publish_result(self, agent: str, result: Message) -> None:
        fields = {key: result[key] for key in ("match_id", "status", "scores", "elo_delta")}
        self._broadcast({"type": "spectate_result", "agent": agent, **fields})

    def publish_idle(self) -> None:
        self.live = None
        self._broadcast(IDLE_MESSAGE)

    def _broadcast(self, message: Message) -> None:
        text = json.dumps(message)
        for queue in self.queues.values():
            queue.append(text)


def _estimated_poses(state: Message) -> dict[str, list[float]]:
    """A cube that is not visible is taken to be in its slot, beneath another."""
    centres = {name: cube.centre for name, cube in detect_cubes(image_in(state)).items()}
    return {name: [*centres.get(name, slot), 0, 0, 0, 1] for name, slot in zip(CUBE_COLOURS, TOWER_SLOTS, strict=True)}
