"""The robot's own shape, so that it is not taken for an object."""

from functools import lru_cache

import numpy as np

from vla_core.geometry import Bounds, Pose, vector3
from vla_core.kinematics.chain import Chain
from vla_core.robot import RobotState
from vla_core.scene import SceneObject, Shape, between
from vla_core.spec import RobotSpec


def body(spec: RobotSpec, state: RobotState) -> list[SceneObject]:
    chain, gripper, opened = spec.chain, spec.gripper, state.gripper_width / 2
    frames = [chain.base, *map(Pose.from_matrix, chain.link_frames(state.joint_positions[: len(chain.joints)])[:-1])]
    fingers = [_box(part, opened, side) for part in (gripper.finger, *gripper.knuckles) for side in (-1, 1)]
    parts = [(state.tool_pose, (*fingers, *(_box(part, 0.0, 1) for part in gripper.body)))]
    in_hand = -0.8 * min(part.low[2] for part in gripper.body)  # m from the tool; the hand's boxes fit closer
    for frame, end, link in zip(frames, frames[1:], _links(chain, spec.girth), strict=False):
        if np.linalg.norm(end.position - state.tool_pose.position) > in_hand:
            parts.append((frame, (link,)))
    return [SceneObject("", "", False, pose, shapes) for pose, shapes in parts]


@lru_cache(maxsize=4)
def _links(chain: Chain, girth: float) -> list[Shape]:
    """From each frame to the next joint."""
    return [between((0, 0, 0), np.add(joint.origin.xyz, (0, 0, 1e-6)), girth) for joint in chain.joints]


def _box(part: Bounds, outward: float, side: int) -> Shape:
    x, y, z = part.centre
    return Shape("box", Pose(vector3((x, side * (y + outward), z))), vector3(part.size / 2))
