"""Scene objects from a MuJoCo model: their collision shapes, colours, poses and articulated parts."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sim_bridges.mujoco_world.appearance import object_colours
from sim_bridges.mujoco_world.assets.detached import NOTHING_DETACHED, DetachedAssets
from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import Articulation, SceneObject, Shape, ShapeKind

# Anything else is shown as its bounding box.
ROUND_GEOM_KINDS: dict[int, ShapeKind] = {
    int(mujoco.mjtGeom.mjGEOM_SPHERE): "sphere",
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): "capsule",
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): "cylinder",
}
PLANE_AS_BOX = np.array([0, 0, -0.05, 3, 3, 0.05])  # a plane, as a slab's centre and half size
MAX_KNOB_SIZE_M = 0.12  # a larger part on a hinge is a door


def mujoco_pose(position: Array, wxyz: Array) -> Pose:
    w, x, y, z = wxyz.tolist()
    return Pose(vector3(position), (x, y, z, w))


def free_joint_values(pose: Pose) -> list[float]:
    return [*pose.xyz, pose.xyzw[3], *pose.xyzw[:3]]


def solid_geoms(model: mujoco.MjModel, root: int) -> np.ndarray:
    """The colliding geoms of a child of the world and of all that hangs from it."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.body_rootid[model.geom_bodyid] == root))


def bodies_touching(model: mujoco.MjModel, data: mujoco.MjData, root: str) -> np.ndarray:
    """The ids of the world's children in every contact of the child `root`, its own among them."""
    pairs = model.body_rootid[model.geom_bodyid[data.contact.geom]]
    return np.ravel(pairs[(pairs == model.body(root).id).any(axis=1)])


class ObjectReader:
    """Reads objects' shapes once, and their poses on each call. A drawer, door or knob is an object of its own."""

    def __init__(
        self,
        model: mujoco.MjModel,
        named: Mapping[int, tuple[str, str]],
        hidden_groups: Collection[int] = (),
        assets: DetachedAssets = NOTHING_DETACHED,
    ) -> None:
        """`named` gives the name and label of each body to read. They are children of the world.

        Geoms of the `hidden_groups` are not drawn, so they give no colour.
        """
        self.named = named
        self._model = model
        at_rest = mujoco.MjData(model)
        mujoco.mj_kinematics(model, at_rest)
        self._bodies: list[tuple[int, SceneObject]] = []
        for root, (name, label) in named.items():
            colours = object_colours(model, at_rest, root, hidden_groups, assets)
            self._add_object(at_rest, root, name, label, colours)

    @property
    def moving_bodies(self) -> dict[int, str]:
        """The name of each loose object and jointed part, by its body's id."""
        return {int(body): item.name for body, item in self._bodies if item.movable or item.parent}

    def _add_object(self, at_rest: mujoco.MjData, root: int, name: str, label: str, colours: tuple[str, ...]) -> None:
        model = self._model
        geoms = solid_geoms(model, root)
        welded = model.body_weldid[model.geom_bodyid[geoms]]
        geom_bodies = np.where(model.body_dofnum[welded] == 1, welded, root)  # a part has one degree of freedom
        parts: list[tuple[int, SceneObject]] = []
        for body in np.unique(geom_bodies):
            pose = mujoco_pose(at_rest.xpos[body], at_rest.xquat[body])
            shapes = _shapes(model, at_rest, geoms[geom_bodies == body], pose)
            item = SceneObject(name, label, bool(model.body_dofnum[body] == 6), pose, shapes, colours=colours)
            if body == root:
                self._bodies.append((body, item))
            else:
                parts.append((body, item))
        parts.sort(key=lambda part: -part[1].bounds.centre[2])  # they are numbered from the top
        for number, (body, part) in enumerate(parts, start=1):
            kind = self._part_kind(body, part)
            part_name = f"{name}_{kind}_{number}" if len(parts) > 1 else f"{name}_{kind}"
            self._bodies.append((body, replace(part, name=part_name, label=kind, parent=name)))

    def _part_kind(self, body: int, part: SceneObject) -> str:
        if self._model.jnt_type[self._model.body_jntadr[body]] == mujoco.mjtJoint.mjJNT_SLIDE:
            return "drawer"
        return "door" if part.bounds.size.max() > MAX_KNOB_SIZE_M else "knob"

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
        lower, upper = model.jnt_range[joint].tolist() if model.jnt_limited[joint] else (0.0, np.pi)
        return Articulation(
            "slide" if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE else "hinge",
            vector3(data.xaxis[joint]),
            vector3(data.xanchor[joint]),
            float(data.qpos[model.jnt_qposadr[joint]]),
            lower,
            upper,
        )


def _shapes(model: mujoco.MjModel, data: mujoco.MjData, geoms: np.ndarray, frame: Pose) -> tuple[Shape, ...]:
    """Rounded, so that they do not depend on where the object stood when they were read."""
    planes = model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_PLANE)
    boxes = np.where(planes[:, None], PLANE_AS_BOX, model.geom_aabb[geoms])
    rotations = data.geom_xmat[geoms].reshape(-1, 3, 3)
    centres = frame.local(data.geom_xpos[geoms] + (rotations @ boxes[:, :3, None])[..., 0]).round(9)
    quaternions = Rotation.from_matrix((frame.rotation.T @ rotations).round(9)).as_quat().tolist()
    return tuple(
        Shape(ROUND_GEOM_KINDS.get(int(kind), "box"), Pose(vector3(centre), tuple(xyzw)), vector3(half_size))
        for kind, centre, xyzw, half_size in zip(
            model.geom_type[geoms], centres, quaternions, boxes[:, 3:], strict=True
        )
    )
