"""Decides each action that a Robot receives. Nothing reaches the robot any other way."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from vla_core.control import guard
from vla_core.control.checkpoint import Checkpoint
from vla_core.control.chunk_splicing import REMEMBERED, ChunkQueue, ChunkTiming
from vla_core.control.lease import Leases
from vla_core.control.servoing import aperture_after, gripper_value, stay, steer
from vla_core.control.waypoint_follower import Waypoint, WaypointFollower
from vla_core.geometry import Array
from vla_core.robot import Latch, Robot
from vla_core.status import LATCHED_STOP, Code, Ended, Failed, Refused, Status
from vla_core.suite import EpisodeSetup, Suite

Arrived = Callable[[Status], None]  # told once how a chunk or a motion ended

MAX_CHUNK_AGE = 1.0  # s since the observation that it answers, in real time
# In lock-step nothing moves unasked, so only a hang matters, and a loaded machine must not change a result.
PATIENCE = {True: 20.0, False: 1.0}
PLAIN = ChunkTiming()
MOVED = 0.01  # rad, or m for a finger; less is a stall


class Controller:
    def __init__(self, robot: Robot, setup: EpisodeSetup, lockstep: bool) -> None:
        self.robot, self.lockstep = robot, lockstep
        self.leases = Leases(PATIENCE[lockstep])
        self.time = 0.0  # s on the robot's clock, which never goes back
        self.episode = self.step = self.layouts = 0
        self.follower: WaypointFollower | None = None
        self.queue = ChunkQueue()
        self.first_success = 0  # the step, where the suite notes it
        self._timing, self._concludes = PLAIN, False
        self._late: tuple[int, Callable[[], None]] | None = None  # a chunk that joins the queue at that step
        self._arrived: Arrived | None = None
        self._stop: Status | None = None
        self._over: Status | None = None
        self._scoring: Suite | None = None
        self._checkpoint: Checkpoint | None = None
        self._holds = 0  # steps still to stand for `settle`
        self._stall_timeout = self._still_for = 0.0
        self._stalled = False
        self.latch: Latch | None = None
        self.on_stop: Callable[[bool], None] = lambda stopped: None  # when a robot's own guard latches or is released
        self.reset(setup)

    def reset(self, setup: EpisodeSetup) -> None:
        self.robot.reset(setup)
        self.layouts += 1
        self.first_instruction = self.robot.instruction()
        self._start_from_rest()
        self.latch = None
        self._mirror_latch()

    def _start_from_rest(self, latch: Latch | None = None) -> None:
        self.state = self.robot.state()
        width, step = latch.aperture if latch else self.state.gripper_width, self.robot.spec.action_space.gripper_step
        self._aperture = step * round(width / step) if step else width  # that the fingers are going for
        self._action = self._stay()
        self._held, self._still_at = self.state.tool_pose, self.state.joint_positions

    def join_world(self) -> None:
        if self.robot.begin():
            self._start_from_rest()

    def begin_episode(self, scoring: Suite | None) -> None:
        self.episode, self.step, self._scoring, self._over = self.episode + 1, 0, scoring, None
        self.first_success = 0

    def end_episode(self) -> None:
        self.revoke(Status(Code.CANCELED, "The episode was closed."))
        self._scoring = self._over = None

    @property
    def commanded(self) -> bool:
        return self.follower is not None or bool(self.queue) or self._late is not None or self._holds > 0

    @property
    def due(self) -> bool:
        """Whether time is to pass. In lock-step, the rest of a chunk waits for the next."""
        return not self.lockstep or (self.commanded and not (self.queue and self._arrived is None))

    @property
    def new_instruction(self) -> str:
        """Empty until the benchmark changes it."""
        return "" if (now := self.robot.instruction()) == self.first_instruction else now

    @property
    def over(self) -> bool:
        """The benchmark has ended the episode, and the world stands as it was judged."""
        return self._over is not None

    @property
    def action(self) -> Array:
        """The last one applied."""
        return self._action

    def acquire(self, holders: Sequence[str], timeout: float = 0.0, stall_timeout: float = 0.0) -> int:
        self._require_running()
        lease = self.leases.acquire(holders, timeout, self.time)
        self._stall_timeout, self._still_for, self._stalled = stall_timeout, 0.0, False
        return lease

    def dismiss(self, lease_owner: str) -> None:
        self.leases.dismiss(lease_owner)
        if self.leases.held_by(lease_owner):
            self.revoke(Status(Code.CANCELED, "Canceled. The robot holds its pose."))

    def checkpoint(self, lease_owner: str, seconds: float, arrived: Arrived) -> None:
        """Tell when `seconds` have passed. In lock-step the lease owner's motion then waits for the next checkpoint."""
        if not seconds >= 0:
            raise Refused(f"A checkpoint cannot be {seconds} s away.")
        if self._checkpoint:
            self._checkpoint.tell(Status(Code.CANCELED, "Another checkpoint took its place."))
        self._checkpoint = Checkpoint(lease_owner, self.time + seconds, arrived)
        self._pass_checkpoint()

    def settle(self, seconds: float, arrived: Arrived) -> None:
        """Let time pass while the arm holds, in lock-step too."""
        if not 0 <= seconds <= guard.MAX_DWELL:
            raise Refused(f"The robot settles for 0 to {guard.MAX_DWELL:g} s, not {seconds}.")
        self._require_running()
        self.leases.require_free()
        self._end_motion(Status(Code.CANCELED, "Another wait took its place."))
        self._holds, self._arrived = round(seconds / self.robot.spec.action_space.period), arrived
        if not self._holds:
            self._end_motion(Status())

    def release(self, lease: int) -> None:
        self.leases.check(lease)
        self.revoke(Status(Code.CANCELED, "The robot was released."))

    def stop(self) -> None:
        self._stop = LATCHED_STOP
        self.revoke(self._stop)

    def resume(self) -> None:
        self._stop = None

    def submit(
        self,
        lease: int,
        episode: int,
        step: int,
        actions: Array,
        arrived: Arrived = lambda _: None,
        timing: ChunkTiming = PLAIN,
    ) -> None:
        """Replace the queue. A chunk from the owner that the guard refuses ends its lease."""
        self.leases.check(lease)
        oldest = self.step - (0 if self.lockstep else MAX_CHUNK_AGE * self.robot.spec.action_space.rate_hz)
        under_way = self._arrived and (self.queue or self._late)
        if episode != self.episode or not oldest <= step <= self.step or (self.lockstep and under_way):
            raise Refused(
                f"The chunk answers step {step} of episode {episode}, which is stale: "
                f"the robot is at step {self.step} of episode {self.episode}."
            )
        if timing.delay and not (timing.splice and self.lockstep and timing.delay <= REMEMBERED):
            raise Refused(f"A delay is for spliced chunks in lock-step, and is at most {REMEMBERED} steps.")
        self._require_no_motion()
        join = partial(self._join, actions, step, timing)
        if timing.delay:
            self._late = step + timing.delay, join
        else:
            join()
        self._await(arrived, timing)

    def go_on(self, lease: int, arrived: Arrived, timing: ChunkTiming) -> None:
        """With the chunk that is running."""
        self.leases.check(lease)
        self._require_no_motion()
        self._await(arrived, timing)

    def _join(self, actions: Array, step: int, timing: ChunkTiming) -> None:
        spec, moving, spliced, self._late = self.robot.spec, bool(self.queue), False, None
        try:
            guard.check_values(spec, actions)
            if spliced := timing.splice:
                self.queue.splice(spec, self._action, actions, self.step - step, timing.blend)
            else:
                self.queue.replace(actions)
            if self.queue:
                guard.check_actions(spec, self.queue.actions, self._action)
        except Refused as refusal:
            if not moving:
                self.queue.clear()
            # A policy that steers out of bounds has had its try, and must not drop out of the score as an error.
            ending = Failed(f"The guard refused the policy's actions. {refusal}") if spliced else refusal
            self.revoke(ending.status)
            self.robot.latch(f"A chunk was refused. {refusal} Call `resume` to go on.")
            raise ending from None
        self._concludes = timing.concludes

    def _await(self, arrived: Arrived, timing: ChunkTiming) -> None:
        self._tell(Status(Code.CANCELED, "Another chunk took its place."))
        self._arrived, self._timing, self._holds = arrived, timing, 0
        self._reply_if_due()

    def _reply_if_due(self) -> None:
        due = self._late is None and 0 < self._timing.reply_after <= self.queue.progress
        if due or not self.commanded:
            self._tell(Status())

    def follow(self, lease: int, waypoints: Sequence[Waypoint], arrived: Arrived) -> None:
        self.leases.check(lease)
        self._require_no_motion()
        guard.check_waypoints(self.robot.spec, waypoints)
        self._end_motion(Status(Code.CANCELED, "Waypoints took its place."))
        self.follower = WaypointFollower(self.robot.spec, waypoints, self.state, self._action, self._aperture)
        self._arrived = arrived

    def watch(self, wall_elapsed: float) -> Status | None:
        """End a lease that has lapsed, and say why."""
        lapse = self.leases.lapse(wall_elapsed, self.time)
        if lapse:
            self.revoke(lapse)
            if lapse.code is Code.ERROR:
                self.robot.latch(f"{lapse.message} Call `resume` to go on.")
        return lapse

    def revoke(self, why: Status) -> None:
        if self._checkpoint and self.leases.held_by(self._checkpoint.lease_owner):
            self._checkpoint.tell(Status(Code.CANCELED, "The lease has ended."))
        self.leases.end(why)
        self.halt(why)

    def halt(self, why: Status) -> None:
        """Drop all commands and hold the measured pose. The gripper keeps what it holds."""
        if self.commanded:
            self._action = self._stay()
            self._held = self.state.tool_pose
        self._end_motion(why)

    def advance(self) -> Array | None:
        """Apply the next action and return it. In lock-step, with nothing commanded, time stands still."""
        self._mirror_latch()
        checkpoint = self._checkpoint
        if (
            self.lockstep
            and checkpoint
            and checkpoint.reached(self.time)
            and self.leases.held_by(checkpoint.lease_owner)
        ):
            return None
        if not self.due:
            return None
        action = None if self._stalled and self.leases.held else self._commanded_action()
        if action is None and not self.commanded and (self.lockstep or self.over):
            return None
        if action is None:
            action, self._holds = self._holding_action(), max(0, self._holds - 1)
            self._apply(action)
        else:
            self._apply(action)
            self._held = self.state.tool_pose
        if self._scoring and self._scoring.notes_first_success and not self.first_success and self.robot.succeeded():
            self.first_success = self.step
        if (ending := self.robot.ending()) and ending.code is Code.RESTARTED:
            self.revoke(ending)
            self._start_from_rest()
        elif ending:
            self._over = ending
            self.revoke(ending)
        elif self._scoring and (
            self.step >= self._scoring.max_steps or (self._scoring.ends_on_success and self.robot.succeeded())
        ):
            self._over = Status(Code.EPISODE_OVER, f"The benchmark ended the episode after {self.step} steps.")
            self.revoke(self._over)
        self.watch(0.0)
        self._watch_for_stall()
        self._pass_checkpoint()
        if self._late and self._late[0] <= self.step:
            with suppress(Ended):  # its sender has been told
                self._late[1]()
        self._reply_if_due()
        return action

    def _apply(self, action: Array) -> None:
        self.robot.apply(action)
        self._action, self.state = action, self.robot.state()
        self._aperture = aperture_after(self.robot.spec, self._aperture, action[-1])
        self.step += 1
        self.time += self.robot.spec.action_space.period
        guard.check_state(self.state)
        if (fault := self.robot.injected()) and fault.stalls:
            self._stalled = True

    def _watch_for_stall(self) -> None:
        if not (self._stall_timeout > 0 and self.leases.held and self.commanded):
            return
        self._still_for += self.robot.spec.action_space.period
        if np.abs(self.state.joint_positions - self._still_at).max() > MOVED:
            self._still_at, self._still_for = self.state.joint_positions, 0.0
        elif self._still_for >= self._stall_timeout:
            self.revoke(Status(Code.TIMEOUT, f"The skill stalled: the arm stood still for {self._stall_timeout:g} s."))

    def _pass_checkpoint(self) -> None:
        if self._checkpoint and self._checkpoint.reached(self.time):
            self._checkpoint.tell(Status())

    def _mirror_latch(self) -> None:
        if (latch := self.robot.latched()) and latch != self.latch:
            self.latch, self._stop = latch, Status(Code.STOPPED, latch.cause) if latch.cause else None
            self.revoke(self._stop or Status(Code.STOPPED, "The arm was stopped, and has been released since."))
            self._start_from_rest(latch)
            self.on_stop(bool(latch.cause))

    def _require_running(self) -> None:
        self._mirror_latch()
        for obstacle in (self._stop, self._over):
            if obstacle:
                obstacle.check()

    def _commanded_action(self) -> Array | None:
        if self.follower is None:
            if self._concludes and len(self.queue) == 1:
                self.robot.conclude()
            return self.queue.take()
        try:
            action = self.follower.next_action(self.state)
            if action is None:
                self._end_motion(Status())
            else:
                guard.check_actions(self.robot.spec, action[None], self._action)
        except Ended as ended:
            self.halt(Status(Code.FAILED, ended.status.message))
            return None
        return action

    def _holding_action(self) -> Array:
        spec = self.robot.spec
        if spec.action_space.mode == "joint_position":
            return self._action
        return steer(spec, self.state, self._action, self._held.matrix, self._stay()[-1])

    def _stay(self) -> Array:
        return stay(self.robot.spec, self.state, gripper_value(self.robot.spec, self._aperture, self._aperture))

    def _require_no_motion(self) -> None:
        if self.follower is not None:
            raise Ended("The robot is following waypoints. Cancel that goal first.", Code.BUSY)

    def _end_motion(self, status: Status) -> None:
        self.follower, self._late, self._holds, self._timing = None, None, 0, PLAIN
        self.queue.clear()
        self._tell(status)

    def _tell(self, status: Status) -> None:
        arrived, self._arrived = self._arrived, None
        if arrived:
            arrived(status)
