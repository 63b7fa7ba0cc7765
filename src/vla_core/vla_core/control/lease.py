"""One owner of the robot at a time, for as long as it shows signs of life."""

from collections import deque
from collections.abc import Sequence

from vla_core.status import Code, Ended, Refused, Status


class Leases:
    def __init__(self, patience: float) -> None:
        self._patience = patience  # s of silence after which a holder counts as dead
        self._lease = 0
        self._silence: dict[str, float] = {}
        self._deadline = self._timeout = 0.0
        self._dismissed: deque[str] = deque(maxlen=100)  # an older name has long fallen silent
        self._ending = Status(Code.REFUSED, "Nobody owns the robot. Call `acquire` first.")

    @property
    def held(self) -> bool:
        return bool(self._silence)

    def held_by(self, holder: str) -> bool:
        return holder in self._silence

    def dismiss(self, holder: str) -> None:
        """A request for a lease may still be on its way."""
        self._dismissed.append(holder)

    def require_free(self) -> None:
        if self.held:
            raise Ended(f"The robot is owned by {' and '.join(self._silence)}.", Code.BUSY)

    def acquire(self, holders: Sequence[str], timeout: float, robot_time: float) -> int:
        if not holders or not timeout >= 0:
            raise Refused("A lease needs at least one holder, and a timeout that is not negative.")
        if any(holder in self._dismissed for holder in holders):
            raise Ended("Canceled before it began.", Code.CANCELED)
        self.require_free()
        self._lease += 1
        self._silence = dict.fromkeys(holders, 0.0)
        self._timeout, self._deadline = timeout, robot_time + timeout if timeout else float("inf")
        return self._lease

    def check(self, lease: int) -> None:
        if lease != self._lease:
            raise Refused(f"Lease {lease} does not own the robot. Call `acquire` first.")
        if not self.held:
            self._ending.check()

    def heard(self, holder: str) -> None:
        if holder in self._silence:
            self._silence[holder] = 0.0

    def lapse(self, wall_elapsed: float, robot_time: float) -> Status | None:
        """Let time pass, and say why the lease must end, if it must."""
        for holder in self._silence:
            self._silence[holder] += wall_elapsed
            if self._silence[holder] > self._patience:
                return Status(Code.ERROR, f"{holder} fell silent for {self._patience:g} s, so the robot stopped.")
        if self.held and robot_time >= self._deadline:
            return Status(Code.TIMEOUT, f"The skill did not finish within {self._timeout:g} s.")
        return None

    def end(self, why: Status) -> None:
        if self.held:
            self._silence, self._ending = {}, why
