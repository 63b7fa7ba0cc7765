"""Grasp state: which objects are in the hand, from the scene's shapes and the fingers' measured width."""

import numpy as np

from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids

PAD_CONTACT_M = 0.0035  # from each pad to an object that they grip
BETWEEN_FINGERS_M = 0.015  # from the tool point to an object's shapes
ROUND_SHAPE_SLACK = 0.06  # of its size, by which a round shape may exceed the box round its polygonal outline
PAD_SAMPLES_X_M = (-0.005, 0.005)  # where each pad is tested for contact, in the tool frame
PAD_SAMPLES_Z_M = (-0.006, 0.0, 0.006)


def is_gripped(item: SceneObject, tool: Pose, gripper_width: float) -> bool:
    """Whether both pads touch the object."""
    x, side, z = np.meshgrid(PAD_SAMPLES_X_M, (-0.5, 0.5), PAD_SAMPLES_Z_M, indexing="ij")
    pads = tool.apply(np.stack([x, side * gripper_width, z], axis=-1))
    # This spares most nodes the half second that loading the distance kernels takes.
    margin = PAD_CONTACT_M + ROUND_SHAPE_SLACK * item.bounds.size.max()
    if not item.bounds.contains(pads, margin).any(axis=(0, 2)).all():
        return False
    gap_per_pad = Solids([item]).distance(pads).min(axis=(0, 2))
    return bool(gap_per_pad.max() < PAD_CONTACT_M)


def is_between_fingers(item: SceneObject, tool: Pose) -> bool:
    """Gripped or not. A pen that leans in its holder has a box far larger than itself, so its shapes count."""
    return bool(Solids([item]).distance(tool.position) < BETWEEN_FINGERS_M)


def in_hand(scene: Scene | None, state: RobotState | None) -> list[SceneObject]:
    """The loose objects that the hand grips, is about to grip, or has not yet withdrawn from. Gripped ones first."""
    if scene is None or state is None:
        return []
    tool = state.tool_pose
    gripped = [item for item in scene.objects if item.movable and is_gripped(item, tool, state.gripper_width)]
    return gripped + [item for item in scene.at_tool(tool) if item not in gripped and is_between_fingers(item, tool)]
