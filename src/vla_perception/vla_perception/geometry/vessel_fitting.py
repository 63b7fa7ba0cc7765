"""Vessel fitting: a round floor and a thin wall that may flare, as of a bowl, a cup, a bin or a plate with a rim.

Points are in a frame on the vessel's axis, at the height of its support. A profile is (n, 2): radii and heights.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape
from vla_perception.geometry.container_fitting import FLOOR_THICKNESS_M, is_open
from vla_perception.geometry.fit_quality import FreeSpaceTest
from vla_perception.geometry.footprints import EDGE_ESTIMATOR, SLICE_M, Footprint, unnamed_object, upright_cylinder
from vla_perception.geometry.revolution import RING_HALF_WIDTH_M, SECTORS, CylindricalPoints, find_vertical_axis
from vla_perception.geometry.rim_plane import tipped_orientation

WALL_THICKNESS_M = 0.005
WALL_SEGMENTS = 16  # boxes to a ring


@dataclass(frozen=True)
class VesselThresholds:
    """What the points must show for an object to count as a vessel, and how its profile is traced."""

    # The rim is the highest ring that is about as broad and as complete as any. Contents may stick out above it.
    min_rim_sectors: int = 5
    min_rim_completeness: float = 0.6  # of the most complete ring
    min_rim_breadth: float = 0.7  # of the broadest
    min_radius_m: float = 0.018
    rim_quantile: float = 0.95  # of the heights of the points at the rim
    # The floor.
    central_share: float = 0.45  # of the rim's radius, within which points are of the floor or of contents
    min_floor_points: int = 12
    floor_quantile: float = 0.4
    min_floor_thickness_m: float = 0.004
    max_floor_thickness_m: float = 0.016  # over the lowest point; what is higher is contents
    min_depth_m: float = 0.005  # from the rim to the floor
    max_unseen_foot_m: float = 0.025  # a vessel that is deeper, and all higher, stands on something unseen
    # The profile.
    step_m: float = 0.008  # of radius plus height, which grows all the way from the floor's centre to the rim
    cell_m: float = 0.003  # of radius minus height
    min_step_sectors: int = 3
    bend_cost_m: float = 0.001  # by which a bend in it must lessen the error


VESSEL_THRESHOLDS = VesselThresholds()


def fit_vessel(points: Array, frame: Pose, noise: float, is_free: FreeSpaceTest) -> SceneObject | None:
    """About the z axis of `frame`. None if the points, in the world frame, show no rim with a hollow inside it."""
    limits = VESSEL_THRESHOLDS
    around = CylindricalPoints.of(frame.local(points))
    rim = _find_rim(around, noise)
    if rim is None:
        return None
    rim_radius, rim_z = rim
    floor_z = _floor_height(around, rim_radius)
    bottom_z = 0.0
    if floor_z is None:
        floor_z = FLOOR_THICKNESS_M
        if not is_open(Footprint(frame, np.full(2, rim_radius)), rim_z, rim_z, is_free):
            return None
    elif around.heights.min() > limits.max_unseen_foot_m and rim_z - floor_z > limits.max_unseen_foot_m:
        bottom_z = floor_z - FLOOR_THICKNESS_M
    if rim_z - floor_z < limits.min_depth_m:
        return None
    profile = _wall_profile(around.between(floor_z + noise, rim_z), rim_radius, rim_z, floor_z)
    if len(profile) < 2:
        return None
    shapes = [upright_cylinder(profile[0, 0], bottom_z, floor_z)]
    for lower, upper in pairwise(profile):
        shapes += _ring(lower, upper)
    return unnamed_object(frame, shapes)


def fit_tipped_vessel(points: Array, noise: float, is_free: FreeSpaceTest) -> SceneObject | None:
    """One that leans, as a bowl does that rests askew in another. None if the rim is level."""
    orientation = tipped_orientation(points)
    if orientation is None:
        return None
    upright = orientation.local(points)
    bottom_z = float(np.quantile(upright[:, 2], EDGE_ESTIMATOR.outlier_share)) - FLOOR_THICKNESS_M
    frame = orientation @ Pose(vector3((*find_vertical_axis(upright), bottom_z)))
    return fit_vessel(points, frame, noise, is_free)


def _find_rim(around: CylindricalPoints, noise: float) -> tuple[float, float] | None:
    """Its radius and its height."""
    limits = VESSEL_THRESHOLDS
    tops = np.arange(around.heights.max(), 0, -SLICE_M / 2)
    if not len(tops):
        return None
    radii, sectors = np.array([around.between(top - SLICE_M, top).outer_ring(noise) for top in tops]).T
    complete = sectors >= max(limits.min_rim_sectors, limits.min_rim_completeness * sectors.max())
    min_radius = max(limits.min_radius_m, limits.min_rim_breadth * radii[complete].max(initial=0))
    rims = np.flatnonzero(complete & (radii >= min_radius))
    if not len(rims):
        return None
    near = around.between(tops[rims[0]] - 1.5 * SLICE_M, tops[rims[0]] + SLICE_M / 2)
    heights = near.heights[np.abs(near.radii - radii[rims[0]]) < RING_HALF_WIDTH_M + noise]
    if not len(heights):
        return None
    rim_z = float(np.quantile(heights, limits.rim_quantile)) - EDGE_ESTIMATOR.edge_bias_sigmas * noise
    return around.between(rim_z - SLICE_M, rim_z + noise).outer_ring(noise)[0], rim_z


def _floor_height(around: CylindricalPoints, rim_radius: float) -> float | None:
    """None if the floor is hidden, by the wall, by contents or by a lid."""
    limits = VESSEL_THRESHOLDS
    central = around.heights[around.radii < limits.central_share * rim_radius]
    if len(central) < limits.min_floor_points:
        return None
    floor_z = float(np.quantile(central, limits.floor_quantile))
    if floor_z > np.quantile(around.heights, EDGE_ESTIMATOR.outlier_share) + limits.max_floor_thickness_m:
        return None
    return max(floor_z, limits.min_floor_thickness_m)


def _wall_profile(wall: CylindricalPoints, rim_radius: float, rim_z: float, floor_z: float) -> Array:
    """From the floor to the rim, in one straight piece or two; empty if too little of the wall was seen."""
    limits = VESSEL_THRESHOLDS
    min_radius = limits.central_share * rim_radius
    seen = _traced(wall)
    seen = seen[(seen[:, 0] > min_radius) & (seen.sum(axis=1) < rim_radius + rim_z - limits.step_m / 2)]
    # Contents are nearer to the axis than the wall, and higher than the part of it that follows them.
    seen = seen[seen[:, 1] <= np.minimum.accumulate(seen[::-1, 1])[::-1]]
    if not len(seen):
        return seen
    profile = _piecewise_linear(np.vstack([seen, (rim_radius - WALL_THICKNESS_M / 4, rim_z)]))
    run, rise = profile[1] - profile[0]
    foot_radius = profile[0, 0] - max(run, 0) / max(rise, 1e-3) * (profile[0, 1] - floor_z)
    profile[0] = (max(foot_radius, min_radius), floor_z)
    profile[-1, 1] = rim_z
    return profile


def _traced(wall: CylindricalPoints) -> Array:
    """For each step along the profile, the radius and height at which the longest arc was seen."""
    limits = VESSEL_THRESHOLDS
    steps = ((wall.radii + wall.heights) // limits.step_m).astype(int)
    profile = []
    for step in np.unique(steps):
        part = wall[steps == step]
        across = part.radii - part.heights
        cells = ((across - across.min()) // limits.cell_m).astype(int)
        occupied = np.zeros((cells.max() + 1, SECTORS), bool)
        occupied[cells, part.sectors] = True
        sectors = maximum_filter1d(occupied, 3, axis=0).sum(axis=1)[cells]
        best = np.argmax(sectors * part.radii)
        if sectors[best] >= limits.min_step_sectors:
            on_arc = part[np.abs(cells - cells[best]) <= 3]
            profile.append((np.median(on_arc.radii), np.median(on_arc.heights)))
    return np.reshape(profile, (-1, 2))


def _piecewise_linear(profile: Array) -> Array:
    """The ends of the least-squares line through a profile, or of two joined lines if those fit much better."""
    along = profile @ (1, 1)
    across = profile @ (1, -1)

    def fitted(*bends: float) -> tuple[float, Array]:
        knots = np.array([along[0], *bends, along[-1]])
        basis = np.column_stack([np.interp(along, knots, unit) for unit in np.eye(len(knots))])
        values = np.linalg.lstsq(basis, across, rcond=None)[0]
        error = float(np.sqrt(np.mean(np.square(basis @ values - across))))
        return error + VESSEL_THRESHOLDS.bend_cost_m * len(bends), np.column_stack([knots + values, knots - values]) / 2

    return min([fitted(), *map(fitted, along[2:-2])], key=lambda fit: fit[0])[1]


def _ring(lower: Array, upper: Array) -> list[Shape]:
    """Boxes along a piece of the profile. A steep wall is seen from both sides, and a shallow one from above only."""
    run, rise = upper - lower
    flare = np.arctan2(run, rise)
    outward = np.array([np.cos(flare), -np.sin(flare)])
    radius, height = (lower + upper) / 2 + outward * np.sin(flare) * WALL_THICKNESS_M / 2
    half_width = max(lower[0], upper[0]) * np.tan(np.pi / WALL_SEGMENTS)
    half_size = vector3((WALL_THICKNESS_M / 2, half_width, max(np.hypot(run, rise), WALL_THICKNESS_M) / 2))
    azimuths = np.linspace(0, 2 * np.pi, WALL_SEGMENTS, endpoint=False)
    rotations = Rotation.from_euler("ZY", np.column_stack([azimuths, np.full(WALL_SEGMENTS, flare)])).as_quat()
    return [
        Shape(
            "box", Pose(vector3((radius * np.cos(azimuth), radius * np.sin(azimuth), height)), tuple(xyzw)), half_size
        )
        for azimuth, xyzw in zip(azimuths, rotations.tolist(), strict=True)
    ]
