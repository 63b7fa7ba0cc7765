"""Seeded layouts: poses on the table at which objects keep clear of each other."""

from collections.abc import Iterable
from functools import lru_cache
from math import pi, radians

import numpy as np
from scipy.spatial import ConvexHull

from sim_bridges.desk.scenes.schema import ObjectEntry
from vla_core.geometry import Array, Pose
from vla_description import desk, piper
from vla_description.parts import Part, Prop, at, solid_outline

SEEDED_RADII_M = (0.22, 0.44)  # from the base, for an object without a region
SEEDED_BEARINGS_RAD = (radians(-42), radians(42))
SEEDED_GAP_M = 0.03  # room for a finger
ARM_BASE = Prop("base_link", "", piper.LINKS[0].parts)


@lru_cache(maxsize=64)
def _hull(parts: tuple[Part, ...]) -> Array:
    """The corners (n, 3) of their outline from above, anticlockwise."""
    points = solid_outline(parts)
    return np.asarray(points[ConvexHull(points[:, :2]).vertices])


def gap_between(first: Prop, second: Prop) -> float:
    """The widest gap along a separating axis of their outlines from above. Negative if they overlap."""
    outlines = [prop.pose.apply(_hull(prop.parts))[:, :2] for prop in (first, second)]
    gaps = []
    for own, other in (outlines, outlines[::-1]):
        normals = (np.roll(own, -1, axis=0) - own) @ [[0, -1], [1, 0]]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        gaps.append(((other @ normals.T).min(axis=0) - np.sum(own * normals, axis=1)).max())
    return float(max(gaps))


def is_clear(prop: Prop, others: Iterable[Prop]) -> bool:
    return all(gap_between(prop, other) >= SEEDED_GAP_M for other in (ARM_BASE, *others))


def sample_pose(random: np.random.Generator, entry: ObjectEntry) -> Pose:
    """In its region, or else in front of the arm."""
    if entry.region:
        x, y = (random.uniform(low, high) for low, high in (entry.region.x, entry.region.y))
    else:
        x, y, _ = desk.around_base(random.uniform(*SEEDED_RADII_M), random.uniform(*SEEDED_BEARINGS_RAD), 0).xyz
    yaw = random.uniform(-pi, pi) if entry.yaw is None else radians(entry.yaw)
    return at((x, y, 0), (0, 0, yaw))
