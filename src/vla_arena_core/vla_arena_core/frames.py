"""Frame conversion: the arena in the stack's frame, which has Z up. The contest's (x, y, z) is (x, -z, y) there."""

from collections.abc import Sequence

import numpy as np

from vla_arena_core import arm, rules
from vla_core.geometry import Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.scene import SceneObject, Shape

_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_JOINT_ORIGINS = (
    Pose(),
    Pose.of((0, 0, 0), _Y_UP_TO_Z_UP),
    Pose((arm.UPPER_ARM_LENGTH_M, 0, 0)),
    Pose((arm.FOREARM_LENGTH_M, 0, 0)),
)
ARENA_CHAIN = Chain(
    Pose.of(_Y_UP_TO_Z_UP @ arm.SHOULDER_POSITION),
    tuple(
        Joint(name, origin, lower, upper, arm.JOINT_SPEED_RAD_S)
        for name, origin, (lower, upper) in zip(
            arm.JOINT_NAMES, _JOINT_ORIGINS, arm.ARENA_JOINT_LIMITS_RAD, strict=True
        )
    ),
    Pose.of((arm.WRIST_TO_TOOL_M, 0, 0), np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])),
)
TABLE_HALF_THICKNESS_M = 0.04
PAD_HALF_THICKNESS_M = 0.001

TABLE_OBJECT = SceneObject(
    "table",
    "table",
    False,
    Pose((0, 0, rules.ARENA_TABLE_HEIGHT_M - TABLE_HALF_THICKNESS_M)),
    (Shape("box", Pose(), (rules.TABLE_HALF_X_M, rules.TABLE_HALF_Z_M, TABLE_HALF_THICKNESS_M)),),
)
PAD_OBJECT = SceneObject(
    "pad",
    "pad",
    False,
    Pose((rules.PAD_XZ[0], -rules.PAD_XZ[1], rules.ARENA_TABLE_HEIGHT_M)),
    (Shape("cylinder", Pose(), (rules.PAD_RADIUS_M, rules.PAD_RADIUS_M, PAD_HALF_THICKNESS_M)),),
)


def cube_object(name: str, pose: Sequence[float]) -> SceneObject:
    x, y, z, qx, qy, qz, qw = map(float, pose)
    shape = Shape("box", Pose(), (rules.CUBE_EDGE_M / 2,) * 3)
    return SceneObject(name, f"{name.removeprefix('block_')} cube", True, Pose((x, -z, y), (qx, -qz, qy, qw)), (shape,))


def flip_vertically(image: np.ndarray) -> np.ndarray:
    """Flip the contest's mirror image into a true view from above, or back."""
    return np.ascontiguousarray(image[::-1])
