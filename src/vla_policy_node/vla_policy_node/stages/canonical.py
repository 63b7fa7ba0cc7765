"""Stage 1: the canonical observation, which is in the same terms for every robot."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec


@dataclass(frozen=True, eq=False)
class DepthView:
    """What a camera with depth measures beside colour."""

    depth: np.ndarray  # m along the optical axis; 0 where there is no reading
    pose: Pose  # of the optical frame, in the world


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
    controller_axes: Pose = field(default_factory=Pose)  # in the tool frame
    depth_views: Mapping[str, DepthView] = field(default_factory=dict)
    intrinsics: Mapping[str, Array] = field(default_factory=dict)  # of those


def to_canonical(
    spec: RobotSpec,
    state: RobotState,
    images: Mapping[str, np.ndarray],
    instruction: str,
    depth_views: Mapping[str, DepthView] | None = None,
) -> CanonicalObservation:
    joints, fingers = np.split(state.joint_positions, [len(spec.chain.joints)])
    opening = min(max(state.gripper_width / spec.gripper.max_width, 0.0), 1.0)
    depth_views = depth_views or {}
    intrinsics = {camera.name: camera.intrinsics for camera in spec.cameras if camera.name in depth_views}
    controller_axes = Pose(xyzw=spec.action_space.controller_axes)
    return CanonicalObservation(
        images,
        joints,
        fingers,
        state.gripper_width,
        opening,
        state.tool_pose,
        spec.chain.base,
        instruction,
        controller_axes,
        depth_views,
        intrinsics,
    )
