"""Joint trajectories: from timed points to one action for each control period, and the limits that those must keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BPoly

from piper_driver.safety_envelope import ENVELOPE_VIOLATIONS, SafetyEnvelope, least_allowed
from vla_core.control import guard
from vla_core.geometry import Array
from vla_core.spec import RobotSpec
from vla_core.status import Refused

ARM_JOINT_COUNT = 6
WIDTH_PER_FINGER_POSITION = (2.0, -2.0)  # for each finger joint
START_TOLERANCE_RAD = 0.03  # between the arm and a point that is due at once
LEAD_IN_ACCELERATION_RAD_S2 = 1.0  # on the way to such a point
LIMIT_ROUNDING = 1e-3  # rad or m past a limit that count as on it: sources round the limits differently
REST_TOLERANCE = 1e-3  # rad/s or m/s
ACCELERATION_WINDOW_S = 0.1  # over which the acceleration is averaged, since a spline overshoots where it switches
ACCELERATION_SLACK = 1.1


@dataclass(frozen=True, eq=False)
class JointTrajectory:
    """Timed points of some of the joints. Make one with `of`."""

    joint_names: tuple[str, ...]
    times_s: Array  # from the start
    points: Array  # (point, derivative, joint): positions, and where given velocities, and then accelerations

    @classmethod
    def of(
        cls, joint_names: Sequence[str], times_s: Sequence[float], points: Sequence[Sequence[Sequence[float]]]
    ) -> "JointTrajectory":
        """Each point is its positions, velocities and accelerations. The last two may be empty. Raises `Refused`."""
        if not 0 < len(points) <= guard.MAX_ACTIONS:
            raise Refused(f"A trajectory has 1 to {guard.MAX_ACTIONS} points, not {len(points)}.")
        count = len(joint_names)
        sizes = [[len(values) for values in point] for point in points]
        if sizes[0] not in ([count, 0, 0], [count, count, 0], [count] * 3) or any(each != sizes[0] for each in sizes):
            raise Refused(
                f"Each point needs {count} positions, one for each joint. Either all points have as many velocities, "
                "or none; and likewise for accelerations, which need velocities."
            )
        values = np.array([[each for each in point if len(each)] for point in points], float)
        if not np.isfinite(values).all():
            raise Refused("The trajectory holds a value that is not finite.")
        if times_s[0] < 0 or (np.diff(times_s) <= 0).any():
            raise Refused("`time_from_start` must rise from point to point, and not be negative.")
        if (np.abs(values[-1, 1:2]) > REST_TOLERANCE).any():
            raise Refused("The trajectory must end at rest: its last point has a velocity.")
        return cls(tuple(joint_names), np.array(times_s, float), values)


def has_joints(spec: RobotSpec, names: Sequence[str]) -> bool:
    """Whether they are some of the robot's, each once."""
    return 0 < len(names) == len(set(names) & set(spec.joint_names))


def joint_positions(actions: Array) -> Array:
    """In the order of the spec's `joint_names`, for an action or for rows of them."""
    return np.concatenate([actions[..., :-1], actions[..., -1:] / WIDTH_PER_FINGER_POSITION], axis=-1)


def checked_actions(
    trajectory: JointTrajectory, spec: RobotSpec, envelope: SafetyEnvelope, start: Array, delay_s: float = 0.0
) -> Array:
    """The actions that follow the action `start`, the first `delay_s` of them at rest. Raises `Refused`.

    Between points, positions alone give lines, velocities cubic splines, and accelerations quintic ones. A joint that
    the trajectory does not name stays where it is.
    """
    period = spec.action_space.period
    knots = _knots(trajectory, spec, start)
    times_s = np.append(0.0, trajectory.times_s + _lead_in_s(trajectory, spec, knots))
    steps = math.ceil((delay_s + times_s[-1]) / period)
    if steps > guard.MAX_ACTIONS:
        raise Refused(
            f"The trajectory ends in {steps * period:.0f} s; the limit is {guard.MAX_ACTIONS * period:.0f} s."
        )
    _check_positions(spec, knots[:, 0], times_s)
    sample_times_s = np.clip(period * np.arange(steps + 1) - delay_s, 0, times_s[-1])
    with np.errstate(all="ignore"):  # an overflow gives values that are refused below
        path: Array = BPoly.from_derivatives(times_s, knots)(sample_times_s)
    _check_positions(spec, path, sample_times_s)
    path = np.clip(path, spec.action_space.low, spec.action_space.high)
    _check_speeds(spec, path, sample_times_s)
    if trajectory.points.shape[1] > 1:  # lines have corners, which the driver rounds within its limits
        _check_accelerations(spec, path, sample_times_s)
    _check_envelope(envelope, path, sample_times_s)
    guard.check_actions(spec, path[1:], start)  # now, because a chunk that the robot node refuses latches a hold
    return path[1:]


def _knots(trajectory: JointTrajectory, spec: RobotSpec, start: Array) -> Array:
    """The start at rest, and then each point, as (knot, derivative, value of an action)."""
    count, derivatives, _ = trajectory.points.shape
    knots = np.zeros((1 + count, derivatives, len(start)))
    knots[:, 0] = start
    widths = []
    for name, values in zip(trajectory.joint_names, np.moveaxis(trajectory.points, -1, 0), strict=True):
        if name in spec.finger_joints:
            widths.append(values * WIDTH_PER_FINGER_POSITION[spec.finger_joints.index(name)])
        else:
            knots[1:, :, spec.joint_names.index(name)] = values
    if widths:
        if np.abs(widths[0] - widths[-1])[:, 0].max() > LIMIT_ROUNDING:
            raise Refused(f"The fingers move together: {' must be minus '.join(reversed(spec.finger_joints))}.")
        knots[1:, :, -1] = widths[0]
    return knots


def _lead_in_s(trajectory: JointTrajectory, spec: RobotSpec, knots: Array) -> float:
    """The time to reach a first point that is due at once. Planners start from the measured pose, not the setpoint."""
    if trajectory.times_s[0] > 0:
        return 0.0
    gaps = np.abs(knots[1, 0] - knots[0, 0])[:ARM_JOINT_COUNT]
    if gaps.max() > START_TOLERANCE_RAD:
        raise Refused(
            f"The first point is due at once, but {spec.joint_names[gaps.argmax()]} is {gaps.max():.3g} rad from it. "
            "Plan from where the arm is, or give the point a `time_from_start`."
        )
    cubic_time_s = math.sqrt(6 * gaps.max() / LEAD_IN_ACCELERATION_RAD_S2)
    return max(cubic_time_s, spec.action_space.period)


def _check_positions(spec: RobotSpec, path: Array, times_s: Array) -> None:
    space = spec.action_space
    inside = (path >= np.subtract(space.low, LIMIT_ROUNDING)) & (path <= np.add(space.high, LIMIT_ROUNDING))
    if not inside.all():
        row, column = np.argwhere(~inside)[0]
        part = spec.joint_names[column] if column < ARM_JOINT_COUNT else "the gripper's width"
        raise Refused(
            f"At {times_s[row]:.2f} s, {part} is {path[row, column]:.4g}, "
            f"outside its limits of {space.low[column]:.4g} to {space.high[column]:.4g}."
        )


def _check_speeds(spec: RobotSpec, path: Array, times_s: Array) -> None:
    joints = path[:, :ARM_JOINT_COUNT]
    tool_steps = np.linalg.norm(np.diff(spec.chain.forward(joints)[:, :3, 3], axis=0), axis=1, keepdims=True)
    rate_hz = spec.action_space.rate_hz
    joint_speeds = np.abs(np.diff(joints, axis=0)) * rate_hz
    _refuse_excess(joint_speeds, spec.chain.max_velocity, spec.joint_names, "rad/s", times_s)
    _refuse_excess(tool_steps * rate_hz, np.array([spec.tool_speed]), ["the tool"], "m/s", times_s)


def _check_accelerations(spec: RobotSpec, path: Array, times_s: Array) -> None:
    if spec.joint_acceleration is None:
        return
    period = spec.action_space.period
    window = round(ACCELERATION_WINDOW_S / period)
    velocities = np.pad(np.diff(path[:, :ARM_JOINT_COUNT], axis=0) / period, ((window, 1), (0, 0)))
    accelerations = np.abs(velocities[window:] - velocities[:-window]) / (window * period)
    limits = np.full(ARM_JOINT_COUNT, spec.joint_acceleration)
    _refuse_excess(accelerations, limits, spec.joint_names, "rad/s^2", times_s, ACCELERATION_SLACK)


def _refuse_excess(
    values: Array, limits: Array, names: Sequence[str], unit: str, times_s: Array, slack: float = 1.0
) -> None:
    """`values` has a row for each time, and a column for each name."""
    row, column = map(int, np.unravel_index((values / limits).argmax(), values.shape))
    if values[row, column] > slack * limits[column]:
        raise Refused(
            f"At {times_s[row]:.2f} s, {names[column]} would reach {values[row, column]:.3g} {unit}; "
            f"the limit is {limits[column]:.3g}. Give the trajectory more time."
        )


def _check_envelope(envelope: SafetyEnvelope, path: Array, times_s: Array) -> None:
    """As in the driver, an arm that starts outside the envelope may come back, and not go further out."""
    least = least_allowed(envelope.margins(path[0]))
    for row in 1 + np.flatnonzero(np.diff(path, axis=0).any(axis=1)):
        margins = envelope.margins(path[row])
        if (margins < least).any():
            raise Refused(f"At {times_s[row]:.2f} s, the trajectory {ENVELOPE_VIOLATIONS[(margins < least).argmax()]}.")
        least = np.maximum(least, least_allowed(margins))
