"""Spectators, at `/spectate`. Each sees one match at a time. A slow one misses frames, and never slows a match."""

import json
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from vla_arena.harness.live_frames import LiveFrame
from vla_arena_core.match import Match
from vla_arena_core.messages import Message
from vla_core.web.websocket import CloseRequest, LimitedWebSocket

MAX_SPECTATORS = 32
MAX_QUEUED_EVENTS = 64  # for each spectator
FRAME_PERIOD_S = 1 / 30
HEARTBEAT_PERIOD_S = 1.0
IDLE_MESSAGE = {"type": "spectate_idle", "busy": False}


@dataclass
class _Spectator:
    """One connection's choice of match, and what it has been sent."""

    events: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_QUEUED_EVENTS))
    has_chosen: bool = False  # until it sends `watch`, it gets only the contest's messages, of the oldest match
    chosen_id: str | None = None
    sent_frame: LiveFrame | None = None
    listed_ids: list[str] = field(default_factory=list)
    heartbeat_due: float = 0.0

    def choose(self, match_id: object) -> None:
        self.has_chosen = True
        self.chosen_id = match_id if isinstance(match_id, str) else None
        self.sent_frame = None

    def due_messages(self, frames: dict[str, LiveFrame]) -> list[str]:
        messages = list(self.events)
        self.events.clear()
        now = time.monotonic()
        if self.has_chosen and (list(frames) != self.listed_ids or now >= self.heartbeat_due):
            self.listed_ids = list(frames)
            self.heartbeat_due = now + HEARTBEAT_PERIOD_S
            matches = [frame.description | {"waiting_s": now - frame.created_at} for frame in frames.values()]
            messages.append(json.dumps({"type": "spectate_matches", "matches": matches}))
        match_id = self.chosen_id if self.has_chosen else next(iter(frames), None)
        frame = frames.get(match_id) if match_id else None
        if frame and frame is not self.sent_frame:
            self.sent_frame = frame
            messages.append(frame.text)
        return messages


class Spectators:
    """Holds the latest frame of each match under way, and sends each spectator those of its match."""

    def __init__(self) -> None:
        self._spectators: dict[LimitedWebSocket, _Spectator] = {}
        self._frames: dict[str, LiveFrame] = {}  # by match id, the oldest match first

    @property
    def count(self) -> int:
        return len(self._spectators)

    @property
    def live(self) -> Message | None:
        """Describes the oldest match under way."""
        frames = list(self._frames.values())
        return frames[0].description if frames else None

    async def serve(self, connection: LimitedWebSocket) -> None:
        if self.count >= MAX_SPECTATORS:
            raise CloseRequest({"type": "spectate_error", "message": f"There are {MAX_SPECTATORS} spectators already."})
        spectator = _Spectator()
        if not self._frames:
            spectator.events.append(json.dumps(IDLE_MESSAGE))
        self._spectators[connection] = spectator
        try:
            while True:
                for text in spectator.due_messages(self._frames):
                    await connection.send(text)
                due = time.monotonic() + FRAME_PERIOD_S
                while (message := await connection.receive(due)) is not None:
                    if message.get("type") == "watch":
                        spectator.choose(message.get("match_id"))
        finally:
            del self._spectators[connection]

    @contextmanager
    def showing(self, match: Match) -> Iterator[None]:
        """The match stops being live when the block ends, with a result or without one."""
        try:
            yield
        finally:
            self._frames.pop(match.id, None)
            if not self._frames:
                self._broadcast(IDLE_MESSAGE)

    def publish_frame(self, match: Match, agent: str, state: Message) -> None:
        self._frames[match.id] = LiveFrame(agent, state, match.snapshot, match.is_control)

    def publish_result(self, agent: str, result: Message) -> None:
        fields = {key: result[key] for key in ("match_id", "status", "scores", "elo_delta")}
        self._broadcast({"type": "spectate_result", "agent": agent, **fields})

    def _broadcast(self, message: Message) -> None:
        text = json.dumps(message)
        for spectator in self._spectators.values():
            spectator.events.append(text)
