"""Shape fitting: the vessel, container, solid or set of boxes that best explains an object's points.

`base_z` is the height at which the object stands. `noise` is the standard deviation of the points, in metres.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vla_core.geometry import Pose, vector3
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.geometry.box_decomposition import decompose
from vla_perception.geometry.compartment_fitting import fit_compartments
from vla_perception.geometry.container_fitting import WALL_THICKNESS_M, fit_container
from vla_perception.geometry.fit_quality import Candidate, FreeSpaceTest
from vla_perception.geometry.footprints import SLICE_M, face_heading, fit_rectangle, rectangle_along, robust_top
from vla_perception.geometry.handles import with_handles
from vla_perception.geometry.revolution import find_vertical_axis
from vla_perception.geometry.sloping_faces import sloping_faces
from vla_perception.geometry.solid_fitting import (
    box_stack,
    cylinder_stack,
    leaning_rods,
    lying_cylinders,
    resting_spheres,
    thin_bar,
    tipped_box,
)
from vla_perception.geometry.vessel_fitting import fit_tipped_vessel, fit_vessel
from vla_perception.segmentation.point_cloud import PointCloud

MAX_FIT_POINTS = 2500
MAX_NOISE_M = 0.003  # a larger error is mostly common to neighbouring points, so it does not blur their edges
CONTENTS_DISTANCE_M = 1.5 * WALL_THICKNESS_M  # from a container's shapes, plus noise, beyond which a point is contents


@dataclass(frozen=True)
class AcceptanceThresholds:
    """When a simple model is good enough. If none is, the object is decomposed into boxes."""

    max_hollow_seen_through_share: float = 0.25
    max_hollow_outlier_share: float = 0.15  # of the points, not counting those of its contents
    max_shallow_ratio: float = 0.25  # of height to width; the hollow of such a thing may be noise, so solids compete
    max_tipped_cost_ratio: float = 0.75  # of a tipped vessel to whatever stands upright
    max_solid_seen_through_share: float = 0.04
    max_box_tiers: int = 3  # more steps may stand for a slope
    max_solid_outlier_share: float = 0.04
    max_decomposed_cost_ratio: float = 0.65  # to the solid's, because many boxes can follow noise too
    min_large_half_size_m: float = 0.09  # the form of a larger thing is far above the noise, so any gain counts
    min_decomposed_size_m: float = 0.06  # the longest side; a smaller thing has too few points to show its form


ACCEPTANCE = AcceptanceThresholds()


@dataclass(frozen=True, eq=False)
class ShapeFit:
    """The shapes that were fitted to one cluster of points."""

    item: SceneObject  # with no name
    hollow: bool
    is_decomposed: bool = False  # into boxes, since no simple model fitted


def fit_shapes(cloud: PointCloud, base_z: float, is_free: FreeSpaceTest) -> ShapeFit:
    """A container is fitted without its contents, should the points include some."""
    fitter = _Fitter(cloud, base_z, is_free)
    if bar := thin_bar(cloud.points, fitter.footprint, base_z, fitter.noise):
        return ShapeFit(bar, hollow=False)
    if container := fitter.best_container():
        return ShapeFit(container, hollow=True)
    solid = fitter.best_solid
    if _needs_decomposition(solid):
        item, hollow = decompose(cloud.points, base_z, fitter.noise, is_free)
        is_large = fitter.footprint.half_size.max() > ACCEPTANCE.min_large_half_size_m
        max_cost = solid.cost if is_large else ACCEPTANCE.max_decomposed_cost_ratio * solid.cost
        if fitter.scored(item).cost < max_cost:
            return ShapeFit(item, hollow, is_decomposed=True)
    return ShapeFit(solid.item, hollow=False)


class _Fitter:
    """Proposes and scores models for a sample of one object's points."""

    def __init__(self, cloud: PointCloud, base_z: float, is_free: FreeSpaceTest) -> None:
        self._sample = cloud[np.random.default_rng(0).permutation(len(cloud))[:MAX_FIT_POINTS]]
        self._all_points = cloud.points
        self._points = self._sample.points
        self._base_z = base_z
        self._is_free = is_free
        self._axis_frame = Pose(vector3((*find_vertical_axis(self._points), base_z)))
        self.noise = min(float(np.median(cloud.sigmas)), MAX_NOISE_M)
        self.footprint = fit_rectangle(self._points, self.noise)
        self._along_faces = rectangle_along(self._points, face_heading(self._points), self.noise)

    def scored(self, item: SceneObject) -> Candidate:
        return Candidate.scored(item, self._points, self.noise, self._is_free)

    def best_container(self) -> SceneObject | None:
        candidates = list(filter(self._is_plausible_container, map(self.scored, self._upright_containers())))
        if vessel := fit_tipped_vessel(self._points, self.noise, self._is_free):
            # Smeared depth lowers the near side of a rim, which then seems tipped.
            tipped = self.scored(vessel)
            rivals = candidates or [self.best_solid]
            if (
                self._is_plausible_container(tipped)
                and tipped.cost < ACCEPTANCE.max_tipped_cost_ratio * _cheapest(rivals).cost
            ):
                return vessel
        return _cheapest(candidates).item if candidates else None

    @cached_property
    def best_solid(self) -> Candidate:
        upright = _cheapest(map(self.scored, self._upright_solids()))
        return _cheapest([upright, *map(self.scored, self._tipped_solids(_needs_decomposition(upright)))])

    def _upright_containers(self) -> Iterator[SceneObject]:
        if vessel := fit_vessel(self._points, self._axis_frame, self.noise, self._is_free):
            yield with_handles(vessel, self._sample, self.noise, self._is_free)
        if container := fit_container(self._points, self.footprint, self._base_z, self.noise, self._is_free):
            yield container
        if divided := fit_compartments(self._all_points, self._along_faces, self._base_z, self.noise, self._is_free):
            yield divided

    def _is_plausible_container(self, candidate: Candidate) -> bool:
        item = candidate.item
        is_shallow = item.bounds.size[2] < ACCEPTANCE.max_shallow_ratio * item.bounds.size[:2].min()
        if is_shallow and candidate.cost > self.best_solid.cost:
            return False
        apart = self._points[Solids([item]).distance(self._points) > CONTENTS_DISTANCE_M + self.noise]
        outlier_share = np.sum(~item.covers(apart)) / len(self._points)
        return bool(
            candidate.seen_through_share < ACCEPTANCE.max_hollow_seen_through_share
            and outlier_share < ACCEPTANCE.max_hollow_outlier_share
        )

    def _upright_solids(self) -> Iterator[SceneObject]:
        points, noise = self._points, self.noise
        yield box_stack(points, self.footprint, self._base_z, noise)
        yield box_stack(points, self._along_faces, self._base_z, noise)
        yield with_handles(cylinder_stack(points, self._axis_frame, noise), self._sample, noise, self._is_free)
        top_centre = np.median(points[points[:, 2] > robust_top(points, noise) - SLICE_M, :2], axis=0)
        yield cylinder_stack(points, Pose(vector3((*top_centre, self._base_z))), noise)

    def _tipped_solids(self, with_boxes: bool) -> Iterator[SceneObject]:
        points, noise = self._points, self.noise
        yield from lying_cylinders(points, self.footprint, self._base_z, noise)
        yield from resting_spheres(points, self._base_z, noise)
        yield from leaning_rods(points, self._base_z, noise)
        if with_boxes:
            yield from (tipped_box(points, face, noise) for face in sloping_faces(points, noise)[:1])


def _cheapest(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.cost)


def _needs_decomposition(solid: Candidate) -> bool:
    if solid.item.bounds.size.max() < ACCEPTANCE.min_decomposed_size_m:
        return False
    return (
        solid.seen_through_share > ACCEPTANCE.max_solid_seen_through_share
        or (solid.item.shapes[0].kind == "box" and len(solid.item.shapes) > ACCEPTANCE.max_box_tiers)
        or solid.outside_share + solid.inside_share > ACCEPTANCE.max_solid_outlier_share
    )
