"""Solid fitting: stacks of boxes or cylinders, spheres, and boxes, cylinders and rods that lie or lean.

What cannot be seen is taken to be solid, down to the height `base_z` at which the object stands.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape, shape_between
from vla_perception.geometry.footprints import (
    SLICE_M,
    Footprint,
    box_between,
    robust_extent,
    robust_top,
    unnamed_object,
    upright_cylinder,
)
from vla_perception.geometry.revolution import CylindricalPoints
from vla_perception.geometry.sloping_faces import SlopingFace
from vla_perception.segmentation.point_cloud import NOISE_SIGMAS


@dataclass(frozen=True)
class SliceThresholds:
    """How horizontal slices are merged into a stack of boxes or cylinders."""

    min_step_m: float = 0.004  # plus noise, by which a slice must be wider than the one above to begin a new shape
    min_height_m: float = 0.004  # of the stack
    min_top_points: int = 6  # with fewer, the top slice is as wide as the whole object
    min_points: int = 9  # with fewer, a lower slice is as wide as the one above
    min_waist_sectors: int = 7  # in which a round slice must be seen, to be narrower than the one above


@dataclass(frozen=True)
class RodThresholds:
    """When points are tried as a leaning rod, such as a pen in a holder."""

    min_elongation: float = 2.5  # the ratio of the two largest singular values
    min_rise: float = 0.2  # the sine of its angle with the table
    radius_quantile: float = 0.9  # of the points' distances from its axis
    min_radius_m: float = 0.003
    max_bar_width_m: float = 0.025  # and height, of a thin thing that lies
    min_lying_radius_m: float = 0.01  # a thinner thing that lies is as well a box


SLICE_THRESHOLDS = SliceThresholds()
ROD_THRESHOLDS = RodThresholds()


class _Tier(NamedTuple):
    """A run of slices of about one width."""

    bottom_z: float
    top_z: float
    extent: Array


def box_stack(points: Array, footprint: Footprint, base_z: float, noise: float) -> SceneObject:
    """Along the footprint's sides. No box is narrower than one above it."""

    def extent_of(in_slice: Array, above: Array | None) -> Array:
        """Towards -x, -y, +x and +y."""
        low, high = robust_extent(in_slice[:, :2], noise)
        extent = np.concatenate([-low, high])
        return extent if above is None else np.maximum(extent, above)

    frame = footprint.frame.moved((0, 0, base_z))
    tiers = _tiers(frame.local(points), noise, extent_of)
    boxes = (box_between(np.append(-extent[:2], bottom), np.append(extent[2:], top)) for bottom, top, extent in tiers)
    return unnamed_object(frame, boxes)


def cylinder_stack(points: Array, frame: Pose, noise: float) -> SceneObject:
    """About the z axis of `frame`, which lies on the base. Handles are left out."""

    def radius_of(in_slice: Array, above: Array | None) -> Array:
        radius, sectors = CylindricalPoints.of(in_slice).outer_ring(noise)
        if above is not None and sectors < SLICE_THRESHOLDS.min_waist_sectors:
            return np.maximum(above, radius) if sectors > SLICE_THRESHOLDS.min_waist_sectors / 2 else above
        return np.array([radius])

    tiers = _tiers(frame.local(points), noise, radius_of)
    return unnamed_object(frame, (upright_cylinder(radius, bottom, top) for bottom, top, (radius,) in tiers))


def thin_bar(points: Array, footprint: Footprint, base_z: float, noise: float) -> SceneObject | None:
    """One box for a thin thing that lies, such as a pen; None for any other.

    Stereo matching smears such a thing into its support, so it is higher than it seems, though no wider.
    """
    limits = ROD_THRESHOLDS
    width, length = 2 * np.sort(footprint.half_size)
    height = max(robust_top(points, noise) - base_z, SLICE_THRESHOLDS.min_height_m)
    if max(width, height) > limits.max_bar_width_m or length < limits.min_elongation * width:
        return None
    height = max(height, min(width, height + min(height, NOISE_SIGMAS * noise)))
    frame = footprint.frame.moved((0, 0, base_z))
    along = footprint.half_size.argmax()
    low, high = np.append(-footprint.half_size, 0), np.append(footprint.half_size, height)
    lengthwise = frame.local(points)[:, along]
    low[along], high[along] = lengthwise.min(), lengthwise.max()
    return unnamed_object(frame, [box_between(low, high)])


def lying_cylinders(points: Array, footprint: Footprint, base_z: float, noise: float) -> Iterator[SceneObject]:
    """One along each side of the footprint across which the object is about as wide as it is high."""
    radius = (robust_top(points, noise) - base_z) / 2
    for length_axis, along in enumerate(np.eye(3)[:2]):
        half_width = footprint.half_size[1 - length_axis]
        if radius > ROD_THRESHOLDS.min_lying_radius_m and abs(half_width - radius) < radius / 2:
            end = footprint.half_size[length_axis] * along
            frame = footprint.frame.moved((0, 0, base_z + radius))
            shift = _shift_to_centre(frame.local(points) * (1 - along)) * (1 - along)
            yield unnamed_object(frame, [shape_between(shift - end, shift + end, radius, "cylinder")])


def resting_spheres(points: Array, base_z: float, noise: float) -> Iterator[SceneObject]:
    """A sphere from the base to the top, if the object is about that wide."""
    radius = (robust_top(points, noise) - base_z) / 2
    low, high = robust_extent(points[:, :2], noise)
    if radius > ROD_THRESHOLDS.min_lying_radius_m and radius < np.max(high - low) < 3 * radius:
        middle = np.append((low + high) / 2, base_z + radius)
        centre = vector3(middle + _shift_to_centre(points - middle))
        yield unnamed_object(Pose(centre), [Shape("sphere", Pose(), (radius, radius, radius))])


def _shift_to_centre(offsets: Array) -> Array:
    """The level shift to the centre of the sphere or circle through points, of which one side may be hidden."""
    terms = np.column_stack([2 * offsets[:, :2], np.ones(len(offsets))])
    solution = np.linalg.lstsq(terms, np.square(offsets).sum(axis=1), rcond=None)[0]
    return np.append(solution[:2], 0.0)


def tipped_box(points: Array, face: SlopingFace, noise: float) -> SceneObject:
    """The box round the points that has one face in that plane."""
    return unnamed_object(face.frame, [box_between(*robust_extent(face.frame.local(points), noise))])


def leaning_rods(points: Array, base_z: float, noise: float) -> Iterator[SceneObject]:
    """A capsule that goes on down to the base, if the points are long, thin and not level."""
    limits = ROD_THRESHOLDS
    centre = points.mean(axis=0)
    offsets = points - centre
    _, spreads, axes = np.linalg.svd(offsets, full_matrices=False)
    upward = axes[0] * np.sign(axes[0, 2])
    if spreads[0] > limits.min_elongation * spreads[1] and upward[2] > limits.min_rise:
        radius = float(np.quantile(np.abs(offsets @ axes[1]), limits.radius_quantile)) - noise / 2
        radius = max(limits.min_radius_m, radius)
        to_bottom = (base_z + radius - centre[2]) / upward[2]
        to_top = (offsets @ upward).max() - radius
        bottom, top = np.outer([to_bottom, to_top], upward)
        yield unnamed_object(Pose(vector3(centre)), [shape_between(bottom, top, radius)])


def _tiers(points: Array, noise: float, extent_of: Callable[[Array, Array | None], Array]) -> list[_Tier]:
    """For points in a frame on the base, from the top down. `extent_of` is given a slice and the extent above it."""
    limits = SLICE_THRESHOLDS
    top_z = max(robust_top(points, noise), limits.min_height_m)
    levels = np.linspace(top_z, 0, max(1, round(top_z / SLICE_M)) + 1)
    heights = points[:, 2]
    top_slice = points[heights > levels[1]]
    top_extent = extent_of(top_slice if len(top_slice) >= limits.min_top_points else points, None)
    tiers = [_Tier(levels[1], levels[0], top_extent)]
    for upper_z, lower_z in pairwise(levels[1:]):
        in_slice = points[(heights > lower_z) & (heights <= upper_z)]
        above = tiers[-1]
        extent = extent_of(in_slice, above.extent) if len(in_slice) >= limits.min_points else above.extent
        if np.abs(extent - above.extent).max() > limits.min_step_m + noise:
            tiers.append(_Tier(lower_z, upper_z, extent))
        else:
            share = (upper_z - lower_z) / (above.top_z - lower_z)
            tiers[-1] = _Tier(lower_z, above.top_z, above.extent + share * (extent - above.extent))
    return tiers
