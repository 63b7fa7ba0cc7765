"""Box decomposition: a large or irregular object as a modest set of boxes, along its own faces.

A voxel is solid if it holds points, or lies under some and no camera sees through it. Boxes are grown in the solid
voxels, the largest first. Sloping faces get a slab each, so that things can rest on them.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape
from vla_perception.geometry.container_fitting import FLOOR_THICKNESS_M
from vla_perception.geometry.fit_quality import FreeSpaceTest, inlier_distance
from vla_perception.geometry.footprints import box_between, face_heading, subsampled, unnamed_object, yaw_pose
from vla_perception.geometry.planar_faces import snapped_to_planes
from vla_perception.geometry.sloping_faces import SlopingFace, sloping_faces


@dataclass(frozen=True)
class DecompositionSettings:
    """The resolution of the voxels, and the budget of boxes."""

    max_points: int = 9000
    smoothing_neighbours: int = 8
    min_voxel_m: float = 0.006
    max_voxels: int = 30_000
    max_boxes: int = 32
    max_seeds: int = 150
    min_solid_share: float = 0.7  # of a layer by which a box grows
    max_free_share: float = 0.05  # of that layer: noise lets a camera see through a little of any surface
    min_new_voxels: int = 8  # that a box must add
    face_quantile: float = 0.8  # of the points at a box's face, at which that face is put
    min_face_points: int = 5
    slab_thickness_m: float = 0.012
    min_compartment_area_m2: float = 0.001
    min_compartment_depth_m: float = 0.025


DECOMPOSITION = DecompositionSettings()

VoxelBox = tuple[slice, ...]  # along x, y and z


def decompose(points: Array, base_z: float, noise: float, is_free: FreeSpaceTest) -> tuple[SceneObject, bool]:
    """The object, and whether it has a compartment that is open from above."""
    faces = sloping_faces(points, noise)
    points = _smoothed(subsampled(points, DECOMPOSITION.max_points))
    frame = yaw_pose(face_heading(points))
    corner = np.append(frame.local(points)[:, :2].min(axis=0), base_z)
    frame = frame @ Pose(vector3(corner))
    size = np.maximum(frame.local(points).max(axis=0), DECOMPOSITION.min_voxel_m) + 1e-6
    for face in faces:
        points = points[~_on_face(points, face, noise)]
    local = snapped_to_planes(frame.local(points).clip(0, size - 1e-6), noise)

    edge = max(DECOMPOSITION.min_voxel_m, np.cbrt(size.prod() / DECOMPOSITION.max_voxels))
    counts = np.ceil(size / edge).astype(int)
    voxel = size / counts
    measured = np.zeros(counts, bool)
    measured[tuple((local // voxel).astype(int).T)] = True
    centres = frame.apply((np.argwhere(np.ones(counts, bool)) + 0.5) * voxel)
    free = is_free(centres).reshape(counts) & ~measured
    for face in faces:  # nothing may stick out of a slab
        free |= _over_face(centres, face, edge).reshape(counts) & ~measured
    solid, hollow = _solid_voxels(measured, free, voxel)

    shapes = [_trimmed(box, local, voxel) for box in _cover(solid, free)]
    shapes += [_slab(face, frame) for face in faces]
    return unnamed_object(frame, shapes or [box_between(np.zeros(3), size)]), hollow


def _smoothed(points: Array) -> Array:
    """Each point at the mean of its neighbours, so that noise does not thicken walls."""
    neighbours = KDTree(points).query(points, min(len(points), DECOMPOSITION.smoothing_neighbours))[1]
    return np.asarray(points[neighbours].mean(axis=1))


def _on_face(points: Array, face: SlopingFace, noise: float) -> np.ndarray:
    margin = inlier_distance(noise)
    return np.asarray(np.all(np.abs(face.frame.local(points)) < np.append(face.half_size, 0) + margin, axis=1))


def _over_face(points: Array, face: SlopingFace, voxel_edge: float) -> np.ndarray:
    local = face.frame.local(points)
    return np.asarray(np.all(np.abs(local[:, :2]) < face.half_size, axis=1) & (local[:, 2] > -voxel_edge))


def _slab(face: SlopingFace, parent: Pose) -> Shape:
    half_thickness = DECOMPOSITION.slab_thickness_m / 2
    pose = parent.inverse() @ face.frame @ Pose((0, 0, -half_thickness))
    return Shape("box", pose, vector3((*face.half_size, half_thickness)))


def _solid_voxels(measured: np.ndarray, free: np.ndarray, voxel: Array) -> tuple[np.ndarray, bool]:
    """The solid voxels, and whether walls enclose a compartment."""
    levels = np.arange(measured.shape[2])
    tops = np.where(measured, levels + 1, 0).max(axis=2)
    unmeasured = tops == 0
    # A column with no points is as high as the nearest that has some, unless a camera sees into it.
    _, nearest = ndimage.distance_transform_edt(unmeasured, return_indices=True)
    guessed = tops[tuple(nearest)]
    seen_into = np.any(free & (levels < guessed[..., None]), axis=2)
    seen_into = ndimage.binary_dilation(seen_into, iterations=2)  # no camera sees through what is near a surface
    tops = np.where(unmeasured & seen_into, 0, guessed)

    walls = ndimage.binary_closing(np.pad(tops * voxel[2] > DECOMPOSITION.min_compartment_depth_m, 1))
    enclosed = (ndimage.binary_fill_holes(walls) & ~walls)[1:-1, 1:-1]
    tops = np.where(enclosed & unmeasured, max(1, round(FLOOR_THICKNESS_M / voxel[2])), tops)
    hollow = enclosed.sum() * voxel[0] * voxel[1] > DECOMPOSITION.min_compartment_area_m2
    return (levels < tops[..., None]) & ~free, bool(hollow)


def _cover(solid: np.ndarray, free: np.ndarray) -> list[VoxelBox]:
    """Boxes that together hold nearly all solid voxels: a greedy set cover, of boxes grown from random seeds."""
    limits = DECOMPOSITION
    proposals: list[VoxelBox] = []
    left = solid.copy()
    for seed in np.random.default_rng(0).permutation(np.argwhere(solid)).tolist():
        if left[tuple(seed)] and len(proposals) < limits.max_seeds:
            proposals.append(_grown(seed, solid, free))
            left[proposals[-1]] = False

    boxes: list[VoxelBox] = []
    left = solid.copy()
    while proposals and len(boxes) < limits.max_boxes:
        best = max(proposals, key=lambda box: np.count_nonzero(left[box]))
        if np.count_nonzero(left[best]) < limits.min_new_voxels:
            break
        boxes.append(best)
        left[best] = False
    return boxes


def _grown(seed: list[int], solid: np.ndarray, free: np.ndarray) -> VoxelBox:
    """A box that grows by a layer on each side in turn, for as long as it can."""
    first = list(seed)
    end = [index + 1 for index in seed]
    growing = list(product(range(3), (False, True)))
    while growing:
        for axis, upwards in list(growing):
            index = end[axis] if upwards else first[axis] - 1
            layer = tuple(index if each == axis else slice(first[each], end[each]) for each in range(3))
            if 0 <= index < solid.shape[axis] and _is_solid(solid[layer], free[layer]):
                first[axis] = min(first[axis], index)
                end[axis] = max(end[axis], index + 1)
            else:
                growing.remove((axis, upwards))
    return tuple(map(slice, first, end))


def _is_solid(solid: np.ndarray, free: np.ndarray) -> bool:
    if np.count_nonzero(free) > DECOMPOSITION.max_free_share * free.size:
        return False
    return bool(np.count_nonzero(solid) >= DECOMPOSITION.min_solid_share * solid.size)


def _trimmed(box: VoxelBox, points: Array, voxel: Array) -> Shape:
    """The box, with each face moved in to the points that lie in its outermost voxels."""
    limits = DECOMPOSITION
    low, high = np.array([(span.start, span.stop) for span in box]).T * voxel
    inside = points[np.all((points >= low) & (points <= high), axis=1)]
    new_low, new_high = low.copy(), high.copy()
    for axis, values in enumerate(inside.T):
        at_low = values[values < low[axis] + 2 * voxel[axis]]
        at_high = values[values > high[axis] - 2 * voxel[axis]]
        if len(at_low) >= limits.min_face_points and axis != 2:  # its underside is not seen
            new_low[axis] = np.quantile(at_low, 1 - limits.face_quantile)
        if len(at_high) >= limits.min_face_points:
            new_high[axis] = np.quantile(at_high, limits.face_quantile)
    return box_between(new_low, new_high)
