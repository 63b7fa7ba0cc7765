"""The arena in the stack's own frame, which has Z up: its (x, y, z) is (x, -z, y) there."""

from collections.abc import Sequence

import numpy as np

from vla_arena_core import arm, rules
from vla_core.geometry import Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.scene import SceneObject, Shape

_ABOUT_X = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_ORIGINS = (Pose(), Pose.of((0, 0, 0), _ABOUT_X), Pose((arm.UPPER_ARM, 0, 0)), Pose((arm.FOREARM, 0, 0)))
CHAIN = Chain(
    Pose.of(_ABOUT_X @ arm.SHOULDER),
    tuple(
        Joint(name, origin, lower, upper, arm.JOINT_SPEED)
        for name, origin, (lower, upper) in zip(arm.NAMES, _ORIGINS, arm.LIMITS, strict=True)
    ),
    Pose.of((arm.HAND, 0, 0), np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])),
)
TABLE = SceneObject(
    "table",
    "table",
    False,
    Pose((0, 0, rules.TABLE_TOP - 0.04)),
    (Shape("box", Pose(), (rules.TABLE_X, rules.TABLE_Z, 0.04)),),
)
PAD = SceneObject(
    "pad",
    "pad",
    False,
    Pose((rules.PAD[0], -rules.PAD[1], rules.TABLE_TOP)),
    (Shape("cylinder", Pose(), (rules.PAD_RADIUS, rules.PAD_RADIUS, 0.001)),),
)


def cube(name: str, pose: Sequence[float]) -> SceneObject:
    x, y, z, qx, qy, qz, qw = map(float, pose)
    shape = Shape("box", Pose(), (rules.EDGE / 2,) * 3)
    return SceneObject(name, f"{name.removeprefix('block_')} cube", True, Pose((x, -z, y), (qx, -qz, qy, qw)), (shape,))


def turned_over(image: np.ndarray) -> np.ndarray:
    """From the contest's mirror image to a true view from above, or back."""
    return np.ascontiguousarray(image[::-1])
