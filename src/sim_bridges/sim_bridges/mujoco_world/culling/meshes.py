"""A model's meshes as indexed vertices that carry the values of MuJoCo's display lists."""

from typing import NamedTuple

import mujoco
import numpy as np
from numba import njit

from sim_bridges.mujoco_world.assets.detached import DetachedAssets
from sim_bridges.mujoco_world.assets.visual_meshes import VisualMesh

CREASE_COSINE = 0.8  # further than this from its face's normal, an untextured corner is shaded flat


class Meshes(NamedTuple):
    """The positions and faces of all of a model's meshes, in arrays that the kernels can take."""

    points: np.ndarray  # (3, points): a row per axis, so that projecting them vectorises
    faces: np.ndarray  # (faces, 3), counted from the mesh's first point
    first_point: np.ndarray  # (meshes + 1,)
    first_face: np.ndarray  # (meshes + 1,)
    half_size: np.ndarray  # (meshes, 3) of a box round the mesh's origin
    largest: int  # number of points or faces in one mesh


class _IndexedMesh(NamedTuple):
    points: np.ndarray  # (3, points)
    faces: np.ndarray
    vertices: np.ndarray  # distinct rows of position, normal and texture coordinate
    indices: np.ndarray  # each face's three rows


def gather_meshes(model: mujoco.MjModel, assets: DetachedAssets) -> tuple[Meshes, np.ndarray, np.ndarray]:
    """All of a model's meshes, their vertices as OpenGL takes them, and each face's three rows of those."""
    each = [
        _indexed_detached(assets.meshes[mesh]) if mesh in assets.meshes else _indexed(model, mesh)
        for mesh in range(model.nmesh)
    ]
    first_point = np.cumsum([0, *(mesh.points.shape[1] for mesh in each)], dtype=np.int64)
    first_face = np.cumsum([0, *(len(mesh.faces) for mesh in each)], dtype=np.int64)
    first_vertex = np.cumsum([0, *(len(mesh.vertices) for mesh in each[:-1])], dtype=np.uint32)
    meshes = Meshes(
        np.hstack([mesh.points for mesh in each]),
        np.vstack([mesh.faces for mesh in each]),
        first_point,
        first_face,
        np.array([np.abs(mesh.points).max(axis=1) for mesh in each]),
        int(max(np.diff(first_point).max(), np.diff(first_face).max())),
    )
    indices = np.vstack([mesh.indices + first for mesh, first in zip(each, first_vertex, strict=True)])
    return meshes, np.vstack([mesh.vertices for mesh in each]), indices


def _indexed_detached(source: VisualMesh) -> _IndexedMesh:
    record = source.mapped("indexed-1", lambda: _indexed(source.load(), 0)._asdict())  # renumber it with `_indexed`
    return _IndexedMesh(*(record[name] for name in _IndexedMesh._fields))


def _indexed(model: mujoco.MjModel, mesh: int) -> _IndexedMesh:
    points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    rows = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    faces = model.mesh_face[rows]
    corners = np.zeros((len(faces), 3, 8), np.float32)
    corners[..., :3] = points.take(faces, axis=0)
    corners[..., 3:6] = model.mesh_normal[model.mesh_normaladr[mesh] :].take(model.mesh_facenormal[rows], axis=0)
    if model.mesh_texcoordadr[mesh] >= 0:
        coordinates = model.mesh_texcoord[model.mesh_texcoordadr[mesh] :]
        corners[..., 6:] = coordinates.take(model.mesh_facetexcoord[rows], axis=0)
    else:
        corners = _flatten_creases(corners)
    vertices, indices = _merge_vertices(corners.reshape(-1, 8), faces.ravel(), len(points))
    return _IndexedMesh(points.T.copy(), faces.astype(np.uint32), vertices, indices.reshape(-1, 3))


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
