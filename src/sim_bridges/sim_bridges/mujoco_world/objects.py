"""Reads objects, with their colliding shapes and moving parts, out of a MuJoCo model."""

from collections.abc import Mapping
from dataclasses import replace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import Articulation, SceneObject, Shape, ShapeKind

# Anything else is shown as its bounding box.
ROUND: dict[int, ShapeKind] = {
    int(mujoco.mjtGeom.mjGEOM_SPHERE): "sphere",
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): "capsule",
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): "cylinder",
}
GROUND = np.array([0, 0, -0.05, 3, 3, 0.05])  # a plane, as a slab's centre and half size
KNOB_SIZE = 0.12  # m; a larger part on a hinge is a door


def mujoco_pose(position: Array, wxyz: Array) -> Pose:
    w, x, y, z = wxyz.tolist()
    return Pose(vector3(position), (x, y, z, w))


def free_joint_values(pose: Pose) -> list[float]:
    return [*pose.xyz, pose.xyzw[3], *pose.xyzw[:3]]


def solid_geoms(model: mujoco.MjModel, root: int) -> np.ndarray:
    """The colliding geoms of a child of the world and of all that hangs from it."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.body_rootid[model.geom_bodyid] == root))


class ObjectReader:
    def __init__(self, model: mujoco.MjModel, named: Mapping[int, tuple[str, str]]) -> None:
        """`named` gives the name and label of each body to read. They are children of the world."""
        self._model, self.named, rest = model, named, mujoco.MjData(model)
        mujoco.mj_kinematics(model, rest)
        self._bodies: list[tuple[int, SceneObject]] = []
        for root, (name, label) in named.items():
            geoms = solid_geoms(model, root)
            welded = model.body_weldid[model.geom_bodyid[geoms]]
            bodies = np.where(model.body_dofnum[welded] == 1, welded, root)
            parts: list[tuple[int, SceneObject]] = []
            for body in np.unique(bodies):
                pose = mujoco_pose(rest.xpos[body], rest.xquat[body])
                shapes = _shapes(model, rest, geoms[bodies == body], pose)
                found = SceneObject(name, label, bool(model.body_dofnum[body] == 6), pose, shapes)
                (self._bodies if body == root else parts).append((body, found))
            parts.sort(key=lambda part: -part[1].bounds.centre[2])
            for number, (body, part) in enumerate(parts, start=1):
                slides = model.jnt_type[model.body_jntadr[body]] == mujoco.mjtJoint.mjJNT_SLIDE
                kind = "drawer" if slides else "door" if part.bounds.size.max() > KNOB_SIZE else "knob"
                own_name = f"{name}_{kind}" + f"_{number}" * (len(parts) > 1)
                self._bodies.append((body, replace(part, name=own_name, label=kind, parent=name)))

    def read(self, data: mujoco.MjData) -> list[SceneObject]:
        return [
            replace(
                item,
                pose=mujoco_pose(data.xpos[body], data.xquat[body]),
                joint=self._joint(data, self._model.body_jntadr[body]) if item.parent else None,
            )
            for body, item in self._bodies
        ]

    def _joint(self, data: mujoco.MjData, joint: int) -> Articulation:
        model = self._model
        return Articulation(
            "slide" if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE else "hinge",
            vector3(data.xaxis[joint]),
            vector3(data.xanchor[joint]),
            float(data.qpos[model.jnt_qposadr[joint]]),
            *(model.jnt_range[joint].tolist() if model.jnt_limited[joint] else (0.0, np.pi)),
        )


def _shapes(model: mujoco.MjModel, data: mujoco.MjData, geoms: np.ndarray, frame: Pose) -> tuple[Shape, ...]:
    """Rounded, so that they do not depend on where the object stood when they were read."""
    planes = model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_PLANE)
    boxes = np.where(planes[:, None], GROUND, model.geom_aabb[geoms])
    rotations = data.geom_xmat[geoms].reshape(-1, 3, 3)
    centres = frame.local(data.geom_xpos[geoms] + (rotations @ boxes[:, :3, None])[..., 0]).round(9)
    quaternions = Rotation.from_matrix((frame.rotation.T @ rotations).round(9)).as_quat().tolist()
    return tuple(
        Shape(ROUND.get(int(kind), "box"), Pose(vector3(centre), tuple(xyzw)), vector3(half_size))
        for kind, centre, xyzw, half_size in zip(
            model.geom_type[geoms], centres, quaternions, boxes[:, 3:], strict=True
        )
    )
