"""How well the tower stands."""

from collections.abc import Sequence
from math import dist

from vla_arena_core.rules import SLOTS

Poses = Sequence[Sequence[float]]  # of each cube: x, y, z and a quaternion as xyzw
IN_SLOT = 0.038


def completion(cubes: Poses, held: int | None) -> float:
    distances = (dist(cube[:3], slot) for cube, slot in zip(cubes, SLOTS, strict=True))
    shares = [1.0 if away <= IN_SLOT else 0.5 * max(0.0, 1 - away / 0.55) for away in distances]
    return sum(share for cube, share in enumerate(shares) if cube != held) / len(shares)


def spatial_accuracy(cubes: Poses) -> float:
    shares = [
        0.7 * max(0.0, 1 - dist(position, slot) / 0.35) + 0.3 * min(1.0, abs(1 - 2 * (x * x + z * z)))
        for (*position, x, _, z, _), slot in zip(cubes, SLOTS, strict=True)
    ]
    return sum(shares) / len(shares)
