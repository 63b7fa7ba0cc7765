"""The geoms of an MjvScene as one array, and the single-precision matrices that OpenGL makes of them."""

import ctypes

import mujoco
import numpy as np

MUJOCO_VERSION = "3.3.7"  # whose mjvGeom and whose drawing passes this package repeats
GEOM_DTYPE = np.dtype(
    [(name, "i4") for name in ("type", "dataid", "objtype", "objid", "category", "matid", "texcoord", "segid")]
    + [("size", "f4", 3), ("pos", "f4", 3), ("mat", "f4", (3, 3)), ("rgba", "f4", 4)]
    + [(name, "f4") for name in ("emission", "specular", "shininess", "reflectance")]
    + [("label", "S100"), ("camdist", "f4"), ("modelrbound", "f4"), ("transparent", "u1")],
    align=True,
)
PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
SPHERE = int(mujoco.mjtGeom.mjGEOM_SPHERE)
CAPSULE = int(mujoco.mjtGeom.mjGEOM_CAPSULE)
ELLIPSOID = int(mujoco.mjtGeom.mjGEOM_ELLIPSOID)
CYLINDER = int(mujoco.mjtGeom.mjGEOM_CYLINDER)
GEOM_BOX = int(mujoco.mjtGeom.mjGEOM_BOX)
MESH = int(mujoco.mjtGeom.mjGEOM_MESH)
OPAQUE_ALPHA = 0.995
APPEARANCE_FIELDS = ("type", "dataid", "matid", "texcoord", "size", "rgba", "emission", "specular", "shininess")


def geom_array(scene: mujoco.MjvScene) -> np.ndarray:
    """A view of every slot of the scene, valid while the scene lives."""
    address = scene.geoms[0].size.ctypes.data - GEOM_DTYPE.fields["size"][1]  # type: ignore[index]
    return np.frombuffer((ctypes.c_char * (scene.maxgeom * GEOM_DTYPE.itemsize)).from_address(address), GEOM_DTYPE)


def appearances(geoms: np.ndarray) -> np.ndarray:
    """A row for each geom of all that decides its pixels, but for its pose."""
    return np.column_stack([geoms[name] for name in APPEARANCE_FIELDS])


def is_opaque(geoms: np.ndarray) -> np.ndarray:
    return geoms["rgba"][:, 3].astype(float) >= OPAQUE_ALPHA


def is_behind(eye: np.ndarray, geoms: np.ndarray) -> np.ndarray:
    """For each plane, whether the eye is behind it."""
    return ((eye - geoms["pos"]) * geoms["mat"][:, :, 2]).sum(axis=1) < 0


def blending_order(eye: np.ndarray, geoms: np.ndarray) -> list[int]:
    """The transparent geoms that show at all, nearest first."""
    distances = {}
    for index in np.flatnonzero(~is_opaque(geoms) & (geoms["rgba"][:, 3] > 0)).tolist():
        geom = geoms[index]
        distance = np.sqrt(np.square(geom["pos"] - eye).sum()) - _bounding_radius(geom)
        distances[index] = 1e10 if geom["type"] == PLANE else distance
    return sorted(distances, key=distances.__getitem__)


def _bounding_radius(geom: np.void) -> np.float32:
    if geom["objtype"] == int(mujoco.mjtObj.mjOBJ_GEOM):
        return geom["modelrbound"]
    size = geom["size"]
    x, y, z = size
    radii = {SPHERE: x, CAPSULE: x + z, CYLINDER: np.sqrt(x * x + z * z), GEOM_BOX: np.sqrt(x * x + y * y + z * z)}
    return radii.get(geom["type"], size.max())


def top_face(mirror: np.ndarray) -> np.ndarray:
    """The reflecting plane of a plane or a box, given and returned as an array of one geom."""
    face = mirror.copy()
    if face["type"][0] == GEOM_BOX:
        face["type"] = PLANE
        face["pos"] += face["size"][:, 2:] * face["mat"][:, :, 2]
    return face


def reflection(face: np.void) -> np.ndarray:
    """The 4x4 matrix that mirrors the world in a plane."""
    outer = np.outer(face["mat"][:, 2], face["mat"][:, 2])
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] -= 2 * outer
    matrix[:3, 3] = 2 * (outer * face["pos"]).sum(axis=1)
    return matrix


def clip_plane(face: np.void) -> np.ndarray:
    """Positive behind the mirror, where reflections lie."""
    normal = face["mat"][:, 2]
    return np.append(-normal, (face["pos"] * normal).sum()).astype(float)


def poses(geoms: np.ndarray) -> np.ndarray:
    matrices = np.zeros((len(geoms), 4, 4), np.float32)
    matrices[:, :3, :3] = geoms["mat"]
    matrices[:, :3, 3] = geoms["pos"]
    matrices[:, 3, 3] = 1
    return matrices


def mesa_matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The product of 4x4 matrices, rounded as Mesa rounds it: term by term, from the left."""
    terms = [left[:, k, None] * right[..., None, k, :] for k in range(4)]
    return terms[0] + terms[1] + terms[2] + terms[3]
