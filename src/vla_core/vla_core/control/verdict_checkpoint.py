"""Checkpoints: moments on the robot's clock at which a mission asks for a verdict."""

from dataclasses import dataclass

from vla_core.status import Status, StatusCallback

TIME_TOLERANCE_S = 1e-6  # the clock is a sum of periods


@dataclass
class Checkpoint:
    """A moment that a lease's owner waits for. In lock-step, that lease's motion then waits for the next one."""

    lease_owner: str
    time_s: float
    _on_done: StatusCallback | None

    def reached(self, now_s: float) -> bool:
        return now_s >= self.time_s - TIME_TOLERANCE_S

    def finish(self, status: Status) -> None:
        """Only the first call reaches whoever waits."""
        on_done = self._on_done
        self._on_done = None
        if on_done:
            on_done(status)
