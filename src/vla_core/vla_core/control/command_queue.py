"""The command queue: the chunk, waypoints or wait that the robot is carrying out, and who is told when it ends."""

from dataclasses import dataclass

from vla_core.control.chunk_splicing import ChunkQueue, ChunkTiming
from vla_core.control.waypoint_follower import WaypointFollower
from vla_core.geometry import Array
from vla_core.status import Code, Ended, Status, StatusCallback


@dataclass(frozen=True, eq=False)
class PendingChunk:
    """A chunk that has not yet joined the queue."""

    actions: Array
    step: int  # of the observation that it answers
    timing: ChunkTiming


class CommandQueue:
    """Holds one command at a time. It checks nothing: the controller passes each through the guard."""

    def __init__(self) -> None:
        self.chunk = ChunkQueue()
        self.follower: WaypointFollower | None = None
        self.delayed: PendingChunk | None = None  # for a simulated latency
        self.hold_steps = 0  # still to stand
        self._reply_after = 0  # rows of the chunk; 0 for all
        self._on_done: StatusCallback | None = None

    @property
    def is_active(self) -> bool:
        return self.follower is not None or bool(self.chunk) or self.delayed is not None or self.hold_steps > 0

    @property
    def is_chunk_awaited(self) -> bool:
        """A chunk is under way, and its sender has had no reply."""
        return self._on_done is not None and bool(self.chunk or self.delayed)

    @property
    def is_chunk_answered(self) -> bool:
        """The rest of a chunk is queued, and its sender is working on the next."""
        return self._on_done is None and bool(self.chunk)

    def require_no_waypoints(self) -> None:
        if self.follower is not None:
            raise Ended("The robot is following waypoints. Cancel that goal first.", Code.BUSY)

    def await_chunk(self, reply_after: int, on_done: StatusCallback) -> None:
        self._reply(Status(Code.CANCELED, "Another chunk took its place."))
        self._on_done = on_done
        self._reply_after = reply_after
        self.hold_steps = 0
        self.reply_if_due()

    def start_waypoints(self, follower: WaypointFollower, on_done: StatusCallback) -> None:
        self.clear(Status(Code.CANCELED, "Waypoints took its place."))
        self.follower = follower
        self._on_done = on_done

    def start_wait(self, steps: int, on_done: StatusCallback) -> None:
        self.clear(Status(Code.CANCELED, "Another wait took its place."))
        self.hold_steps = steps
        self._on_done = on_done
        self.reply_if_due()

    def reply_if_due(self) -> None:
        far_enough = self.delayed is None and 0 < self._reply_after <= self.chunk.progress
        if far_enough or not self.is_active:
            self._reply(Status())

    def clear(self, status: Status) -> None:
        self.follower = None
        self.delayed = None
        self.hold_steps = 0
        self._reply_after = 0
        self.chunk.clear()
        self._reply(status)

    def _reply(self, status: Status) -> None:
        on_done = self._on_done
        self._on_done = None
        if on_done:
            on_done(status)
