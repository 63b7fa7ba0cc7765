"""LIBERO's Panda as a Robot."""

import gc
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from sim_bridges.libero import drift, panda
from sim_bridges.libero.assets import PRO_TYPES
from sim_bridges.libero.goal_conditions import goal_conditions
from sim_bridges.libero.simulation import SETTLING_STEPS, LiberoSimulation
from sim_bridges.libero.start_check import start_problems
from sim_bridges.libero.suite import LIBERO_STEP_BUDGETS
from sim_bridges.libero.tasks import LiberoTask, suite_tasks
from sim_bridges.mujoco_world.finger_contacts import ObjectSampler
from sim_bridges.mujoco_world.objects import ObjectReader, solid_geoms
from vla_core.geometry import Array, Pose
from vla_core.ground_truth import GoalCondition, ObjectSamples
from vla_core.robot import Frame, Masks, Robot, RobotState
from vla_core.scene import Scene
from vla_core.suite import EpisodeSetup

if TYPE_CHECKING:
    from sim_bridges.libero.sensor_noise import SensorNoise

NOISY_CAMERA = "main"  # the one that LIBERO-Plus corrupts
# Labels in everyday words, for the assets whose own names do not say what they are.
LABELS_BY_ASSET = {
    "alphabet_soup": "alphabet soup can",
    "bbq_sauce": "bbq sauce bottle",
    "black_bowl": "akita black bowl",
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
    "white_bottle": "white wine bottle",
    "wooden_two_layer_shelf": "wooden cabinet shelf",
}


class LiberoRobot(Robot):
    """Loads each LIBERO task as it is asked for, and checks the standard ones for drift."""

    simulation: LiberoSimulation

    def __init__(
        self,
        render: Literal["exact", "fast"] = "exact",
        allow_drift: bool = False,
        noisy_depth: bool = False,
        image_size: tuple[int, int] = panda.IMAGE_SIZE,
        dark_textures: bool = False,
        absolute_actions: bool = False,
        settling_steps: int = SETTLING_STEPS,
    ) -> None:
        """With `dark_textures`, colours are as this MuJoCo draws them, not as in LIBERO's demonstrations."""
        self._render = render
        self._allow_drift = allow_drift
        self._noisy_depth = noisy_depth
        self._image_size = image_size
        self._dark_textures = dark_textures
        self._absolute_actions = absolute_actions
        self._settling_steps = settling_steps
        self._scene_key: tuple[object, ...] | None = None  # of the loaded scene

    def reset(self, setup: EpisodeSetup) -> None:
        task = suite_tasks(setup.suite)[setup.task]
        checked = setup.suite in LIBERO_STEP_BUDGETS and not self._allow_drift
        scene_key = (task.bddl, task.states, checked)
        if scene_key != self._scene_key:
            self._load(task, checked)
            self._scene_key = scene_key
        self.simulation.task = task
        self.simulation.reset(setup.episode, setup.seed, self._settling_steps)
        if self._absolute_actions:
            self.simulation.use_absolute_actions()
        self._start_problems = start_problems(self.simulation.env)
        self._noise = _sensor_noise(self.simulation)
        self._cameras.draw_sensors(setup.seed, setup.episode)

    def _load(self, task: LiberoTask, checked: bool) -> None:
        self._unload()
        simulation = LiberoSimulation(replace(task, viewpoint=None, arm_start=None), self._dark_textures)
        self.simulation = simulation
        measured = drift.probe(simulation)
        if checked:
            drift.check(task, measured)
        model = simulation.model
        self.spec = panda.panda_spec(model, simulation.seen, self._image_size)
        if self._absolute_actions:
            self.spec = replace(self.spec, action_space=panda.ABSOLUTE_ACTION_SPACE)
        self._cameras = panda.cameras(simulation, self._render, self._noisy_depth, self._image_size)
        self._check_pixels: Callable[[], object] = bool
        if checked and not self._dark_textures:
            is_standard = self._render == "exact" and self._image_size == panda.IMAGE_SIZE
            self._check_pixels = drift.pixel_check(simulation, self._cameras if is_standard else None)
        joints = [model.joint(name).id for name in self.spec.joint_names]
        self._qpos_addresses = model.jnt_qposadr[joints]
        self._dof_addresses = model.jnt_dofadr[joints]
        self._objects = ObjectReader(model, _object_names(simulation), (panda.COLLISION_GROUP,), simulation.assets)
        self._sampler = ObjectSampler(model, self._objects.moving_bodies, self.spec.finger_joints)

    def _unload(self) -> None:
        """Before the next scene is built, so that two are never in memory together."""
        if self._scene_key is not None:
            self.close()
            del self.simulation, self._cameras, self._objects, self._sampler, self._check_pixels
            gc.collect()  # a scene is a cycle of few objects and many megabytes

    def apply(self, action: Array) -> None:
        self.simulation.step(action)

    def state(self) -> RobotState:
        positions = self.simulation.qpos[self._qpos_addresses]
        velocities = self.simulation.qvel[self._dof_addresses]
        width = float(positions[-2] - positions[-1])
        return RobotState(positions, velocities, panda.tool_pose(self.simulation.seen), width)

    def frame(self, camera: str, depth: bool = False) -> Frame:
        self._check_pixels()
        frame = self._cameras.render(self.simulation.seen, camera, depth)
        return _with_noise(frame, camera, self._noise, self.simulation.steps)

    def snapshot(self) -> Callable[[str], Frame]:
        check_pixels = self._check_pixels
        render = self._cameras.snapshot(self.simulation.seen)
        noise = self._noise
        steps = self.simulation.steps

        def frame(camera: str) -> Frame:
            check_pixels()
            return _with_noise(render(camera), camera, noise, steps)

        return frame

    def detailed_frame(self, camera: str, min_height: int) -> Frame:
        if self._noise and camera == NOISY_CAMERA:  # a larger frame would be a clean one
            return self.frame(camera, depth=True)
        return self._cameras.render(self.simulation.seen, camera, True, min_height)

    def masks(self, camera: str) -> Masks:
        by_name = dict(sorted(self._objects.named.items(), key=lambda entry: entry[1]))  # as in `scene`
        return self._cameras.masks(self.simulation.seen, camera, by_name)

    def camera_pose(self, camera: str) -> Pose:
        return self._cameras.pose(self.simulation.seen, camera)

    def scene(self) -> Scene:
        """Sorted by name: the task file lists the objects of interest first."""
        return Scene(tuple(sorted(self._objects.read(self.simulation.seen), key=lambda item: item.name)))

    def start_problems(self) -> list[str]:
        return self._start_problems

    def succeeded(self) -> bool:
        return self.simulation.success

    def goal_conditions(self) -> list[GoalCondition]:
        return goal_conditions(self.simulation, self._objects.moving_bodies)

    def object_samples(self) -> ObjectSamples:
        return self._sampler.sample(self.simulation.data)

    def close(self) -> None:
        if self._scene_key is not None:
            self._scene_key = None
            self._cameras.close()


def _sensor_noise(simulation: LiberoSimulation) -> "SensorNoise | None":
    if not simulation.task.noise:
        return None
    from sim_bridges.libero.sensor_noise import SensorNoise  # its image filters are slow to import

    return SensorNoise(simulation.task.noise, simulation.generator_state)


def _with_noise(frame: Frame, camera: str, noise: "SensorNoise | None", steps: int) -> Frame:
    return replace(frame, rgb=noise.apply(frame.rgb, steps)) if noise and camera == NOISY_CAMERA else frame


def _label(asset: str) -> str:
    """LIBERO-PRO's `red_cream_cheese` is a "red cream cheese box"."""
    adjective, _, original = asset.partition("_")
    if asset in PRO_TYPES and original in LABELS_BY_ASSET:
        return f"{adjective} {LABELS_BY_ASSET[original].removeprefix(f'{adjective} ')}"
    return LABELS_BY_ASSET.get(asset, asset)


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
            label = _label(name.rstrip("_0123456789"))
        else:
            name = model.body(root).name if root else "room"
            label = name
        named[root] = name, label.replace("_", " ")
    return named
