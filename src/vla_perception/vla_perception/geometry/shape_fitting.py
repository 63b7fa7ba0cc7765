"""Shape fitting: the container, stack of boxes or cylinders, or leaning rod that best explains an object's points.

What cannot be seen is taken to be solid, down to the height `base_z` at which the object stands. `noise` is the
standard deviation of the points, in metres.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape, shape_between
from vla_core.shapes.signed_distance import Solids
from vla_perception.geometry.container_fitting import WALL_THICKNESS_M, FreeSpaceTest, fit_container
from vla_perception.geometry.footprints import (
    MIN_HALF_SIZE_M,
    SLICE_M,
    Footprint,
    fit_rectangle,
    fit_vertical_axis,
    robust_extent,
    robust_radius,
    robust_top,
)
from vla_perception.naming.colours import colour_histogram_of, histogram_similarity
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud

MAX_FIT_POINTS = 1500
CONTENTS_DISTANCE_M = 1.5 * WALL_THICKNESS_M  # from a container's shapes, plus noise, beyond which a point is contents


@dataclass(frozen=True)
class ShapeFitCost:
    """The cost by which candidates are ranked: the points' mean distance from the surface, plus a penalty per shape."""

    max_residual_m: float = 0.01  # an outlier costs no more than this
    per_shape_m: float = 3e-5


@dataclass(frozen=True)
class SliceThresholds:
    """How horizontal slices are merged into a stack of boxes or cylinders."""

    min_step_m: float = 0.004  # plus noise, by which a slice must be wider than the one above to begin a new shape
    min_height_m: float = 0.004  # of the stack
    min_top_points: int = 6  # with fewer, the top slice is as wide as the whole object
    min_points: int = 9  # with fewer, a lower slice is as wide as the one above
    min_side_points: int = 31  # under the top slice, for a cylinder's axis to be fitted to them


@dataclass(frozen=True)
class RodThresholds:
    """When points are tried as a leaning rod, such as a pen in a holder."""

    min_elongation: float = 2.5  # the ratio of the two largest singular values
    min_rise: float = 0.2  # the sine of its angle with the table
    radius_quantile: float = 0.9  # of the points' distances from its axis
    min_radius_m: float = 0.003


@dataclass(frozen=True)
class TrayLoadThresholds:
    """When the upper points of a flat object are another object that lies on it."""

    edge_width_m: float = 2 * WALL_THICKNESS_M  # of the band in which the flat object's height is measured
    edge_quantile: float = 0.4  # of the heights in that band
    max_area_share: float = 0.45  # of the flat object's footprint
    max_colour_similarity: float = 0.9


FIT_COST = ShapeFitCost()
SLICE_THRESHOLDS = SliceThresholds()
ROD_THRESHOLDS = RodThresholds()
TRAY_LOAD_THRESHOLDS = TrayLoadThresholds()


@dataclass(frozen=True, eq=False)
class ShapeFit:
    """The shapes that were fitted to one cluster of points."""

    item: SceneObject  # with no name
    hollow: bool
    contents: np.ndarray  # a mask of the points that belong to what it holds or carries


class _Tier(NamedTuple):
    """A run of slices of about one width."""

    bottom_z: float
    top_z: float
    extent: Array


def fit_shapes(cloud: PointCloud, base_z: float, is_free: FreeSpaceTest) -> ShapeFit:
    """A container, or a flat object that carries another, is fitted without its contents."""
    stride = len(cloud) // MAX_FIT_POINTS + 1
    sample = cloud.points[::stride]
    noise = float(np.median(cloud.sigmas))
    footprint = fit_rectangle(sample, noise)
    container = fit_container(sample, footprint, base_z, noise, is_free)
    if container:
        contents = Solids([container]).distance(cloud.points) > CONTENTS_DISTANCE_M + cloud.sigmas
        return ShapeFit(container, hollow=True, contents=contents)
    contents = _tray_load(cloud, footprint, base_z)
    points = cloud.points[~contents][::stride]
    candidates = [
        _box_stack(points, base_z, noise),
        *_cylinder_stacks(points, base_z, noise),
        *_leaning_rods(points, base_z, noise),
    ]
    best = min(candidates, key=lambda item: _fit_cost(item, points))
    return ShapeFit(best, hollow=False, contents=contents)


def _fit_cost(item: SceneObject, points: Array) -> float:
    residuals = np.minimum(np.abs(Solids([item]).distance(points)), FIT_COST.max_residual_m)
    return float(residuals.mean() + FIT_COST.per_shape_m * len(item.shapes))


def _tray_load(cloud: PointCloud, footprint: Footprint, base_z: float) -> np.ndarray:
    """A mask of the points of something smaller, and of another colour, that lies on a tray or a plate."""
    limits = TRAY_LOAD_THRESHOLDS
    at_edge = footprint.signed_distance(cloud.points) > -limits.edge_width_m
    edge_z = float(np.quantile(cloud.points[at_edge, 2], limits.edge_quantile))
    above = cloud.points[:, 2] > edge_z + SLICE_M
    is_flat = edge_z - base_z <= footprint.half_size.min() / 2
    if is_flat and above.sum() >= MIN_CLUSTER_POINTS:
        upper = fit_rectangle(cloud.points[above], 0.0)
        is_smaller = upper.half_size.prod() < limits.max_area_share * footprint.half_size.prod()
        if is_smaller and _colour_similarity(cloud, above) < limits.max_colour_similarity:
            return above
    return np.zeros_like(above)


def _colour_similarity(cloud: PointCloud, mask: np.ndarray) -> float:
    """Between the masked points and the rest."""
    return histogram_similarity(colour_histogram_of(cloud.colours[mask]), colour_histogram_of(cloud.colours[~mask]))


def _box_stack(points: Array, base_z: float, noise: float) -> SceneObject:
    def extent_of(in_slice: Array) -> Array:
        """Towards -x, -y, +x and +y."""
        low, high = robust_extent(in_slice[:, :2], noise)
        return np.concatenate([-low, high])

    frame = fit_rectangle(points, noise).frame.moved((0, 0, base_z))
    shapes = []
    for tier in _tiers(frame.local(points), noise, extent_of):
        low = np.append(-tier.extent[:2], tier.bottom_z)
        high = np.append(tier.extent[2:], tier.top_z)
        half_size = np.maximum((high - low) / 2, MIN_HALF_SIZE_M)
        shapes.append(Shape("box", Pose(vector3((low + high) / 2)), vector3(half_size)))
    return _unnamed(frame, shapes)


def _cylinder_stacks(points: Array, base_z: float, noise: float) -> Iterator[SceneObject]:
    """One about the middle of the top, and one about the axis that the sides suggest."""

    def radius_of(in_slice: Array) -> Array:
        return np.array([robust_radius(in_slice, np.zeros(2), noise)])

    on_top = points[:, 2] > robust_top(points, noise) - SLICE_M
    top_centre = np.mean(robust_extent(points[on_top, :2], 0.0), axis=0)
    centres = [top_centre]
    sides = points[~on_top]
    if len(sides) >= SLICE_THRESHOLDS.min_side_points:
        _, slice_ids = np.unique(sides[:, 2] // SLICE_M, return_inverse=True)
        centres.append(fit_vertical_axis(sides, slice_ids, top_centre))
    half_breadth = np.ptp(points[:, :2], axis=0).max() / 2
    for centre in centres:
        if np.linalg.norm(centre - top_centre) < half_breadth:
            frame = Pose(vector3((*centre, base_z)))
            shapes = [
                Shape("cylinder", Pose((0, 0, (bottom + top) / 2)), vector3((radius, radius, (top - bottom) / 2)))
                for bottom, top, (radius,) in _tiers(frame.local(points), noise, radius_of)
            ]
            yield _unnamed(frame, shapes)


def _leaning_rods(points: Array, base_z: float, noise: float) -> Iterator[SceneObject]:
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
        yield _unnamed(Pose(vector3(centre)), [shape_between(bottom, top, radius)])


def _tiers(points: Array, noise: float, extent_of: Callable[[Array], Array]) -> list[_Tier]:
    """For points in a frame on the base, from the top down. No tier is narrower than one above it."""
    limits = SLICE_THRESHOLDS
    top_z = max(robust_top(points, noise), limits.min_height_m)
    levels = np.linspace(top_z, 0, max(1, round(top_z / SLICE_M)) + 1)
    heights = points[:, 2]
    top_slice = points[heights > levels[1]]
    tiers = [_Tier(levels[1], levels[0], extent_of(top_slice if len(top_slice) >= limits.min_top_points else points))]
    for upper_z, lower_z in pairwise(levels[1:]):
        in_slice = points[(heights > lower_z) & (heights <= upper_z)]
        above = tiers[-1]
        extent = np.maximum(above.extent, extent_of(in_slice)) if len(in_slice) >= limits.min_points else above.extent
        if (extent - above.extent).max() > limits.min_step_m + noise:
            tiers.append(_Tier(lower_z, upper_z, extent))
        else:
            tiers[-1] = _Tier(lower_z, above.top_z, (above.extent + extent) / 2)
    return tiers


def _unnamed(pose: Pose, shapes: list[Shape]) -> SceneObject:
    return SceneObject("", "", False, pose, tuple(shapes))
