"""A moment on the robot's clock that a mission waits for."""

from collections.abc import Callable
from dataclasses import dataclass

from vla_core.status import Status


@dataclass
class Checkpoint:
    lease_owner: str
    time: float
    _arrived: Callable[[Status], None] | None

    def reached(self, now: float) -> bool:
        return now >= self.time - 1e-6

    def tell(self, status: Status) -> None:
        arrived, self._arrived = self._arrived, None
        if arrived:
            arrived(status)
