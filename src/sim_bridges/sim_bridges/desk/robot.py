"""The desk simulator: a MuJoCo Piper that takes joint angles and a gripper width, as the real one does."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import mujoco
import numpy as np

from sim_bridges.desk.desk_scene import BUILT_IN_SCENE, DeskScene, scene_of
from sim_bridges.desk.fault_injection import FaultInjector
from sim_bridges.desk.goal_conditions import built_in_conditions, scene_goal_conditions
from sim_bridges.desk.goal_score import item_centres, moved_items
from sim_bridges.desk.handover_partner import HandoverPartner
from sim_bridges.mujoco_world.cameras import Cameras
from sim_bridges.mujoco_world.finger_contacts import ObjectSampler
from sim_bridges.mujoco_world.objects import ObjectReader
from vla_core.geometry import Array, Pose
from vla_core.ground_truth import GoalCondition, ObjectSamples
from vla_core.robot import Frame, InjectedFault, Masks, Robot, RobotState
from vla_core.scene import Scene
from vla_core.spec import CameraSpec, RobotSpec
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup
from vla_description import desk, piper
from vla_description.mjcf import desk_mjcf
from vla_description.parts import CameraMount
from vla_description.urdf import piper_urdf

DESK_SETTLING_STEPS = 10
ROBOT_JOINT_COUNT = 8  # the arm's and the fingers' come first in the model


def desk_spec(main_camera: CameraMount) -> RobotSpec:
    mounts = ((main_camera, None), (piper.WRIST_CAMERA, piper.TOOL.inverse() @ piper.WRIST_CAMERA.pose))
    cameras = (CameraSpec(camera.name, 640, 480, camera.fovy_deg, rate_hz=30, mount=mount) for camera, mount in mounts)
    return piper.spec("desk", tuple(cameras))


class DeskRobot(Robot):
    """The Piper at a desk, with two cameras, a handover partner and, on request, injected faults."""

    spec = desk_spec(desk.MAIN_CAMERA)
    scene_of = staticmethod(scene_of)  # for the emulator, which meets this package as a plug-in only
    _injected: InjectedFault | None

    def __init__(self, faults: bool = False, noisy_depth: bool = False) -> None:
        self._faults = faults
        self._noisy_depth = noisy_depth
        self._load(BUILT_IN_SCENE)

    def _load(self, scene: DeskScene) -> None:
        self.desk_scene = scene
        self.spec = desk_spec(scene.desk.camera)
        self.urdf = piper_urdf(scene.desk.furniture)
        self.model = mujoco.MjModel.from_xml_string(*desk_mjcf(scene.desk))
        self.data = mujoco.MjData(self.model)
        self._substeps = round(self.spec.action_space.period / self.model.opt.timestep)
        cameras = {camera.name: camera for camera in self.spec.cameras}
        self._cameras = Cameras(self.model, cameras, quality="plain", noisy_depth=self._noisy_depth)
        props = (*scene.desk.furniture, *scene.desk.items)
        self._objects = ObjectReader(
            self.model, {self.model.body(prop.name).id: (prop.name, prop.label) for prop in props}
        )
        self._sampler = ObjectSampler(self.model, self._objects.moving_bodies, self.spec.finger_joints)
        # MuJoCo would bound a mesh along its axes of inertia, which need not be upright.
        self._mesh_shapes = {
            prop.name: tuple(part.shape for part in prop.parts if part.solid)
            for prop in props
            if any(part.solid and part.mesh for part in prop.parts)
        }

    def reset(self, setup: EpisodeSetup) -> None:
        scene = scene_of(setup)
        layout = scene.layout(setup)
        if scene != self.desk_scene:
            self.close()
            self._load(scene)
        mujoco.mj_resetData(self.model, self.data)
        self.apply_layout(layout)
        self.data.qpos[:ROBOT_JOINT_COUNT] = [*piper.HOME, piper.FINGER_TRAVEL_M, -piper.FINGER_TRAVEL_M]
        self._setup = setup
        self._cameras.draw_sensors(setup.seed, setup.episode)
        self._injected = None
        has_faults = self._faults and scene == BUILT_IN_SCENE
        self._fault_injector = FaultInjector(self.model, self.data, setup) if has_faults else None
        for _ in range(DESK_SETTLING_STEPS):
            self.apply(np.array([*piper.HOME, piper.GRIPPER.max_width]))
        self.note_start()

    def note_start(self) -> None:
        """Once the items have settled. The score compares their places with these."""
        self._start_centres = item_centres(self.data, self.desk_scene.desk)

    def apply_layout(self, layout: Mapping[str, list[float]]) -> None:
        """Reset everything but the arm."""
        for name, values in layout.items():
            joint = self.data.joint(name)
            joint.qpos = values
            joint.qvel = 0
        self.data.xfrc_applied = 0
        self.data.mocap_pos = self.model.body("visitor").pos
        self.handover_partner = HandoverPartner(self.model, self.data, self.desk_scene.desk.items)

    def apply(self, action: Array) -> None:
        self.handover_partner.step(action[-1])
        width = self._fault_injector.filter_width(action[-1]) if self._fault_injector else action[-1]
        self.data.ctrl[:] = [*action[:-1], width / 2, -width / 2]
        mujoco.mj_step(self.model, self.data, self._substeps)
        # MuJoCo answers a blow-up by quietly resetting the world.
        if self.data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise Fault("The desk's physics became unstable.")
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        self._injected = self._fault_injector.inject_if_due() if self._fault_injector else None

    def injected(self) -> InjectedFault | None:
        return self._injected

    def state(self) -> RobotState:
        positions = self.data.qpos[:ROBOT_JOINT_COUNT].copy()
        velocities = self.data.qvel[:ROBOT_JOINT_COUNT].copy()
        tool = self.data.site("tool")
        pose = Pose.of(tool.xpos, tool.xmat.reshape(3, 3))
        return RobotState(positions, velocities, pose, float(positions[-2] - positions[-1]))

    def frame(self, camera: str, depth: bool = False) -> Frame:
        return self._cameras.render(self.data, camera, depth)

    def snapshot(self) -> Callable[[str], Frame]:
        return self._cameras.snapshot(self.data)

    def reduced_frame(self, camera: str, min_height: int) -> Frame:
        return self._cameras.render_reduced(self.data, camera, min_height)

    def detailed_frame(self, camera: str, min_height: int) -> Frame:
        return self._cameras.render(self.data, camera, True, min_height)

    def masks(self, camera: str) -> Masks:
        return self._cameras.masks(self.data, camera, self._objects.named)

    def camera_pose(self, camera: str) -> Pose:
        return self._cameras.pose(self.data, camera)

    def scene(self) -> Scene:
        present = (item for item in self._objects.read(self.data) if item.name not in self.handover_partner.taken)
        shapes = self._mesh_shapes
        return Scene(
            tuple(replace(item, shapes=shapes[item.name]) if item.name in shapes else item for item in present)
        )

    def instruction(self) -> str:
        goals = self.desk_scene.goals
        return goals[self._setup.task].instruction if goals else ""

    def succeeded(self) -> bool:
        return self.task_succeeded(self._setup)

    def task_succeeded(self, setup: EpisodeSetup) -> bool:
        conditions = self._conditions(setup)
        return bool(conditions) and all(condition.met for condition in conditions)

    def goal_conditions(self) -> list[GoalCondition]:
        return self._conditions(self._setup)

    def _conditions(self, setup: EpisodeSetup) -> list[GoalCondition]:
        scene = self.desk_scene
        if scene == BUILT_IN_SCENE:
            return built_in_conditions(self.model, self.data, setup)
        if not scene.goals:
            return []
        moved = moved_items(self._start_centres, item_centres(self.data, scene.desk))
        return scene_goal_conditions(self.model, self.data, scene.desk, scene.goals[setup.task], moved)

    def object_samples(self) -> ObjectSamples:
        return self._sampler.sample(self.data)

    def close(self) -> None:
        self._cameras.close()
