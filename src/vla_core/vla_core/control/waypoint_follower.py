"""Follows waypoints in closed loop: a setpoint slides along them, and waits whenever the tool lags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.control.servoing import CLOSED, aperture_after, gripper_value, steer
from vla_core.geometry import Array, Pose
from vla_core.kinematics.chain import pose_error
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
from vla_core.status import Failed

# Distances below count a turn as the arc that it sweeps at this radius.
TURN_RADIUS = 0.12  # m
ACCELERATION = 1.2  # m/s^2
MAX_LAG = 0.04  # m
ARRIVED = 0.003  # m
RESTING = 0.012  # m; a tool that has stopped this close is touching something, and has arrived
STILL = 0.005  # m/s
PATIENCE = 0.6  # s without progress
SQUEEZE = 0.025  # m past an object's width at which stalled fingers have a firm hold


@dataclass(frozen=True)
class Waypoint:
    pose: Pose
    gripper_width: float  # reached, or stalled on an object, before the tool sets off for this pose
    speed: float = 0.25  # m/s
    stop: bool = False  # settle here; the last waypoint always does
    dwell: float = 0.0  # s to stay after settling
    grip_on_the_way: bool = False  # set off without waiting for the fingers


def separation(pose: Array, other: Array) -> float:
    offset, turn = pose_error(pose, other)
    return float(max(np.linalg.norm(offset), TURN_RADIUS * np.linalg.norm(turn)))


class WaypointFollower:
    def __init__(
        self, spec: RobotSpec, waypoints: Sequence[Waypoint], state: RobotState, previous: Array, aperture: float
    ) -> None:
        self.reached = 0
        self._spec, self._waypoints = spec, waypoints
        self._period = spec.action_space.period
        self._state, self._action = state, previous
        self._width = self._aperture = aperture
        self._setpoints = self._run()

    def next_action(self, state: RobotState) -> Array | None:
        """None once the last waypoint is reached. Raises Failed if the tool cannot get there."""
        self._state = state
        setpoint = next(self._setpoints, None)
        if setpoint is None:
            return None
        gripper = gripper_value(self._spec, self._width, self._aperture)
        self._action = steer(self._spec, state, self._action, setpoint, gripper)
        self._aperture = aperture_after(self._spec, self._aperture, gripper)
        return self._action

    def _run(self) -> Iterator[Array]:
        start = self._state.tool_pose.matrix
        leg: list[Waypoint] = []
        for waypoint, following in zip(self._waypoints, [*self._waypoints[1:], None], strict=True):
            leg.append(waypoint)
            if (
                waypoint.stop
                or waypoint.dwell
                or following is None
                or following.gripper_width != waypoint.gripper_width
            ):
                yield from self._grip(start, leg[0])
                yield from self._travel(start, leg)
                start = waypoint.pose.matrix
                yield from self._settle(start)
                yield from [start] * round(waypoint.dwell / self._period)
                leg = []

    def _grip(self, pose: Array, waypoint: Waypoint) -> Iterator[Array]:
        self._width = width = waypoint.gripper_width
        if waypoint.grip_on_the_way or abs(width - self._aperture) < CLOSED:
            return
        first = before = self._state.gripper_width
        for _ in range(round(self._spec.gripper.travel_time / self._period)):
            yield pose
            now = self._state.gripper_width
            stalled = now < first - ARRIVED and before - now < 2 * STILL * self._period
            if now > width - ARRIVED if width > first else stalled and self._aperture <= max(width, now - SQUEEZE):
                return
            before = now
        if width - before > RESTING and before - first < ARRIVED:
            raise Failed(
                f"The gripper stayed at {1000 * before:.0f} mm when it was to open to {1000 * width:.0f} mm: "
                "it is blocked, or ignores commands."
            )

    def _travel(self, start: Array, leg: list[Waypoint]) -> Iterator[Array]:
        poses = np.array([start, *(waypoint.pose.matrix for waypoint in leg)])
        offsets, turns = pose_error(poses[:-1], poses[1:])
        lengths = np.maximum(np.linalg.norm(offsets, axis=1), TURN_RADIUS * np.linalg.norm(turns, axis=1))
        ends = np.cumsum(lengths)
        limits = np.array([min(waypoint.speed, self._spec.tool_speed) for waypoint in leg])
        setpoint, covered, speed, waited, index, before = start, 0.0, 0.0, 0.0, 0, self.reached
        least_lag = np.inf
        while covered < ends[-1]:
            if (lag := self._distance(setpoint)) > MAX_LAG:
                speed, waited = speed / 2, waited + self._period * (lag > least_lag - STILL * self._period)
                least_lag = min(least_lag, lag)
                self._give_up_after(waited, setpoint)
            else:
                braking = np.append(limits[index + 1 :], 0.0) ** 2 + 2 * ACCELERATION * (ends[index:] - covered)
                speed = min(speed + ACCELERATION * self._period, limits[index], float(np.sqrt(braking.min())))
                covered, waited = min(ends[-1], covered + speed * self._period), 0.0
                least_lag = np.inf
                index = int(np.searchsorted(ends, covered))
                share = 1 - (ends[index] - covered) / lengths[index]
                setpoint = poses[index].copy()
                setpoint[:3, 3] += share * offsets[index]
                setpoint[:3, :3] = Rotation.from_rotvec(share * turns[index]).as_matrix() @ setpoint[:3, :3]
                self.reached = before + index
            yield setpoint
        self.reached = before + len(leg) - 1

    def _settle(self, pose: Array) -> Iterator[Array]:
        waited = 0.0
        while (before := self._distance(pose)) > ARRIVED:
            self._give_up_after(waited, pose)
            yield pose
            if before - (now := self._distance(pose)) < STILL * self._period:
                waited += self._period
                if now < RESTING and waited > self._period:
                    break
        self.reached += 1

    def _distance(self, pose: Array) -> float:
        return separation(self._state.tool_pose.matrix, pose)

    def _give_up_after(self, waited: float, pose: Array) -> None:
        if waited > PATIENCE:
            raise Failed(
                f"The tool stayed {1000 * self._distance(pose):.0f} mm off its path to waypoint {self.reached + 1}: "
                "it is blocked, or the pose is out of reach."
            )
