"""A model's meshes as indexed vertices that carry the values of MuJoCo's display lists."""

from typing import NamedTuple

import mujoco
import numpy as np
from numba import njit

CREASE_COSINE = 0.8  # further than this from its face's normal, an untextured corner is shaded flat


class Meshes(NamedTuple):
    """The positions and faces of all of a model's meshes, in arrays that the kernels can take."""

    points: np.ndarray  # (3, points): a row per axis, so that projecting them vectorises
    faces: np.ndarray  # (faces, 3), counted from the mesh's first point
    first_point: np.ndarray  # (meshes + 1,)
    first_face: np.ndarray  # (meshes + 1,)
    half_size: np.ndarray  # (meshes, 3) of a box round the mesh's origin
    largest: int  # number of points or faces in one mesh

    @staticmethod
    def of(model: mujoco.MjModel) -> "Meshes":
        return Meshes(
            np.ascontiguousarray(model.mesh_vert.T),
            model.mesh_face.astype(np.uint32),
            np.append(model.mesh_vertadr, model.nmeshvert),
            np.append(model.mesh_faceadr, model.nmeshface),
            np.maximum.reduceat(np.abs(model.mesh_vert), model.mesh_vertadr),
            int(max(model.mesh_vertnum.max(), model.mesh_facenum.max())),
        )


def indexed_vertices(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows of position, normal and texture coordinate, and each face's three rows."""
    mesh = np.repeat(np.arange(model.nmesh), model.mesh_facenum)
    points = model.mesh_face + model.mesh_vertadr[mesh, None]
    corners = np.zeros((model.nmeshface, 3, 8), np.float32)
    corners[..., :3] = model.mesh_vert.take(points, axis=0)
    corners[..., 3:6] = model.mesh_normal.take(model.mesh_facenormal + model.mesh_normaladr[mesh, None], axis=0)
    textured = model.mesh_texcoordadr[mesh] >= 0
    coordinates = model.mesh_facetexcoord[textured] + model.mesh_texcoordadr[mesh[textured], None]
    corners[textured, :, 6:] = model.mesh_texcoord.take(coordinates, axis=0)
    corners[~textured] = _flatten_creases(corners[~textured])
    vertices, indices = _merge_vertices(corners.reshape(-1, 8), points.ravel(), model.nmeshvert)
    return vertices, indices.reshape(-1, 3)


def _flatten_creases(corners: np.ndarray) -> np.ndarray:
    """In single precision and in MuJoCo's order of operations, since the last bit can reach a pixel."""
    flat = np.cross(corners[:, 1, :3] - corners[:, 0, :3], corners[:, 2, :3] - corners[:, 0, :3])
    length = np.sqrt((flat * flat).sum(axis=1, keepdims=True))
    tiny = np.float32(1e-10)
    flat = np.where(length < tiny, np.array([0, 0, 1], np.float32), flat * (1 / np.maximum(length, tiny)))[:, None]
    creased = (corners[..., 3:6] * flat).sum(axis=2, keepdims=True).astype(float) < CREASE_COSINE
    corners[..., 3:6] = np.where(creased, flat, corners[..., 3:6])
    return corners


@njit(cache=True)
def _merge_vertices(corners: np.ndarray, points: np.ndarray, point_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Packs the distinct corners at the front. Those of one point are chained, newest first."""
    newest = np.full(point_count, -1, np.int32)
    older = np.empty(len(corners), np.int32)
    indices = np.empty(len(corners), np.uint32)
    count = 0
    for corner in range(len(corners)):
        match = newest[points[corner]]
        while match >= 0:
            same = True
            for column in range(3, 8):
                same &= corners[match, column] == corners[corner, column]
            if same:
                break
            match = older[match]
        if match < 0:
            match = count
            count = count + 1
            for column in range(8):
                corners[match, column] = corners[corner, column]
            older[match] = newest[points[corner]]
            newest[points[corner]] = match
        indices[corner] = match
    return corners[:count], indices
