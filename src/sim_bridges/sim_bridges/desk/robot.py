"""The desk simulator: a MuJoCo Piper that takes joint angles and a gripper width, as the real one does."""

from collections.abc import Mapping

import mujoco
import numpy as np

from sim_bridges.desk.fault_injection import FaultInjector
from sim_bridges.desk.handover_partner import HandoverPartner
from sim_bridges.desk.score import task_succeeded
from sim_bridges.mujoco_world.cameras import Cameras
from sim_bridges.mujoco_world.objects import ObjectReader, free_joint_values
from vla_core.geometry import Array, Pose
from vla_core.robot import Frame, InjectedFault, Masks, Robot, RobotState
from vla_core.scene import Scene
from vla_core.spec import CameraSpec
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup
from vla_description import desk, piper
from vla_description.mjcf import desk_mjcf
from vla_description.urdf import piper_urdf

DESK_SETTLING_STEPS = 10
ROBOT_JOINT_COUNT = 8  # the arm's and the fingers' come first in the model

DESK_SPEC = piper.spec(
    "desk",
    tuple(
        CameraSpec(camera.name, 640, 480, camera.fovy_deg, rate_hz=30, mount=mount)
        for camera, mount in (
            (desk.MAIN_CAMERA, None),
            (piper.WRIST_CAMERA, piper.TOOL.inverse() @ piper.WRIST_CAMERA.pose),
        )
    ),
)


class DeskRobot(Robot):
    """The Piper at its desk, with two cameras, a handover partner and, on request, injected faults."""

    spec = DESK_SPEC
    _injected: InjectedFault | None

    def __init__(self, faults: bool = False, noisy_depth: bool = False) -> None:
        self._faults = faults
        self.urdf = piper_urdf(desk.FURNITURE)
        self.model = mujoco.MjModel.from_xml_string(*desk_mjcf())
        self.data = mujoco.MjData(self.model)
        self._substeps = round(DESK_SPEC.action_space.period / self.model.opt.timestep)
        self._cameras = Cameras(
            self.model, {camera.name: camera for camera in DESK_SPEC.cameras}, noisy_depth=noisy_depth
        )
        props = (*desk.FURNITURE, *desk.LOOSE_ITEMS)
        self._objects = ObjectReader(
            self.model, {self.model.body(prop.name).id: (prop.name, prop.label) for prop in props}
        )

    def reset(self, setup: EpisodeSetup) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.apply_layout(self.sample_layout(setup))
        self.data.qpos[:ROBOT_JOINT_COUNT] = [*piper.HOME, piper.FINGER_TRAVEL_M, -piper.FINGER_TRAVEL_M]
        self._setup = setup
        self._cameras.draw_sensors(setup.seed, setup.episode)
        self._injected = None
        self._fault_injector = FaultInjector(self.model, self.data, setup) if self._faults else None
        for _ in range(DESK_SETTLING_STEPS):
            self.apply(np.array([*piper.HOME, piper.GRIPPER.max_width]))

    @staticmethod
    def sample_layout(setup: EpisodeSetup) -> dict[str, list[float]]:
        """The values of each loose item's free joint at the start of an episode."""
        items = (*desk.scatter_items(np.random.default_rng([setup.seed, setup.episode])), desk.SCREWDRIVER)
        return {item.name: free_joint_values(item.pose) for item in items}

    def apply_layout(self, layout: Mapping[str, list[float]]) -> None:
        """Reset everything but the arm."""
        for name, values in layout.items():
            joint = self.data.joint(name)
            joint.qpos = values
            joint.qvel = 0
        self.data.xfrc_applied = 0
        self.data.mocap_pos = self.model.body("visitor").pos
        self.handover_partner = HandoverPartner(self.model, self.data)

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

    def detailed_frame(self, camera: str, min_height: int) -> Frame:
        return self._cameras.render(self.data, camera, True, min_height)

    def masks(self, camera: str) -> Masks:
        return self._cameras.masks(self.data, camera, self._objects.named)

    def camera_pose(self, camera: str) -> Pose:
        return self._cameras.pose(self.data, camera)

    def scene(self) -> Scene:
        taken = self.handover_partner.taken
        return Scene(tuple(item for item in self._objects.read(self.data) if item.name not in taken))

    def succeeded(self) -> bool:
        return self.task_succeeded(self._setup)

    def task_succeeded(self, setup: EpisodeSetup) -> bool:
        return task_succeeded(self.model, self.data, setup)

    def close(self) -> None:
        self._cameras.close()
