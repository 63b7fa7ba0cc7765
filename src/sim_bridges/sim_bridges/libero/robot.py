"""LIBERO's Panda as a Robot."""

import copy
import gc
from typing import Literal

import mujoco
import numpy as np

from sim_bridges.libero import drift, panda
from sim_bridges.libero.simulation import LiberoSimulation
from sim_bridges.libero.suite import LIBERO_STEP_BUDGETS
from sim_bridges.libero.tasks import LiberoTask, suite_tasks
from sim_bridges.mujoco_world.objects import ObjectReader, solid_geoms
from vla_core.geometry import Array, Pose
from vla_core.robot import Frame, Masks, Robot, RobotState
from vla_core.scene import Scene
from vla_core.suite import EpisodeSetup

# Labels in everyday words, for the assets whose own names do not say what they are.
LABELS_BY_ASSET = {
    "alphabet_soup": "alphabet soup can",
    "bbq_sauce": "bbq sauce bottle",
    "butter": "butter box",
    "chefmate_8_frypan": "frying pan",
    "chocolate_pudding": "chocolate pudding box",
    "cookies": "cookie box",
    "cream_cheese": "cream cheese box",
    "ketchup": "ketchup bottle",
    "milk": "milk carton",
    "new_salad_dressing": "salad dressing bottle",
    "orange_juice": "orange juice carton",
    "porcelain_mug": "white porcelain mug",
    "salad_dressing": "salad dressing bottle",
    "tomato_sauce": "tomato sauce can",
    "wooden_two_layer_shelf": "wooden cabinet shelf",
}


class LiberoRobot(Robot):
    """Loads each LIBERO task as it is asked for, and checks the standard ones for drift."""

    simulation: LiberoSimulation

    def __init__(
        self, render: Literal["exact", "fast"] = "exact", allow_drift: bool = False, noisy_depth: bool = False
    ) -> None:
        self._render = render
        self._allow_drift = allow_drift
        self._noisy_depth = noisy_depth
        self._loaded = False
        self._pending_pixel_check: mujoco.MjData | None = None  # the state whose pixels the reference holds

    def reset(self, setup: EpisodeSetup) -> None:
        task = suite_tasks(setup.suite)[setup.task]
        if not (self._loaded and task == self.simulation.task):
            self._load(task, checked=setup.suite in LIBERO_STEP_BUDGETS and not self._allow_drift)
        self.simulation.reset(setup.episode, setup.seed)
        self._cameras.draw_sensors(setup.seed, setup.episode)

    def _load(self, task: LiberoTask, checked: bool) -> None:
        self.close()
        simulation = LiberoSimulation(task)
        self.simulation = simulation
        gc.collect()  # the last scene is a cycle of few objects and many megabytes
        measured = drift.probe(simulation)
        if checked:
            drift.check(task, measured)
        self._pending_pixel_check = copy.copy(simulation.seen) if checked else None
        model = simulation.model
        self.spec = panda.panda_spec(model, simulation.seen)
        self._cameras = panda.cameras(model, self._render, self._noisy_depth)
        joints = [model.joint(name).id for name in self.spec.joint_names]
        self._qpos_addresses = model.jnt_qposadr[joints]
        self._dof_addresses = model.jnt_dofadr[joints]
        self._objects = ObjectReader(model, _object_names(simulation), (panda.COLLISION_GROUP,))
        self._loaded = True

    def _check_pixels(self, data: mujoco.MjData) -> None:
        """Before a scene's first frame, so that a sweep which asks for none never starts OpenGL."""
        cameras = self._cameras if self._render == "exact" else panda.cameras(self.simulation.model, "plain")
        frames = [cameras.render(data, camera.name, False).rgb for camera in self.spec.cameras]
        if cameras is not self._cameras:
            cameras.close()
        drift.check(self.simulation.task, drift.thumbnails(frames))

    def apply(self, action: Array) -> None:
        self.simulation.step(action)

    def state(self) -> RobotState:
        positions = self.simulation.qpos[self._qpos_addresses]
        velocities = self.simulation.qvel[self._dof_addresses]
        width = float(positions[-2] - positions[-1])
        return RobotState(positions, velocities, panda.tool_pose(self.simulation.seen), width)

    def frame(self, camera: str, depth: bool = False) -> Frame:
        if self._pending_pixel_check is not None:
            self._check_pixels(self._pending_pixel_check)
            self._pending_pixel_check = None
        return self._cameras.render(self.simulation.seen, camera, depth)

    def detailed_frame(self, camera: str, min_height: int) -> Frame:
        return self._cameras.render(self.simulation.seen, camera, True, min_height)

    def masks(self, camera: str) -> Masks:
        by_name = dict(sorted(self._objects.named.items(), key=lambda entry: entry[1]))  # as in `scene`
        return self._cameras.masks(self.simulation.seen, camera, by_name)

    def camera_pose(self, camera: str) -> Pose:
        return self._cameras.pose(self.simulation.seen, camera)

    def scene(self) -> Scene:
        """Sorted by name: the task file lists the objects of interest first."""
        return Scene(tuple(sorted(self._objects.read(self.simulation.seen), key=lambda item: item.name)))

    def succeeded(self) -> bool:
        return self.simulation.success

    def close(self) -> None:
        if self._loaded:
            self._loaded = False
            self._cameras.close()


def _object_names(simulation: LiberoSimulation) -> dict[int, tuple[str, str]]:
    """The name and label of each solid child of the world but the robot, by its body's id."""
    model = simulation.model
    listed = {model.body(item.root_body).id: item for item in (*simulation.env.objects, *simulation.env.fixtures)}
    robot_root = model.body_rootid[model.body(panda.HAND_BODY).id]
    named = {}
    for root in np.unique(model.body_rootid):
        if root == robot_root or not len(solid_geoms(model, root)):
            continue
        if root in listed:
            name = listed[root].name
            asset = name.rstrip("_0123456789")
            label = LABELS_BY_ASSET.get(asset, asset)
        else:
            name = model.body(root).name if root else "room"
            label = name
        named[root] = name, label.replace("_", " ")
    return named
