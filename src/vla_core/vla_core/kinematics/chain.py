"""Forward and inverse kinematics of a serial arm, for any number of poses at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vla_core.geometry import Array, Pose

ROTATION_WEIGHT = 0.05  # m per rad: where a pose is out of reach, position wins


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
    rest: tuple[float, ...] = ()  # the posture that the controller of an arm with a spare joint drifts to

    @cached_property
    def lower(self) -> Array:
        return np.array([joint.lower for joint in self.joints], float)

    @cached_property
    def upper(self) -> Array:
        return np.array([joint.upper for joint in self.joints], float)

    @cached_property
    def max_velocity(self) -> Array:
        return np.array([joint.max_velocity for joint in self.joints])

    @cached_property
    def _origins(self) -> Array:
        """Of the joints and then the tool, the first in the world."""
        first, *others = (joint.origin.matrix for joint in self.joints)
        return np.array([self.base.matrix @ first, *others, self.tool.matrix])

    def link_frames(self, q: Array) -> Array:
        """World frames (..., joints + 1, 4, 4) for joint angles (..., joints). The last is the tool's."""
        from vla_core.kinematics.kernels import all_frames

        flat = np.array(q, float, order="C").reshape(-1, len(self.joints))
        return np.asarray(all_frames(self._origins, flat)).reshape(*q.shape[:-1], len(self._origins), 4, 4)

    def forward(self, q: Array) -> Array:
        """Tool poses (..., 4, 4)."""
        return self.link_frames(q)[..., -1, :, :]

    def inverse(
        self, targets: Array, seeds: Array, iterations: int = 30, turn_weight: float = ROTATION_WEIGHT
    ) -> Array:
        """Joint angles near `seeds`, within limits, that bring the tool closest to `targets` (..., 4, 4)."""
        from vla_core.kinematics.kernels import solve

        batch, size = np.broadcast_shapes(targets.shape[:-2], seeds.shape[:-1]), len(self.joints)
        goals, q = np.empty((*batch, 4, 4)), np.empty((*batch, size))
        goals[:], q[:] = targets, seeds
        limits, rest = (self.lower, self.upper), np.array(self.rest if turn_weight else (), float)
        solve(self._origins, *limits, rest, goals.reshape(-1, 4, 4), q.reshape(-1, size), iterations, turn_weight)
        return q


def pose_error(poses: Array, targets: Array) -> tuple[Array, Array]:
    """The offset and rotation vector that take poses (..., 4, 4) to targets."""
    from vla_core.kinematics.kernels import errors

    pairs = np.array(np.broadcast_arrays(poses, targets), float, order="C")
    found = errors(pairs.reshape(2, -1, 4, 4)).reshape(*pairs.shape[1:-2], 6)
    return found[..., :3], found[..., 3:]
