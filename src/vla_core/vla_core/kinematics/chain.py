"""Kinematic chain: forward and inverse kinematics of a serial arm, for any number of poses at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vla_core.geometry import Array, Pose

ROTATION_WEIGHT_M_PER_RAD = 0.05  # low, so that position wins where a pose is out of reach


@dataclass(frozen=True)
class Joint:
    """A revolute joint about the z axis of `origin`, which is given in the previous link's frame."""

    name: str
    origin: Pose
    lower: float  # rad
    upper: float
    max_velocity: float  # rad/s


@dataclass(frozen=True)
class Chain:
    """A serial chain of revolute joints, from a base in the world to a tool frame."""

    base: Pose
    joints: tuple[Joint, ...]
    tool: Pose  # in the last link's frame
    rest: tuple[float, ...] = ()  # the null-space posture that the controller of a redundant arm drifts to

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
        """The fixed transforms to each joint and then to the tool. The first starts in the world frame."""
        first, *others = (joint.origin.matrix for joint in self.joints)
        return np.array([self.base.matrix @ first, *others, self.tool.matrix])

    def link_frames(self, q: Array) -> Array:
        """World frames (..., joints + 1, 4, 4) for joint angles (..., joints). The last is the tool's."""
        from vla_core.kinematics.kernels import forward_kinematics

        flat = np.array(q, float, order="C").reshape(-1, len(self.joints))
        return np.asarray(forward_kinematics(self._origins, flat)).reshape(*q.shape[:-1], len(self._origins), 4, 4)

    def forward(self, q: Array) -> Array:
        """Tool poses (..., 4, 4)."""
        return self.link_frames(q)[..., -1, :, :]

    def inverse(
        self, targets: Array, seeds: Array, iterations: int = 30, turn_weight: float = ROTATION_WEIGHT_M_PER_RAD
    ) -> Array:
        """Joint angles near `seeds`, within limits, that bring the tool closest to `targets` (..., 4, 4).

        `turn_weight` is in m per rad. At 0 only the position counts, and the rest posture is ignored.
        """
        from vla_core.kinematics.kernels import inverse_kinematics

        batch = np.broadcast_shapes(targets.shape[:-2], seeds.shape[:-1])
        goals = np.empty((*batch, 4, 4))
        goals[:] = targets
        q = np.empty((*batch, len(self.joints)))
        q[:] = seeds
        flat_goals = goals.reshape(-1, 4, 4)
        flat_q = q.reshape(-1, len(self.joints))  # a view, which is solved in place
        rest = np.array(self.rest if turn_weight else (), float)
        inverse_kinematics(self._origins, self.lower, self.upper, rest, flat_goals, flat_q, iterations, turn_weight)
        return q


def pose_error(poses: Array, targets: Array) -> tuple[Array, Array]:
    """The offset and rotation vector that take poses (..., 4, 4) to targets."""
    from vla_core.kinematics.kernels import pose_errors

    pairs = np.array(np.broadcast_arrays(poses, targets), float, order="C")
    errors = pose_errors(pairs.reshape(2, -1, 4, 4)).reshape(*pairs.shape[1:-2], 6)
    return errors[..., :3], errors[..., 3:]
