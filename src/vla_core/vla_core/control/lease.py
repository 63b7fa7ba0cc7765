"""The lease: one owner of the robot at a time, for as long as its heartbeat is heard."""

from collections import deque
from collections.abc import Sequence

from vla_core.status import Code, Ended, Refused, Status

HEARTBEAT_TIMEOUT_S = 1.0
# In lock-step nothing moves unasked, so only a hang matters, and a loaded machine must not change a result.
LOCKSTEP_HEARTBEAT_TIMEOUT_S = 20.0
DISMISSED_NAMES_KEPT = 100  # an older name has long fallen silent


class Leases:
    """Numbers the leases, and knows the holders and the deadline of the present one."""

    def __init__(self, lockstep: bool) -> None:
        self._heartbeat_timeout_s = LOCKSTEP_HEARTBEAT_TIMEOUT_S if lockstep else HEARTBEAT_TIMEOUT_S
        self._lease = 0
        self._silence_s: dict[str, float] = {}  # by holder
        self._timeout_s = 0.0
        self._deadline_s = 0.0
        self._dismissed: deque[str] = deque(maxlen=DISMISSED_NAMES_KEPT)
        self._ending = Status(Code.REFUSED, "Nobody owns the robot. Call `acquire` first.")

    @property
    def held(self) -> bool:
        return bool(self._silence_s)

    def held_by(self, holder: str) -> bool:
        return holder in self._silence_s

    def dismiss(self, holder: str) -> None:
        """Refuses this name from now on, because its request for a lease may still be on its way."""
        self._dismissed.append(holder)

    def require_free(self) -> None:
        if self.held:
            raise Ended(f"The robot is owned by {' and '.join(self._silence_s)}.", Code.BUSY)

    def acquire(self, holders: Sequence[str], timeout_s: float, robot_time_s: float) -> int:
        if not holders or not timeout_s >= 0:
            raise Refused("A lease needs at least one holder, and a timeout that is not negative.")
        if any(holder in self._dismissed for holder in holders):
            raise Ended("Canceled before it began.", Code.CANCELED)
        self.require_free()
        self._lease += 1
        self._silence_s = dict.fromkeys(holders, 0.0)
        self._timeout_s = timeout_s
        self._deadline_s = robot_time_s + timeout_s if timeout_s else float("inf")
        return self._lease

    def check(self, lease: int) -> None:
        """Raises unless this lease is the present one and still holds."""
        if lease != self._lease:
            raise Refused(f"Lease {lease} does not own the robot. Call `acquire` first.")
        if not self.held:
            self._ending.check()

    def heard(self, holder: str) -> None:
        if holder in self._silence_s:
            self._silence_s[holder] = 0.0

    def lapse(self, wall_elapsed_s: float, robot_time_s: float) -> Status | None:
        """Lets time pass, and says why the lease must end, if it must."""
        for holder in self._silence_s:
            self._silence_s[holder] += wall_elapsed_s
            if self._silence_s[holder] > self._heartbeat_timeout_s:
                silence = f"{holder} fell silent for {self._heartbeat_timeout_s:g} s"
                return Status(Code.ERROR, f"{silence}, so the robot stopped.")
        if self.held and robot_time_s >= self._deadline_s:
            return Status(Code.TIMEOUT, f"The skill did not finish within {self._timeout_s:g} s.")
        return None

    def end(self, why: Status) -> None:
        if self.held:
            self._silence_s = {}
            self._ending = why
