"""Reads an object's colliding shapes out of a MuJoCo model."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape, ShapeKind

# Anything else is shown as its bounding box.
ROUND: dict[int, ShapeKind] = {
    int(mujoco.mjtGeom.mjGEOM_SPHERE): "sphere",
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): "capsule",
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): "cylinder",
}
GROUND = np.array([0, 0, -0.05, 3, 3, 0.05])  # a plane, as a slab's centre and half size


def mujoco_pose(position: Array, wxyz: Array) -> Pose:
    w, x, y, z = wxyz.tolist()
    return Pose(vector3(position), (x, y, z, w))


def free_joint_values(pose: Pose) -> list[float]:
    return [*pose.xyz, pose.xyzw[3], *pose.xyzw[:3]]


def solid_geoms(model: mujoco.MjModel, root: int) -> np.ndarray:
    """The colliding geoms of a child of the world and of all that hangs from it."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.body_rootid[model.geom_bodyid] == root))


def read_object(model: mujoco.MjModel, data: mujoco.MjData, geoms: np.ndarray, name: str, label: str) -> SceneObject:
    root = model.body_rootid[model.geom_bodyid[geoms[0]]]
    pose = mujoco_pose(data.xpos[root], data.xquat[root])
    planes = model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_PLANE)
    boxes = np.where(planes[:, None], GROUND, model.geom_aabb[geoms])
    rotations = data.geom_xmat[geoms].reshape(-1, 3, 3)
    centres = pose.local(data.geom_xpos[geoms] + (rotations @ boxes[:, :3, None])[..., 0])
    quaternions = Rotation.from_matrix(pose.rotation.T @ rotations).as_quat().tolist()
    shapes = tuple(
        Shape(ROUND.get(int(kind), "box"), Pose(vector3(centre), tuple(xyzw)), vector3(half_size))
        for kind, centre, xyzw, half_size in zip(
            model.geom_type[geoms], centres, quaternions, boxes[:, 3:], strict=True
        )
    )
    return SceneObject(name, label, bool(model.body_dofnum[root] == 6), pose, shapes)
