"""The arena as the solids that a page draws, with Z up."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from vla_arena_core import arm, frames
from vla_arena_core.arm import ArenaArm
from vla_arena_core.messages import Message
from vla_arena_core.rules import CUBES, TABLE_TOP
from vla_core.geometry import Pose
from vla_core.scene import SceneObject, Shape

Colour = tuple[int, int, int]
TABLE, PAD, LINK, DARK = (74, 82, 98), (70, 130, 165), (222, 226, 232), (48, 52, 60)


def shapes(now: ArenaArm, cubes: Mapping[str, Sequence[float]]) -> list[Message]:
    things: list[tuple[SceneObject, Colour]] = [(frames.TABLE, TABLE), (frames.PAD, PAD)]
    things += [(frames.cube(name, pose), CUBES[name]) for name, pose in cubes.items()]
    solids = [(thing.pose.matrix, thing.shapes[0], colour) for thing, colour in things]
    return [
        {
            "kind": shape.kind,
            "matrix": (frame @ shape.pose.matrix)[:3].round(4).tolist(),
            "half_size": shape.half_size,
            "colour": colour,
        }
        for frame, shape, colour in (*solids, *_links(now))
    ]


def _links(now: ArenaArm) -> Iterator[tuple[np.ndarray, Shape, Colour]]:
    base, upper, lower, hand, _ = frames.CHAIN.link_frames(np.array(now.joints))
    pedestal = (arm.SHOULDER[1] - TABLE_TOP) / 2
    yield base, Shape("cylinder", Pose((0, 0, -pedestal)), (0.07, 0.07, pedestal)), DARK
    for frame, length, girth in ((upper, arm.UPPER_ARM, 0.027), (lower, arm.FOREARM, 0.023), (hand, arm.PALM, 0.019)):
        yield frame, Shape("cylinder", Pose(), (1.5 * girth,) * 3), DARK
        yield frame, Shape("box", Pose((length / 2, 0, 0)), (length / 2, girth, girth)), LINK
    yield hand, Shape("box", Pose((arm.PALM - 0.01, 0, 0)), (0.012, 0.022, 0.07)), DARK
    for side in (-1, 1):
        centre = Pose((arm.PALM + arm.JAW_LENGTH / 2, 0, side * now.jaws / 2))
        yield hand, Shape("box", centre, (arm.JAW_LENGTH / 2, 0.016, arm.JAW_THICKNESS / 2)), LINK
