"""Render geometry: the arena as the solids that the studio's page draws, with Z up."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from vla_arena_core import arm, frames, messages
from vla_arena_core.arm import ArenaArm
from vla_arena_core.camera import render_image
from vla_arena_core.messages import Message
from vla_arena_core.rules import ARENA_TABLE_HEIGHT_M, CUBE_COLOURS
from vla_arena_core.world import Snapshot
from vla_core.geometry import Pose
from vla_core.scene import SceneObject, Shape

Rgb8 = tuple[int, int, int]
TABLE_SOLID_RGB = (74, 82, 98)
PAD_SOLID_RGB = (70, 130, 165)
LINK_RGB = (222, 226, 232)
JOINT_RGB = (48, 52, 60)


# These sizes are for drawing only.
PEDESTAL_RADIUS_M = 0.07
LINK_HALF_WIDTHS_M = (0.027, 0.023, 0.019)  # of the upper arm, the forearm and the hand
JOINT_SIZE_FACTOR = 1.5  # a joint's half size, over its link's half width
PALM_SHAPE = Shape("box", Pose((arm.WRIST_TO_JAWS_M - 0.01, 0, 0)), (0.012, 0.022, 0.07))
JAW_HALF_SIZE_M = (arm.JAW_LENGTH_M / 2, 0.016, arm.JAW_THICKNESS_M / 2)


def scene_message(snapshot: Snapshot, with_image: bool = True) -> Message:
    """The `shapes` of a snapshot, with the cubes' true poses, and the `images` that an agent would get of it."""
    scene = {"shapes": arena_solids(snapshot.arm, dict(zip(CUBE_COLOURS, snapshot.cubes, strict=True)))}
    if not with_image:
        return scene
    joints = snapshot.arm.joints
    image = render_image(snapshot.cubes, arm.tool_position(joints))
    return scene | {"images": messages.vision_state("", snapshot.tick, joints, image)["images"]}


def arena_solids(state: ArenaArm, cubes: Mapping[str, Sequence[float]]) -> list[Message]:
    objects: list[tuple[SceneObject, Rgb8]] = [
        (frames.TABLE_OBJECT, TABLE_SOLID_RGB),
        (frames.PAD_OBJECT, PAD_SOLID_RGB),
    ]
    objects += [(frames.cube_object(name, pose), CUBE_COLOURS[name]) for name, pose in cubes.items()]
    solids = [(item.pose.matrix, item.shapes[0], colour) for item, colour in objects]
    return [
        {
            "kind": shape.kind,
            "matrix": (frame @ shape.pose.matrix)[:3].round(4).tolist(),
            "half_size": shape.half_size,
            "colour": colour,
        }
        for frame, shape, colour in (*solids, *_arm_solids(state))
    ]


def _arm_solids(state: ArenaArm) -> Iterator[tuple[np.ndarray, Shape, Rgb8]]:
    base, upper_arm, forearm, hand, _ = frames.ARENA_CHAIN.link_frames(np.array(state.joints))
    half_height = (arm.SHOULDER_POSITION[1] - ARENA_TABLE_HEIGHT_M) / 2
    pedestal = Shape("cylinder", Pose((0, 0, -half_height)), (PEDESTAL_RADIUS_M, PEDESTAL_RADIUS_M, half_height))
    yield base, pedestal, JOINT_RGB
    lengths = (arm.UPPER_ARM_LENGTH_M, arm.FOREARM_LENGTH_M, arm.WRIST_TO_JAWS_M)
    for frame, length, half_width in zip((upper_arm, forearm, hand), lengths, LINK_HALF_WIDTHS_M, strict=True):
        yield frame, Shape("cylinder", Pose(), (JOINT_SIZE_FACTOR * half_width,) * 3), JOINT_RGB
        yield frame, Shape("box", Pose((length / 2, 0, 0)), (length / 2, half_width, half_width)), LINK_RGB
    yield hand, PALM_SHAPE, JOINT_RGB
    for side in (-1, 1):
        centre = Pose((arm.WRIST_TO_JAWS_M + arm.JAW_LENGTH_M / 2, 0, side * state.jaw_spacing / 2))
        yield hand, Shape("box", centre, JAW_HALF_SIZE_M), LINK_RGB
