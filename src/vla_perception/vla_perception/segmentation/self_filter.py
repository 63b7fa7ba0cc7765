"""Self-filter: the robot's own shapes, so that its points are not taken for an object."""

from functools import lru_cache

import numpy as np

from vla_core.geometry import Bounds, Pose, vector3
from vla_core.kinematics.chain import Chain
from vla_core.robot import RobotState
from vla_core.scene import SceneObject, Shape, shape_between
from vla_core.spec import RobotSpec

# A wrist link that ends within this share of the hand's length from the tool is left out: the hand's boxes fit closer.
HAND_LENGTH_SHARE = 0.8
WRIST_LINKS = 2  # the last ones; a folded arm brings the tool as near to others


def robot_body(spec: RobotSpec, state: RobotState) -> list[SceneObject]:
    """Boxes for the hand, and a capsule for each link."""
    chain = spec.chain
    gripper = spec.gripper
    finger_parts = (gripper.finger, *gripper.knuckles)
    fingers = [_box(part, state.gripper_width / 2, side) for part in finger_parts for side in (-1, 1)]
    palm = [_box(part) for part in gripper.body]
    parts = [(state.tool_pose, (*fingers, *palm))]

    joint_matrices = chain.link_frames(state.joint_positions[: len(chain.joints)])[:-1]
    frames = [chain.base, *map(Pose.from_matrix, joint_matrices)]
    hand_length = -min(part.low[2] for part in gripper.body)
    links = zip(frames, frames[1:], _link_capsules(chain, spec.girth), strict=False)
    for index, (start, end, capsule) in enumerate(links):
        is_in_wrist = index >= len(chain.joints) - WRIST_LINKS
        is_in_hand = np.linalg.norm(end.position - state.tool_pose.position) < HAND_LENGTH_SHARE * hand_length
        if not (is_in_wrist and is_in_hand):
            parts.append((start, (capsule,)))
    return [SceneObject("", "", False, pose, shapes) for pose, shapes in parts]


@lru_cache(maxsize=4)
def _link_capsules(chain: Chain, radius: float) -> list[Shape]:
    """From each frame to the next joint. The micrometre gives a link of no length a direction."""
    return [shape_between((0, 0, 0), np.add(joint.origin.xyz, (0, 0, 1e-6)), radius) for joint in chain.joints]


def _box(part: Bounds, outward: float = 0.0, side: int = 1) -> Shape:
    x, y, z = part.centre
    return Shape("box", Pose(vector3((x, side * (y + outward), z))), vector3(part.size / 2))
