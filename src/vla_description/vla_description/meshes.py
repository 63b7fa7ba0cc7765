"""Triangle meshes, and the surfaces that models are built from: lathes, tubes, extrusions and rounded boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vla_core.geometry import Array, Pose

Texture = NDArray[np.uint8]  # (height, width, 3)
Profile = Sequence[tuple[float, float]] | Array

LATHE_SEGMENTS = 28
TUBE_SEGMENTS = 12
CORNER_SEGMENTS = 5


@dataclass(frozen=True, eq=False)
class Mesh:
    """Faces are wound anticlockwise, seen from outside. Texture coordinates start at the image's top left."""

    vertices: Array  # (n, 3)
    faces: NDArray[np.int32]  # (m, 3)
    uv: Array  # (n, 2)

    def moved(self, pose: Pose) -> "Mesh":
        return replace(self, vertices=pose.apply(self.vertices))

    def scaled(self, factors: ArrayLike) -> "Mesh":
        return replace(self, vertices=self.vertices * np.asarray(factors))


def lathe(profile: Profile, segments: int = LATHE_SEGMENTS) -> Mesh:
    """A surface of revolution about z, from (radius, height) points that go up the outside and down any inside.

    A texture wraps round it once, and spans its height.
    """
    radii, heights = np.transpose(profile)[..., None]
    turns = np.linspace(0, 1, segments + 1)
    angles = 2 * np.pi * turns
    points = _stack(radii * np.cos(angles), radii * np.sin(angles), heights)
    return _grid_mesh(points, _stack(turns, (heights.max() - heights) / (np.ptp(heights) or 1)))


def ellipsoid(radii: ArrayLike) -> Mesh:
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, LATHE_SEGMENTS // 2 + 1)
    return lathe(_stack(np.cos(latitudes), np.sin(latitudes))).scaled(radii)


def tube(path: ArrayLike, radii: ArrayLike, segments: int = TUBE_SEGMENTS) -> Mesh:
    """A closed tube along a path (n, 3) that lies near a plane. A texture wraps round it, and spans its length."""
    centres = np.asarray(path, float)
    tangents = np.gradient(centres, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    plane_normal = np.linalg.svd(centres - centres.mean(axis=0))[2][2]
    plane_normal *= np.sign(plane_normal[np.abs(plane_normal).argmax()])  # the decomposition leaves its sign open
    turns = np.linspace(0, 1, segments + 1)
    angles = 2 * np.pi * turns[:, None]
    spokes = np.cos(angles) * plane_normal + np.sin(angles) * np.cross(tangents, plane_normal)[:, None]
    rings = centres[:, None] + np.broadcast_to(radii, len(centres))[:, None, None] * spokes
    points = _capped(rings)
    return _grid_mesh(points, _stack(turns, np.linspace(0, 1, len(points))[:, None]))


def extrusion(outline: Profile, height: float) -> Mesh:
    """A prism on z = 0. Its outline is anticlockwise, and all of it can be seen from its mean."""
    closed = np.vstack([outline, outline[:1]])
    return _from_above(_capped(np.array([_stack(*closed.T, z) for z in (0, height)])))


def rounded_box(size: tuple[float, float, float], corner: float, bevel: float = 0.0) -> Mesh:
    """A box on z = 0, with upright edges of the radius `corner`, and level ones of the smaller radius `bevel`."""
    length, width, height = size
    angles = np.concatenate([np.linspace(0, 1, CORNER_SEGMENTS) + quarter for quarter in range(4)]) * np.pi / 2
    signs = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], CORNER_SEGMENTS, axis=0)
    centres = signs * (length / 2 - corner, width / 2 - corner)
    rings = []
    for side, latitudes_deg in ((bevel, (-90, -60, -30, 0)), (height - bevel, (0, 30, 60, 90))):
        for latitude in np.radians(latitudes_deg):
            radius = corner - bevel * (1 - np.cos(latitude))
            outline = centres + radius * _stack(np.cos(angles), np.sin(angles))
            rings.append(_stack(*np.vstack([outline, outline[:1]]).T, side + bevel * np.sin(latitude)))
    return _from_above(_capped(np.array(rings)))


def rectangle(length: float, width: float) -> Mesh:
    """In the plane z = 0, facing up."""
    return _from_above(_stack(np.array([-length, length]) / 2, np.array([[-width], [width]]) / 2, 0))


def _stack(*coordinates: ArrayLike) -> Array:
    return np.stack(np.broadcast_arrays(*coordinates), axis=-1).astype(float)


def _capped(rings: Array) -> Array:
    """Closed rings (rows, columns, 3), with each end drawn in to its middle."""
    first, last = (np.broadcast_to(ring[:-1].mean(axis=0), ring.shape) for ring in (rings[0], rings[-1]))
    return np.array([first, *rings, last])


def _from_above(points: Array) -> Mesh:
    """With a texture that is projected from above, and spans the outline."""
    flat = points[..., :2] * (1, -1)
    return _grid_mesh(points, (flat - flat.min(axis=(0, 1))) / np.ptp(flat, axis=(0, 1)))


def _grid_mesh(points: Array, uv: Array) -> Mesh:
    """Two triangles for each cell of a grid of points (rows, columns, 3), but for those with no area."""
    index = np.arange(points[..., 0].size, dtype=np.int32).reshape(points.shape[:2])
    corners = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1).reshape(-1, 4)
    faces = np.vstack([corners[:, [0, 1, 2]], corners[:, [0, 2, 3]]])
    vertices = points.reshape(-1, 3)
    first, second, third = vertices[faces.T]
    areas = np.linalg.norm(np.cross(second - first, third - first), axis=1)
    return Mesh(vertices, faces[areas > 1e-9 * areas.max()], uv.reshape(-1, 2))
