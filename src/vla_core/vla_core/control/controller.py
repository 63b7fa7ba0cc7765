"""The control loop: it decides each action that a Robot receives. Nothing reaches the robot any other way."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from vla_core.control import guard
from vla_core.control.arbiter import Arbiter
from vla_core.control.chunk_splicing import MAX_DELAY_STEPS, ChunkTiming
from vla_core.control.clock import RobotClock
from vla_core.control.command_queue import CommandQueue, PendingChunk
from vla_core.control.setpoint import Setpoint
from vla_core.control.waypoint_follower import Waypoint, WaypointFollower
from vla_core.geometry import Array
from vla_core.robot import Latch, Robot
from vla_core.status import Code, Ended, Failed, Refused, Status, StatusCallback
from vla_core.suite import EpisodeSetup

PLAIN_TIMING = ChunkTiming()


class Controller:
    """Takes commands from the lease's owner, passes them through the guard, and applies one action a step."""

    def __init__(self, robot: Robot, setup: EpisodeSetup, lockstep: bool) -> None:
        self.robot = robot
        self.lockstep = lockstep
        self.max_chunk_age_s = guard.MAX_CHUNK_AGE_S
        self.clock = RobotClock()
        self.commands = CommandQueue()
        self.arbiter = Arbiter(robot, self.clock, lockstep, self.halt)
        self.arbiter.on_hardware_latch = self.start_from_rest
        self.on_step: Callable[[], None] = lambda: None  # after each action, before anyone is told of it
        self._chunk_concludes = False
        self.reset(setup)

    def reset(self, setup: EpisodeSetup) -> None:
        self.robot.reset(setup)
        self.start_from_rest()
        self.arbiter.hardware_latch = None
        self.arbiter.follow_hardware_latch()

    def start_from_rest(self, latch: Latch | None = None) -> None:
        """Takes the measured state as the setpoint, after the robot has moved by other means."""
        self.state = self.robot.state()
        self.setpoint = Setpoint(self.robot, self.state, latch.aperture if latch else self.state.gripper_width)
        self.arbiter.stall_monitor.reference = self.state.joint_positions

    def submit(
        self,
        lease: int,
        episode: int,
        step: int,
        actions: Array,
        on_done: StatusCallback = lambda _: None,
        timing: ChunkTiming = PLAIN_TIMING,
    ) -> None:
        """Takes a chunk that answers the observation `episode`, `step`. One that the guard refuses ends the lease."""
        self.arbiter.leases.check(lease)
        busy = self.commands.is_chunk_awaited
        guard.check_freshness(self.robot.spec, self.clock, episode, step, self.lockstep, busy, self.max_chunk_age_s)
        if timing.delay and not (timing.splice and self.lockstep and timing.delay <= MAX_DELAY_STEPS):
            raise Refused(f"A delay is for spliced chunks in lock-step, and is at most {MAX_DELAY_STEPS} steps.")
        self.commands.require_no_waypoints()
        chunk = PendingChunk(actions, step, timing)
        if timing.delay:
            self.commands.delayed = chunk
        else:
            self._join(chunk)
        self.commands.await_chunk(timing.reply_after, on_done)

    def continue_chunk(self, lease: int, reply_after: int, on_done: StatusCallback) -> None:
        self.arbiter.leases.check(lease)
        self.commands.require_no_waypoints()
        self.commands.await_chunk(reply_after, on_done)

    def follow(self, lease: int, waypoints: Sequence[Waypoint], on_done: StatusCallback) -> None:
        self.arbiter.leases.check(lease)
        self.commands.require_no_waypoints()
        guard.check_waypoints(self.robot.spec, waypoints)
        setpoint = self.setpoint
        follower = WaypointFollower(self.robot.spec, waypoints, self.state, setpoint.action, setpoint.aperture)
        self.commands.start_waypoints(follower, on_done)

    def settle(self, seconds: float, on_done: StatusCallback) -> None:
        """Lets time pass while the arm holds, in lock-step too."""
        if not 0 <= seconds <= guard.MAX_DWELL_S:
            raise Refused(f"The robot settles for 0 to {guard.MAX_DWELL_S:g} s, not {seconds}.")
        self.arbiter.require_running()
        self.arbiter.leases.require_free()
        self.commands.start_wait(round(seconds / self.robot.spec.action_space.period), on_done)

    def halt(self, why: Status) -> None:
        """Drops all commands and holds the measured pose. The gripper keeps what it holds."""
        if self.commands.is_active:
            self.setpoint.hold(self.state)
        self.commands.clear(why)

    @property
    def stamps_wall_time(self) -> bool:
        return self.state.measured_at is not None

    @property
    def stamp_s(self) -> float:
        """The time of the present state: on hardware the wall's when it was measured, and else the robot's own."""
        return self.clock.time_s if self.state.measured_at is None else self.state.measured_at

    @property
    def is_step_due(self) -> bool:
        """In lock-step time passes only for a command, and the rest of a chunk waits for the next."""
        return not self.lockstep or (self.commands.is_active and not self.commands.is_chunk_answered)

    def advance(self) -> Array | None:
        """Applies the next action and returns it, or returns None if time stands still."""
        arbiter = self.arbiter
        commands = self.commands
        arbiter.follow_hardware_latch()
        if (self.lockstep and arbiter.is_at_checkpoint) or not self.is_step_due:
            return None

        action = None if arbiter.ignores_commands and arbiter.leases.held else self._commanded_action()
        if action is not None:
            self._apply(action)
            self.setpoint.tool_pose = self.state.tool_pose
        elif commands.is_active or not (self.lockstep or arbiter.lockout):
            action = self.setpoint.holding_action(self.state)
            commands.hold_steps = max(0, commands.hold_steps - 1)
            self._apply(action)
        else:
            return None

        self.on_step()
        arbiter.after_step(self.state, commands.is_active)
        delayed = commands.delayed
        if delayed and delayed.step + delayed.timing.delay <= self.clock.step:
            with suppress(Ended):  # its sender has been told
                self._join(delayed)
        commands.reply_if_due()
        return action

    def _join(self, chunk: PendingChunk) -> None:
        spec = self.robot.spec
        queue = self.commands.chunk
        previous = self.setpoint.action
        was_moving = bool(queue)
        spliced = False
        self.commands.delayed = None
        try:
            guard.check_values(spec, chunk.actions)
            if chunk.timing.splice:
                spliced = True
                queue.splice(spec, previous, chunk.actions, self.clock.step - chunk.step, chunk.timing.blend)
            else:
                queue.replace(chunk.actions)
            if queue:
                guard.check_actions(spec, queue.actions, previous)
        except Refused as refusal:
            if not was_moving:
                queue.clear()
            # A policy that steers out of bounds has had its try, and must not drop out of the score as an error.
            ending = Failed(f"The guard refused the policy's actions. {refusal}") if spliced else refusal
            self.arbiter.revoke(ending.status)
            self.robot.latch(f"A chunk was refused. {refusal} Call `resume` to go on.")
            raise ending from None
        self._chunk_concludes = chunk.timing.concludes

    def _commanded_action(self) -> Array | None:
        if self.arbiter.leader_action is not None:  # for the record: the driver sends nothing
            return self.arbiter.leader_action
        follower = self.commands.follower
        if follower is None:
            if self._chunk_concludes and len(self.commands.chunk) == 1:
                self.robot.conclude()
            return self.commands.chunk.take()
        try:
            action = follower.next_action(self.state)
            if action is None:
                self.commands.clear(Status())
            else:
                guard.check_actions(self.robot.spec, action[None], self.setpoint.action)
        except Ended as ended:
            self.halt(Status(Code.FAILED, ended.status.message))
            return None
        return action

    def _apply(self, action: Array) -> None:
        self.robot.apply(action)
        self.state = self.robot.state()
        self.setpoint.record(action)
        self.clock.tick(self.robot.spec.action_space.period)
        guard.check_state(self.state)
        fault = self.robot.injected()
        if fault and fault.stalls:
            self.arbiter.ignores_commands = True
