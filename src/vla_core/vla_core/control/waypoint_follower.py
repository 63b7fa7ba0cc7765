"""Closed-loop waypoint following: a setpoint slides along the path, and waits whenever the tool lags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.control.servoing import GRIPPER_CLOSED_M, aperture_after, gripper_value, servo_action
from vla_core.geometry import Array, Pose
from vla_core.kinematics.chain import pose_error
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
from vla_core.status import Failed

# The distances below count a turn as the arc that it sweeps at this radius.
TURN_RADIUS_M = 0.12
PATH_ACCELERATION_M_S2 = 1.2
MAX_TRACKING_ERROR_M = 0.04
GOAL_TOLERANCE_M = 0.003
CONTACT_TOLERANCE_M = 0.012  # a tool that has stopped this close is touching something, and has arrived
STANDSTILL_M_S = 0.005
PROGRESS_TIMEOUT_S = 0.6
FIRM_GRIP_M = 0.025  # past an object's width, at which stalled fingers have a firm hold


@dataclass(frozen=True)
class Waypoint:
    """A tool pose to pass through, and the gripper's width on the way there."""

    pose: Pose
    gripper_width: float  # reached, or stalled on an object, before the tool sets off for this pose
    speed: float = 0.25  # m/s
    stop: bool = False  # settle here; the last waypoint always does
    dwell: float = 0.0  # s to stay after settling
    grip_on_the_way: bool = False  # set off without waiting for the fingers


def separation(pose: Array, other: Array) -> float:
    """The distance between two poses (4, 4), in metres."""
    offset, turn = pose_error(pose, other)
    return float(max(np.linalg.norm(offset), TURN_RADIUS_M * np.linalg.norm(turn)))


class WaypointFollower:
    """Gives one action a step. The path is cut into legs, each of which begins and ends at rest."""

    def __init__(
        self, spec: RobotSpec, waypoints: Sequence[Waypoint], state: RobotState, previous: Array, aperture: float
    ) -> None:
        self.reached = 0  # waypoints
        self._spec = spec
        self._waypoints = waypoints
        self._period_s = spec.action_space.period
        self._state = state
        self._action = previous
        self._wanted_width = aperture
        self._aperture = aperture
        self._setpoints = self._all_setpoints()

    def next_action(self, state: RobotState) -> Array | None:
        """None once the last waypoint is reached. Raises `Failed` if the tool cannot get there."""
        self._state = state
        setpoint = next(self._setpoints, None)
        if setpoint is None:
            return None
        gripper = gripper_value(self._spec, self._wanted_width, self._aperture)
        self._action = servo_action(self._spec, state, self._action, setpoint, gripper)
        self._aperture = aperture_after(self._spec, self._aperture, gripper)
        return self._action

    def _all_setpoints(self) -> Iterator[Array]:
        start = self._state.tool_pose.matrix
        leg: list[Waypoint] = []
        for waypoint, following in zip(self._waypoints, [*self._waypoints[1:], None], strict=True):
            leg.append(waypoint)
            same_width = following is not None and following.gripper_width == waypoint.gripper_width
            if same_width and not (waypoint.stop or waypoint.dwell):
                continue
            yield from self._move_fingers(start, leg[0])
            yield from self._travel(start, leg)
            start = waypoint.pose.matrix
            yield from self._settle(start)
            yield from [start] * round(waypoint.dwell / self._period_s)
            leg = []

    def _move_fingers(self, pose: Array, waypoint: Waypoint) -> Iterator[Array]:
        wanted = self._wanted_width = waypoint.gripper_width
        if waypoint.grip_on_the_way or abs(wanted - self._aperture) < GRIPPER_CLOSED_M:
            return
        first = before = self._state.gripper_width
        for _ in range(round(self._spec.gripper.travel_time / self._period_s)):
            yield pose
            now = self._state.gripper_width
            if wanted > first:
                done = now > wanted - GOAL_TOLERANCE_M
            else:
                stalled = now < first - GOAL_TOLERANCE_M and before - now < 2 * STANDSTILL_M_S * self._period_s
                done = stalled and self._aperture <= max(wanted, now - FIRM_GRIP_M)
            if done:
                return
            before = now
        if wanted - before > CONTACT_TOLERANCE_M and before - first < GOAL_TOLERANCE_M:
            raise Failed(
                f"The gripper stayed at {1000 * before:.0f} mm when it was to open to {1000 * wanted:.0f} mm: "
                "it is blocked, or ignores commands."
            )

    def _travel(self, start: Array, leg: list[Waypoint]) -> Iterator[Array]:
        """Along straight segments, with a trapezoidal speed profile."""
        poses = np.array([start, *(waypoint.pose.matrix for waypoint in leg)])
        offsets, turns = pose_error(poses[:-1], poses[1:])
        lengths = np.maximum(np.linalg.norm(offsets, axis=1), TURN_RADIUS_M * np.linalg.norm(turns, axis=1))
        ends = np.cumsum(lengths)
        limits = np.array([min(waypoint.speed, self._spec.tool_speed) for waypoint in leg])
        reached_before = self.reached
        setpoint = start
        segment = 0
        covered = speed = waited_s = 0.0
        least_lag = np.inf
        while covered < ends[-1]:
            lag = self._distance_to(setpoint)
            if lag > MAX_TRACKING_ERROR_M:
                speed /= 2
                if lag > least_lag - STANDSTILL_M_S * self._period_s:
                    waited_s += self._period_s
                least_lag = min(least_lag, lag)
                self._require_progress(waited_s, setpoint)
            else:
                later_limits = np.append(limits[segment + 1 :], 0.0)
                braking = later_limits**2 + 2 * PATH_ACCELERATION_M_S2 * (ends[segment:] - covered)
                faster = speed + PATH_ACCELERATION_M_S2 * self._period_s
                speed = min(faster, limits[segment], float(np.sqrt(braking.min())))
                covered = min(ends[-1], covered + speed * self._period_s)
                waited_s = 0.0
                least_lag = np.inf
                segment = int(np.searchsorted(ends, covered))
                share = 1 - (ends[segment] - covered) / lengths[segment]
                setpoint = poses[segment].copy()
                setpoint[:3, 3] += share * offsets[segment]
                setpoint[:3, :3] = Rotation.from_rotvec(share * turns[segment]).as_matrix() @ setpoint[:3, :3]
                self.reached = reached_before + segment
            yield setpoint
        self.reached = reached_before + len(leg) - 1

    def _settle(self, pose: Array) -> Iterator[Array]:
        waited_s = 0.0
        while (before := self._distance_to(pose)) > GOAL_TOLERANCE_M:
            self._require_progress(waited_s, pose)
            yield pose
            now = self._distance_to(pose)
            if before - now < STANDSTILL_M_S * self._period_s:
                waited_s += self._period_s
                if now < CONTACT_TOLERANCE_M and waited_s > self._period_s:
                    break
        self.reached += 1

    def _distance_to(self, pose: Array) -> float:
        return separation(self._state.tool_pose.matrix, pose)

    def _require_progress(self, waited_s: float, pose: Array) -> None:
        if waited_s > PROGRESS_TIMEOUT_S:
            raise Failed(
                f"The tool stayed {1000 * self._distance_to(pose):.0f} mm off its path to waypoint {self.reached + 1}: "
                "it is blocked, or the pose is out of reach."
            )
