"""Decides each action that a Robot receives. Nothing reaches the robot any other way."""

from collections import deque
from collections.abc import Callable, Sequence

from vla_core import guard
from vla_core.follower import Follower, Waypoint
from vla_core.geometry import Array
from vla_core.lease import Leases
from vla_core.robot import Robot
from vla_core.status import Code, Ended, Refused, Status
from vla_core.steering import gripper_value, stay, steer
from vla_core.suite import EpisodeSetup, Suite

Arrived = Callable[[Status], None]  # told once how a chunk or a motion ended

MAX_CHUNK_AGE = 1.0  # s since the observation that it answers, in real time
# In lock-step nothing moves unasked, so only a hang matters, and a loaded machine must not change a result.
PATIENCE = {True: 20.0, False: 1.0}


class Controller:
    def __init__(self, robot: Robot, setup: EpisodeSetup, lockstep: bool) -> None:
        self.robot, self.lockstep = robot, lockstep
        self.leases = Leases(PATIENCE[lockstep])
        self.time = 0.0  # s on the robot's clock, which never goes back
        self.episode = self.step = 0
        self.follower: Follower | None = None
        self.queue: deque[Array] = deque()
        self._arrived: Arrived | None = None
        self._stop: Status | None = None
        self._over: Status | None = None
        self._scoring: Suite | None = None
        self.reset(setup)

    def reset(self, setup: EpisodeSetup) -> None:
        self.robot.reset(setup)
        self.state = self.robot.state()
        self._action = stay(self.robot.spec, self.state, gripper_value(self.robot.spec, self.state.gripper_width))
        self._held = self.state.tool_pose

    def begin_episode(self, scoring: Suite | None) -> None:
        self.episode, self.step, self._scoring, self._over = self.episode + 1, 0, scoring, None

    def end_episode(self) -> None:
        self.revoke(Status(Code.CANCELED, "The episode was closed."))
        self._scoring = self._over = None

    @property
    def commanded(self) -> bool:
        return self.follower is not None or bool(self.queue)

    @property
    def over(self) -> bool:
        """The benchmark has ended the episode, and the world stands as it was judged."""
        return self._over is not None

    def acquire(self, holders: Sequence[str], timeout: float = 0.0) -> int:
        for obstacle in (self._stop, self._over):
            if obstacle:
                obstacle.check()
        return self.leases.acquire(holders, timeout, self.time)

    def release(self, lease: int) -> None:
        self.leases.check(lease)
        self.revoke(Status(Code.CANCELED, "The robot was released."))

    def stop(self) -> None:
        self._stop = Status(Code.STOPPED, "The stop is latched. Call `resume` to release it.")
        self.revoke(self._stop)

    def resume(self) -> None:
        self._stop = None

    def submit(self, lease: int, episode: int, step: int, actions: Array, arrived: Arrived = lambda _: None) -> None:
        """Replace the queue. A chunk from the owner that the guard refuses ends its lease."""
        self.leases.check(lease)
        oldest = self.step - (0 if self.lockstep else MAX_CHUNK_AGE * self.robot.spec.action_space.rate_hz)
        if episode != self.episode or not oldest <= step <= self.step or (self.lockstep and self.queue):
            raise Refused(
                f"The chunk answers step {step} of episode {episode}, which is stale: "
                f"the robot is at step {self.step} of episode {self.episode}."
            )
        self._require_no_motion()
        try:
            guard.check_actions(self.robot.spec, actions, self._action)
        except Refused as refusal:
            self.revoke(refusal.status)
            raise
        self._end_motion(Status(Code.CANCELED, "Another chunk took its place."))
        self.queue, self._arrived = deque(actions), arrived

    def follow(self, lease: int, waypoints: Sequence[Waypoint], arrived: Arrived) -> None:
        self.leases.check(lease)
        self._require_no_motion()
        guard.check_waypoints(self.robot.spec, waypoints)
        self._end_motion(Status(Code.CANCELED, "Waypoints took its place."))
        self.follower, self._arrived = Follower(self.robot.spec, waypoints, self.state, self._action), arrived

    def watch(self, wall_elapsed: float) -> Status | None:
        """End a lease that has lapsed, and say why."""
        lapse = self.leases.lapse(wall_elapsed, self.time)
        if lapse:
            self.revoke(lapse)
        return lapse

    def revoke(self, why: Status) -> None:
        self.leases.end(why)
        self.halt(why)

    def halt(self, why: Status) -> None:
        """Drop all commands and hold the measured pose. The gripper keeps what it holds."""
        if self.commanded:
            self._action = stay(self.robot.spec, self.state, self._action[-1])
            self._held = self.state.tool_pose
        self._end_motion(why)

    def advance(self) -> Array | None:
        """Apply the next action and return it. In lock-step, with nothing commanded, time stands still."""
        action = self._commanded_action()
        if action is None and (self.lockstep or self.over):
            return None
        if action is None:
            action = self._holding_action()
            self._apply(action)
        else:
            self._apply(action)
            self._held = self.state.tool_pose
        if self._scoring and (
            self.step >= self._scoring.max_steps or (self._scoring.ends_on_success and self.robot.succeeded())
        ):
            self._over = Status(Code.EPISODE_OVER, f"The benchmark ended the episode after {self.step} steps.")
            self.revoke(self._over)
        self.watch(0.0)
        if not self.commanded:
            self._end_motion(Status())
        return action

    def _apply(self, action: Array) -> None:
        self.robot.apply(action)
        self._action, self.state = action, self.robot.state()
        self.step += 1
        self.time += self.robot.spec.action_space.period
        guard.check_state(self.state)

    def _commanded_action(self) -> Array | None:
        if self.follower is None:
            return self.queue.popleft() if self.queue else None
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
        return steer(spec, self.state, self._action, self._held.matrix, self._action[-1])

    def _require_no_motion(self) -> None:
        if self.follower is not None:
            raise Ended("The robot is following waypoints. Cancel that goal first.", Code.BUSY)

    def _end_motion(self, status: Status) -> None:
        arrived, self._arrived, self.follower = self._arrived, None, None
        self.queue.clear()
        if arrived:
            arrived(status)
