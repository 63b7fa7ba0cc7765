"""The loops behind `vla_core.kinematics.chain`."""

import numpy as np
from numba import njit

from vla_core.geometry import Array

DAMPING = 0.01  # m
MAX_STEP = 0.4  # rad per iteration
PULL = 0.4  # of the way to the rest posture, per iteration


@njit(cache=True, nogil=True)
def _frames(origins: Array, q: Array, out: Array) -> None:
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
            out[j, row, 0], out[j, row, 1] = cos * x + sin * y, cos * y - sin * x


@njit(cache=True, nogil=True)
def all_frames(origins: Array, q: Array) -> Array:
    out = np.empty((len(q), len(origins), 4, 4))
    for n in range(len(q)):
        _frames(origins, q[n], out[n])
    return out


@njit(cache=True, nogil=True)
def _error(pose: Array, target: Array, out: Array) -> None:
    cos, sin = -0.5, 0.0
    for a in range(3):
        b, c = (a + 1) % 3, (a + 2) % 3
        out[a], out[3 + a] = target[a, 3] - pose[a, 3], 0.0
        for k in range(3):
            cos += target[a, k] * pose[a, k] / 2
            out[3 + a] += (pose[b, k] * target[c, k] - pose[c, k] * target[b, k]) / 2
        sin += out[3 + a] ** 2
    angle, length = np.arctan2(np.sqrt(sin), cos), np.sqrt(sin)
    if length < 1e-6 and cos < 0:  # half a turn, about the sum of any axis and where that axis goes
        length = 0.0
        for k in range(3):
            x, y, z = pose[0, k] + target[0, k], pose[1, k] + target[1, k], pose[2, k] + target[2, k]
            if np.sqrt(x * x + y * y + z * z) > length:
                out[3], out[4], out[5], length = x, y, z, np.sqrt(x * x + y * y + z * z)
    for a in range(3, 6):
        out[a] *= angle / length if length > 0 else 0.0


@njit(cache=True, nogil=True)
def errors(pairs: Array) -> Array:
    out = np.empty((pairs.shape[1], 6))
    for n in range(len(out)):
        _error(pairs[0, n], pairs[1, n], out[n])
    return out


@njit(cache=True, nogil=True)
def _damped_step(columns: Array, ease: Array, drift: Array, error: Array, system: Array, step: Array) -> None:
    """The step nearest `drift` that makes up the error. A joint's `ease` is its share of the work; 0 pins it."""
    for a in range(6):
        system[a, 6] = error[a]
        for b in range(6):
            system[a, b] = DAMPING**2 * (a == b)
        for j in range(len(step)):
            system[a, 6] -= columns[j, a] * drift[j]
            for b in range(6):
                system[a, b] += ease[j] * columns[j, a] * columns[j, b]
    for a in range(6):  # positive definite, so it needs no pivots
        for b in range(6):
            if b != a:
                factor = system[b, a] / system[a, a]
                for k in range(a, 7):
                    system[b, k] -= factor * system[a, k]
    for j in range(len(step)):
        step[j] = drift[j]
        for a in range(6):
            step[j] += ease[j] * columns[j, a] * system[a, 6] / system[a, a]


@njit(cache=True, nogil=True)
def solve(
    origins: Array, lower: Array, upper: Array, rest: Array, targets: Array, qs: Array, iterations: int, weight: float
) -> None:
    size = len(lower)
    frames, columns, system = np.empty((size + 1, 4, 4)), np.empty((size, 6)), np.empty((6, 7))
    error, step, ease, drift = np.empty(6), np.empty(size), np.empty(size), np.empty(size)
    # An arm that picks its own posture does not steer clear of a limit, so neither may the solution that predicts it.
    slack = 0.2 if len(rest) else 0.0
    for n in range(len(qs)):
        q = qs[n]
        for j in range(size):
            q[j] = min(max(q[j], lower[j]), upper[j])
        for iteration in range(iterations):
            _frames(origins, q, frames)
            _error(frames[size], targets[n], error)
            worst, drifting = 0.0, len(rest) > 0 and 2 * iteration < iterations
            for a in range(6):
                error[a] *= 1.0 if a < 3 else weight
                worst = max(worst, abs(error[a]))
            if worst < 1e-5 and not drifting:
                break
            for j in range(size):
                # A torque controller spares the joints near the base, which carry the most.
                ease[j] = 2 * (j + 1) / size if len(rest) else 1.0
                drift[j] = PULL * (rest[j] - q[j]) if drifting else 0.0
                for a in range(3):
                    b, c = (a + 1) % 3, (a + 2) % 3
                    to_b, to_c = frames[size, b, 3] - frames[j, b, 3], frames[size, c, 3] - frames[j, c, 3]
                    columns[j, a] = frames[j, b, 2] * to_c - frames[j, c, 2] * to_b
                    columns[j, 3 + a] = weight * frames[j, a, 2]
            for _ in range(2):
                _damped_step(columns, ease, drift, error, system, step)
                pinned, longest = False, MAX_STEP
                for j in range(size):
                    longest = max(longest, abs(step[j]))
                    if (q[j] <= lower[j] - slack and step[j] < 0) or (q[j] >= upper[j] + slack and step[j] > 0):
                        pinned, ease[j], drift[j] = True, 0.0, 0.0
                if not pinned:
                    break
            for j in range(size):
                q[j] = min(max(q[j] + step[j] * MAX_STEP / longest, lower[j] - slack), upper[j] + slack)
        for j in range(size):
            q[j] = min(max(q[j], lower[j]), upper[j])
