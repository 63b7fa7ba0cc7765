"""Forward and inverse kinematics of a serial arm, for any number of poses at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vla_core.geometry import Array, Pose, rotation_between

ROTATION_WEIGHT = 0.05  # m per rad: where a pose is out of reach, position wins
DAMPING = 0.01  # m
MAX_STEP = 0.4  # rad per iteration


@dataclass(frozen=True)
class Joint:
    """Turns about the z axis of `origin`, which is given in the previous link's frame."""

    name: str
    origin: Pose
    lower: float
    upper: float
    max_velocity: float


@dataclass(frozen=True)
class Chain:
    base: Pose
    joints: tuple[Joint, ...]
    tool: Pose  # in the last link's frame

    @cached_property
    def lower(self) -> Array:
        return np.array([joint.lower for joint in self.joints])

    @cached_property
    def upper(self) -> Array:
        return np.array([joint.upper for joint in self.joints])

    @cached_property
    def max_velocity(self) -> Array:
        return np.array([joint.max_velocity for joint in self.joints])

    @cached_property
    def _origins(self) -> Array:
        return np.array([joint.origin.matrix for joint in self.joints])

    def link_frames(self, q: Array) -> Array:
        """World frames (..., joints, 4, 4) for joint angles (..., joints)."""
        cos, sin = np.cos(q)[..., None], np.sin(q)[..., None]
        x, y = self._origins[..., 0], self._origins[..., 1]
        frames = np.broadcast_to(self._origins, (*q.shape, 4, 4)).copy()
        frames[..., 0], frames[..., 1] = cos * x + sin * y, cos * y - sin * x
        parent = self.base.matrix
        for index in range(len(self.joints)):
            parent = frames[..., index, :, :] = parent @ frames[..., index, :, :]
        return frames

    def forward(self, q: Array) -> Array:
        """Tool poses (..., 4, 4)."""
        return self.link_frames(q)[..., -1, :, :] @ self.tool.matrix

    def inverse(
        self, targets: Array, seeds: Array, iterations: int = 25, turn_weight: float = ROTATION_WEIGHT
    ) -> Array:
        """Joint angles near `seeds`, within limits, that bring the tool closest to `targets` (..., 4, 4)."""
        q = np.clip(seeds, self.lower, self.upper)
        for _ in range(iterations):
            frames = self.link_frames(q)
            tool = frames[..., -1, :, :] @ self.tool.matrix
            axes = frames[..., :3, 2]
            arms = tool[..., None, :3, 3] - frames[..., :3, 3]
            columns = np.concatenate([np.cross(axes, arms), turn_weight * axes], axis=-1)
            offset, turn = pose_error(tool, targets)
            error = np.concatenate([offset, turn_weight * turn], axis=-1)
            if np.abs(error).max() < 1e-5:
                break
            step = _damped_step(columns, error)
            pinned = ((q <= self.lower) & (step < 0)) | ((q >= self.upper) & (step > 0))
            if pinned.any():
                step = _damped_step(columns * ~pinned[..., None], error)
            step /= np.maximum(1.0, np.abs(step).max(axis=-1, keepdims=True) / MAX_STEP)
            q = np.clip(q + step, self.lower, self.upper)
        return q


def pose_error(poses: Array, targets: Array) -> tuple[Array, Array]:
    """The offset and rotation vector that take poses (..., 4, 4) to targets."""
    return targets[..., :3, 3] - poses[..., :3, 3], rotation_between(poses[..., :3, :3], targets[..., :3, :3])


def _damped_step(columns: Array, error: Array) -> Array:
    normal = np.swapaxes(columns, -1, -2) @ columns + DAMPING**2 * np.eye(6)
    return np.asarray((columns @ np.linalg.solve(normal, error[..., None]))[..., 0])
