"""Lines along which two pads hold an object: across its body, or across a rim, a handle or a neck."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array
from vla_core.scene import SceneObject, levelled
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.planning.body_points import faces
from vla_voxposer.planning.poses import TURNS, UP, about, unit

ROOM = 0.004  # m at least between an open finger and the object
FINGER = 0.012  # m; no finger fits into a narrower gap
MAX_ASKEW = np.radians(33)  # between a pad and the surface under it, inside the friction cone
ROLLS = np.radians([12, -12, 29, -29])
MOST_SEEDS = 700


@dataclass(frozen=True, eq=False)
class AntipodalGrasps:
    centres: Array
    axes: Array
    widths: Array
    askew: Array  # rad


def pinches(item: SceneObject, widest: float) -> AntipodalGrasps:
    copy, pose = levelled(item)
    found = _pinches(copy, widest)
    return AntipodalGrasps(pose.apply(found.centres), found.axes @ pose.rotation.T, found.widths, found.askew)


@lru_cache(maxsize=64)
def _pinches(item: SceneObject, widest: float) -> AntipodalGrasps:
    solids, (points, normals) = Solids([item]), faces(item.shapes)
    seeds = np.linspace(0, len(points) - 1, min(len(points), MOST_SEEDS)).astype(int)
    normals = normals[seeds] @ item.pose.rotation.T
    square = _across(solids, item.pose.apply(points[seeds]) - 5e-4 * normals, normals, widest)

    # The same pinches with the hand level, or rolled a little, for where it has no room to be square.
    upright = np.abs(square.axes[:, 2]) > 0.9
    level_axes = unit(np.where(upright[:, None], UP, square.axes * (1, 1, 0)))
    along, across = about("z", item.heading).T[:2]
    pivots = [np.where(upright[:, None], edge, np.cross(level_axes, UP)) for edge in (along, across)]
    rolled = [Rotation.from_rotvec(roll * pivot).apply(level_axes) for pivot in pivots for roll in ROLLS]
    axes = [square.axes, level_axes, *rolled]
    origins = [square.centres] * len(axes)

    yaws = about("z", item.heading + TURNS[: len(TURNS) // 2])[:, :, 1]
    for rise in np.arange(0, max(item.bounds.high[2] - item.centroid[2] - 0.008, 1e-3), 0.006):
        origins.insert(0, np.tile(item.centroid + rise * UP, (len(yaws), 1)))
        axes.insert(0, yaws)
    return _across(solids, np.vstack(origins), np.vstack(axes), widest)


def _across(solids: Solids, origins: Array, axes: Array, widest: float) -> AntipodalGrasps:
    """On each line, the pinch of what lies at its origin, and that of all that the line passes through."""
    origins, axes = _distinct(origins, axes)
    spans = solids.crossings(origins - 1.2 * widest * axes, axes, 2.4 * widest) - 1.2 * widest
    enters, leaves = spans[..., 0], spans[..., 1]
    apart = enters[:, 1:] - leaves[:, :-1] > FINGER
    first, last = enters[:, 0], np.fmax.reduce(leaves, axis=1)
    before = np.fmax(first, np.fmax.reduce(np.where(apart & (enters[:, 1:] < 1e-3), enters[:, 1:], np.nan), axis=1))
    after = np.fmin(last, np.fmin.reduce(np.where(apart & (leaves[:, :-1] > -1e-3), leaves[:, :-1], np.nan), axis=1))
    ends = np.vstack([np.column_stack([before, after]), np.column_stack([first, last])])
    origins, axes, widths = np.vstack([origins] * 2), np.vstack([axes] * 2), ends[:, 1] - ends[:, 0]
    fit = (widths > 5e-4) & (widths < widest - 2 * ROOM)
    contacts = origins[fit, None] + (ends[fit] + (-3e-4, 3e-4))[..., None] * axes[fit, None]
    facing = np.einsum("nci,ni,c->nc", solids.normal(contacts), axes[fit], [-1, 1])
    askew = np.arccos(np.clip(facing, -1, 1))
    firm = askew.max(axis=1) < MAX_ASKEW
    centres, axes, widths, askew = _distinct(
        contacts.mean(axis=1)[firm], axes[fit][firm], widths[fit][firm], askew.mean(axis=1)[firm]
    )
    return AntipodalGrasps(centres, axes, widths, askew)


def _distinct(points: Array, axes: Array, *more: Array) -> list[Array]:
    """The first of each set of lines that are nearly the same."""
    flipped = axes * np.sign(axes @ (0.81, 0.53, 0.25))[:, None]
    _, kept = np.unique(np.round(np.hstack([points / 0.005, flipped / 0.12])) + 0.0, axis=0, return_index=True)
    return [values[np.sort(kept)] for values in (points, axes, *more)]
