"""Compiled kernels of `vla_core.kinematics.chain`: forward kinematics, pose errors, and damped least-squares IK.

A pose error has six values: an offset in metres, and then a rotation vector.
"""

import numpy as np
from numba import njit

from vla_core.geometry import Array

IK_DAMPING_M = 0.01
IK_MAX_STEP_RAD = 0.4  # of any joint, per iteration
IK_TOLERANCE_M = 1e-5  # of each component of the weighted error
REST_POSTURE_GAIN = 0.4  # the share of the way to the rest posture, per iteration
# An arm that picks its own posture does not steer clear of a limit, so neither may the solution that predicts it.
REDUNDANT_LIMIT_SLACK_RAD = 0.2
HALF_TURN_SINE = 1e-6  # under which the sine gives no axis


@njit(cache=True, nogil=True)
def _link_frames(origins: Array, q: Array, out: Array) -> None:
    """Each frame is the one before it, times its origin, times the joint's rotation about z."""
    for j in range(len(origins)):
        cos, sin = (np.cos(q[j]), np.sin(q[j])) if j < len(q) else (1.0, 0.0)
        for row in range(4):
            for column in range(4):
                value = origins[0, row, column]
                if j:
                    value = 0.0
                    for k in range(4):
                        value += out[j - 1, row, k] * origins[j, k, column]
                out[j, row, column] = value
            x, y = out[j, row, 0], out[j, row, 1]
            out[j, row, 0] = cos * x + sin * y
            out[j, row, 1] = cos * y - sin * x


@njit(cache=True, nogil=True)
def forward_kinematics(origins: Array, q: Array) -> Array:
    out = np.empty((len(q), len(origins), 4, 4))
    for n in range(len(q)):
        _link_frames(origins, q[n], out[n])
    return out


@njit(cache=True, nogil=True)
def _pose_error(pose: Array, target: Array, out: Array) -> None:
    """The relative rotation's trace gives the angle's cosine, and its skew part gives the axis times the sine."""
    cos = -0.5
    sin_squared = 0.0
    for a in range(3):
        b, c = (a + 1) % 3, (a + 2) % 3
        out[a] = target[a, 3] - pose[a, 3]
        out[3 + a] = 0.0
        for k in range(3):
            cos += target[a, k] * pose[a, k] / 2
            out[3 + a] += (pose[b, k] * target[c, k] - pose[c, k] * target[b, k]) / 2
        sin_squared += out[3 + a] ** 2
    axis_length = np.sqrt(sin_squared)
    angle = np.arctan2(axis_length, cos)
    if axis_length < HALF_TURN_SINE and cos < 0:  # half a turn, about the sum of any axis and where that axis goes
        axis_length = 0.0
        for k in range(3):
            x, y, z = pose[0, k] + target[0, k], pose[1, k] + target[1, k], pose[2, k] + target[2, k]
            length = np.sqrt(x * x + y * y + z * z)
            if length > axis_length:
                out[3], out[4], out[5] = x, y, z
                axis_length = length
    for a in range(3, 6):
        out[a] *= angle / axis_length if axis_length > 0 else 0.0


@njit(cache=True, nogil=True)
def pose_errors(pairs: Array) -> Array:
    """`pairs` (2, n, 4, 4) holds the poses and then the targets."""
    out = np.empty((pairs.shape[1], 6))
    for n in range(len(out)):
        _pose_error(pairs[0, n], pairs[1, n], out[n])
    return out


@njit(cache=True, nogil=True, inline="always")
def _jacobian(frames: Array, rotation_weight: float, out: Array) -> None:
    """The transposed geometric Jacobian (joints, 6) of the last frame."""
    tool = len(out)
    for j in range(tool):
        for a in range(3):
            b, c = (a + 1) % 3, (a + 2) % 3
            lever_b = frames[tool, b, 3] - frames[j, b, 3]
            lever_c = frames[tool, c, 3] - frames[j, c, 3]
            out[j, a] = frames[j, b, 2] * lever_c - frames[j, c, 2] * lever_b
            out[j, 3 + a] = rotation_weight * frames[j, a, 2]


@njit(cache=True, nogil=True)
def _damped_step(jacobian: Array, weights: Array, drift: Array, error: Array, system: Array, step: Array) -> None:
    """The step nearest `drift` that makes up the error. A joint's weight is its share of the work; 0 pins it.

    step = drift + W J' (J W J' + damping^2 I)^-1 (error - J drift). `system` (6, 7) is room for the augmented matrix.
    """
    for a in range(6):
        system[a, 6] = error[a]
        for b in range(6):
            system[a, b] = IK_DAMPING_M**2 if a == b else 0.0
        for j in range(len(step)):
            system[a, 6] -= jacobian[j, a] * drift[j]
            for b in range(6):
                system[a, b] += weights[j] * jacobian[j, a] * jacobian[j, b]
    for a in range(6):  # Gauss-Jordan elimination; the matrix is positive definite, so it needs no pivoting
        for b in range(6):
            if b != a:
                factor = system[b, a] / system[a, a]
                for k in range(a, 7):
                    system[b, k] -= factor * system[a, k]
    for j in range(len(step)):
        step[j] = drift[j]
        for a in range(6):
            step[j] += weights[j] * jacobian[j, a] * system[a, 6] / system[a, a]


@njit(cache=True, nogil=True)
def inverse_kinematics(
    origins: Array,
    lower: Array,
    upper: Array,
    rest: Array,
    targets: Array,
    solutions: Array,
    iterations: int,
    rotation_weight: float,
) -> None:
    """Turns the seeds in `solutions` (n, joints) into solutions, in place.

    With a `rest` posture, the first half of the iterations also drift towards it in the null space.
    """
    joints = len(lower)
    redundant = len(rest) > 0
    slack = REDUNDANT_LIMIT_SLACK_RAD if redundant else 0.0
    frames = np.empty((joints + 1, 4, 4))
    jacobian = np.empty((joints, 6))
    system = np.empty((6, 7))
    error = np.empty(6)
    step = np.empty(joints)
    weights = np.empty(joints)
    drift = np.empty(joints)
    for n in range(len(solutions)):
        q = solutions[n]
        for j in range(joints):
            q[j] = min(max(q[j], lower[j]), upper[j])
        for iteration in range(iterations):
            _link_frames(origins, q, frames)
            _pose_error(frames[joints], targets[n], error)
            largest_error = 0.0
            for a in range(6):
                if a >= 3:
                    error[a] *= rotation_weight
                largest_error = max(largest_error, abs(error[a]))
            drifting = redundant and 2 * iteration < iterations
            if largest_error < IK_TOLERANCE_M and not drifting:
                break
            _jacobian(frames, rotation_weight, jacobian)
            for j in range(joints):
                # A torque controller spares the joints near the base, which carry the most.
                weights[j] = 2 * (j + 1) / joints if redundant else 1.0
                drift[j] = REST_POSTURE_GAIN * (rest[j] - q[j]) if drifting else 0.0
            for _ in range(2):  # the second time without the joints that would pass a limit
                _damped_step(jacobian, weights, drift, error, system, step)
                any_pinned = False
                largest_step = IK_MAX_STEP_RAD
                for j in range(joints):
                    largest_step = max(largest_step, abs(step[j]))
                    if (q[j] <= lower[j] - slack and step[j] < 0) or (q[j] >= upper[j] + slack and step[j] > 0):
                        any_pinned = True
                        weights[j] = 0.0
                        drift[j] = 0.0
                if not any_pinned:
                    break
            for j in range(joints):
                q[j] = min(max(q[j] + step[j] * IK_MAX_STEP_RAD / largest_step, lower[j] - slack), upper[j] + slack)
        for j in range(joints):
            q[j] = min(max(q[j], lower[j]), upper[j])
