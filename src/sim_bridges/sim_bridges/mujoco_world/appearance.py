"""The colours of a MuJoCo model's objects, from samples of their visible surfaces. Nothing is rendered."""

from collections.abc import Collection
from itertools import product

import mujoco
import numpy as np

from sim_bridges.mujoco_world.assets.detached import NOTHING_DETACHED, DetachedAssets
from vla_core.colours import colours_of
from vla_core.geometry import Array

SHOWN_GROUPS = frozenset((0, 1, 2))  # MuJoCo's default
DEFAULT_GEOM_RGBA = (0.5, 0.5, 0.5, 1.0)  # any other overrides the geom's material
MIN_ALPHA = 0.05
MAX_MESH_SAMPLES = 512
COVERED_BELOW = 0.999  # a sample within this share of another geom's extent is hidden by it
FACE_OFFSETS = (-0.75, -0.25, 0.25, 0.75)
# Points on the faces of a cube from -1 to 1.
CUBE_SAMPLES = np.array(
    [np.roll(point, axis) for axis in range(3) for point in product((-1, 1), FACE_OFFSETS, FACE_OFFSETS)]
)
TEXTURE_SAMPLES_UV = np.random.default_rng(0).random((len(CUBE_SAMPLES), 2))  # for a geom without coordinates


def object_colours(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    root: int,
    hidden_groups: Collection[int] = (),
    assets: DetachedAssets = NOTHING_DETACHED,
) -> tuple[str, ...]:
    """The colour names of a child of the world, with all that hangs from it."""
    shown = np.isin(model.geom_group, list(SHOWN_GROUPS.difference(hidden_groups)))
    geoms = np.flatnonzero(shown & (model.body_rootid[model.geom_bodyid] == root))
    geoms = np.array([geom for geom in geoms if _rgba(model, geom)[3] > MIN_ALPHA], int)
    is_mesh = model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_MESH)
    samples = [_mesh_samples(model, assets, geom) for geom in geoms[is_mesh]]
    if not is_mesh.all():
        samples += _primitive_samples(model, assets, data, geoms[~is_mesh])
    if not samples:
        return ()
    rgb, areas = zip(*samples, strict=True)
    return colours_of(np.concatenate(rgb), np.concatenate(areas))


def _mesh_samples(model: mujoco.MjModel, assets: DetachedAssets, geom: int) -> tuple[Array, Array]:
    """The colour at the middle of some of its faces, and the area that each stands for."""
    holder, mesh = assets.locate_mesh(model, model.geom_dataid[geom])
    face_count = holder.mesh_facenum[mesh]
    stride = face_count // MAX_MESH_SAMPLES + 1
    faces = holder.mesh_faceadr[mesh] + np.arange(0, face_count, stride)
    corners = holder.mesh_vert[holder.mesh_vertadr[mesh] + holder.mesh_face[faces]]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    if holder.mesh_texcoordadr[mesh] < 0:
        uv = np.resize(TEXTURE_SAMPLES_UV, (len(faces), 2))
    else:
        uv = holder.mesh_texcoord[holder.mesh_texcoordadr[mesh] + holder.mesh_facetexcoord[faces]].mean(axis=1)
    return _surface_rgb(model, assets, geom, uv), stride * areas


def _primitive_samples(
    model: mujoco.MjModel, assets: DetachedAssets, data: mujoco.MjData, geoms: np.ndarray
) -> list[tuple[Array, Array]]:
    """The same for each primitive. What another one covers, as a label covers a can, has no area."""
    half_sizes = np.maximum(model.geom_aabb[geoms, 3:], 1e-6)
    rotations = data.geom_xmat[geoms].reshape(-1, 3, 3)
    centres = data.geom_xpos[geoms]
    kinds = model.geom_type[geoms]
    on_unit_shapes = CUBE_SAMPLES / _extent(kinds, np.tile(CUBE_SAMPLES, (len(geoms), 1, 1)))[..., None]
    points = (on_unit_shapes * half_sizes[:, None]) @ rotations.transpose(0, 2, 1) + centres[:, None]
    in_each_frame = (points.reshape(1, -1, 3) - centres[:, None]) @ rotations / half_sizes[:, None]
    exposed = (_extent(kinds, in_each_frame) >= COVERED_BELOW).all(axis=0).reshape(points.shape[:2])
    face_areas = 4 * half_sizes.prod(axis=1, keepdims=True) / half_sizes
    areas = exposed * face_areas[:, np.abs(CUBE_SAMPLES).argmax(axis=1)] / len(FACE_OFFSETS) ** 2
    return [
        (_surface_rgb(model, assets, geom, TEXTURE_SAMPLES_UV), area) for geom, area in zip(geoms, areas, strict=True)
    ]


def _extent(kinds: np.ndarray, points: Array) -> Array:
    """For points (geoms, n, 3) in units of each geom's half size: 1 on its surface, and less inside it."""
    radius = np.linalg.norm(points[..., :2], axis=-1)
    geom = mujoco.mjtGeom
    is_ball = np.isin(kinds, (int(geom.mjGEOM_SPHERE), int(geom.mjGEOM_ELLIPSOID)))
    is_rod = np.isin(kinds, (int(geom.mjGEOM_CYLINDER), int(geom.mjGEOM_CAPSULE)))
    extents = [np.hypot(radius, points[..., 2]), np.maximum(radius, np.abs(points[..., 2]))]
    return np.select([is_ball[:, None], is_rod[:, None]], extents, np.abs(points).max(axis=-1))


def _rgba(model: mujoco.MjModel, geom: int) -> Array:
    material = model.geom_matid[geom]
    uses_material = material >= 0 and tuple(model.geom_rgba[geom]) == DEFAULT_GEOM_RGBA
    return np.asarray(model.mat_rgba[material] if uses_material else model.geom_rgba[geom], float)


def _surface_rgb(model: mujoco.MjModel, assets: DetachedAssets, geom: int, uv: Array) -> Array:
    """RGB values from 0 to 255, at texture coordinates (n, 2)."""
    tint = _rgba(model, geom)[:3]
    material = model.geom_matid[geom]
    texture = model.mat_texid[material, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)] if material >= 0 else -1
    if texture < 0:
        return np.tile(255 * tint, (len(uv), 1))
    image = assets.pixels(model, texture)
    height, width, _ = image.shape
    columns, rows = (uv % 1 * (width - 1, height - 1)).astype(int).T
    return np.asarray(image[rows, columns, :3] * tint)
