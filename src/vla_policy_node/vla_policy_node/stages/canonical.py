"""Stage 1: the canonical observation, which is in the same terms for every robot."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec


@dataclass(frozen=True, eq=False)
class CanonicalObservation:
    """A robot's observation in metres and radians, with images that are RGB, upright and unmirrored."""

    images: Mapping[str, np.ndarray]
    joints: Array  # the arm's
    fingers: Array
    gripper_width: float
    opening: float  # 0 closed, 1 open
    tool: Pose  # in the world
    base: Pose
    instruction: str


def to_canonical(
    spec: RobotSpec, state: RobotState, images: Mapping[str, np.ndarray], instruction: str
) -> CanonicalObservation:
    joints, fingers = np.split(state.joint_positions, [len(spec.chain.joints)])
    opening = min(max(state.gripper_width / spec.gripper.max_width, 0.0), 1.0)
    return CanonicalObservation(
        images, joints, fingers, state.gripper_width, opening, state.tool_pose, spec.chain.base, instruction
    )
