"""Command arbitration: who may move the robot, and everything that takes that right away."""

from collections.abc import Callable, Sequence

from vla_core.control.clock import RobotClock
from vla_core.control.lease import Leases
from vla_core.control.stall_monitor import StallMonitor
from vla_core.control.verdict_checkpoint import Checkpoint
from vla_core.geometry import Array
from vla_core.robot import Latch, Robot, RobotState
from vla_core.status import LATCHED_STOP, Code, Refused, Status, StatusCallback


class Arbiter:
    """Grants the lease, and ends it on a stop, a lapse or a stall. `halt` is called whenever it ends."""

    def __init__(self, robot: Robot, clock: RobotClock, lockstep: bool, halt: StatusCallback) -> None:
        self.leases = Leases(lockstep)
        self.stall_monitor = StallMonitor()
        self.hardware_latch: Latch | None = None  # as last seen, for a robot with a guard of its own
        self.leader_action: Array | None = None  # what a leader arm commands, while one drives the robot itself
        self.is_intervention = False  # the lease is that of a person who has taken over from a policy
        self.on_hardware_latch: Callable[[Latch], None] = lambda latch: None
        self.on_hardware_stop: Callable[[bool], None] = lambda stopped: None
        self.lockout: Status | None = None  # refuses every lease while it is set, as once an episode is over
        self.ignores_commands = False  # a simulator has injected a stall, which lasts for this lease
        self._robot = robot
        self._clock = clock
        self._halt = halt
        self._stop: Status | None = None
        self._checkpoint: Checkpoint | None = None

    def acquire(
        self, holders: Sequence[str], timeout_s: float = 0.0, stall_timeout_s: float = 0.0, intervention: bool = False
    ) -> int:
        self.require_running()
        lease = self.leases.acquire(holders, timeout_s, self._clock.time_s)
        self.stall_monitor.start(stall_timeout_s)
        self.ignores_commands = False
        self.is_intervention = intervention
        return lease

    def release(self, lease: int) -> None:
        self.leases.check(lease)
        self.revoke(Status(Code.CANCELED, "The robot was released."))

    def dismiss(self, lease_owner: str) -> None:
        """Ends the lease that this name holds, and refuses it another."""
        self.leases.dismiss(lease_owner)
        if self.leases.held_by(lease_owner):
            self.revoke(Status(Code.CANCELED, "Canceled. The robot holds its pose."))

    def revoke(self, why: Status) -> None:
        if self._checkpoint and self.leases.held_by(self._checkpoint.lease_owner):
            self._checkpoint.finish(Status(Code.CANCELED, "The lease has ended."))
        self.leases.end(why)
        self.is_intervention = False
        self._halt(why)

    def stop(self) -> None:
        self._stop = LATCHED_STOP
        self.revoke(self._stop)

    def resume(self) -> None:
        self._stop = None

    def require_running(self) -> None:
        self.follow_hardware_latch()
        for obstacle in (self._stop, self.lockout):
            if obstacle:
                obstacle.check()

    def follow_hardware_latch(self) -> None:
        """A hold by the hardware's own guard is a stop here too, even if it has been released since."""
        latch = self._robot.latched()
        self.leader_action = latch.leader_action if latch else None
        if not latch or latch == self.hardware_latch:
            return
        self.hardware_latch = latch
        self._stop = Status(Code.STOPPED, latch.cause) if latch.cause else None
        self.revoke(self._stop or Status(Code.STOPPED, "The arm was stopped, and has been released since."))
        self.on_hardware_latch(latch)
        self.on_hardware_stop(bool(latch.cause))

    def expire_lease(self, wall_elapsed_s: float) -> Status | None:
        """Ends a lease whose holder has fallen silent or whose deadline has passed, and says why."""
        lapse = self.leases.lapse(wall_elapsed_s, self._clock.time_s)
        if lapse:
            self.revoke(lapse)
            if lapse.code is Code.ERROR:
                self._robot.latch(f"{lapse.message} Call `resume` to go on.")
        return lapse

    def set_checkpoint(self, lease_owner: str, seconds: float, on_done: StatusCallback) -> None:
        if not seconds >= 0:
            raise Refused(f"A checkpoint cannot be {seconds} s away.")
        if self._checkpoint:
            self._checkpoint.finish(Status(Code.CANCELED, "Another checkpoint took its place."))
        self._checkpoint = Checkpoint(lease_owner, self._clock.time_s + seconds, on_done)
        self._pass_checkpoint()

    @property
    def is_at_checkpoint(self) -> bool:
        checkpoint = self._checkpoint
        if checkpoint is None:
            return False
        return checkpoint.reached(self._clock.time_s) and self.leases.held_by(checkpoint.lease_owner)

    def after_step(self, state: RobotState, commanded: bool) -> None:
        self.expire_lease(0.0)
        if commanded and self.leases.held:
            period_s = self._robot.spec.action_space.period
            if stall := self.stall_monitor.update(state.joint_positions, period_s):
                self.revoke(stall)
        self._pass_checkpoint()

    def _pass_checkpoint(self) -> None:
        if self._checkpoint and self._checkpoint.reached(self._clock.time_s):
            self._checkpoint.finish(Status())
