"""The simulated Piper. It takes joint angles and a gripper width, as the real one does."""

from collections.abc import Mapping

import mujoco
import numpy as np

from sim_bridges.desk.fault_injection import FaultInjector
from sim_bridges.desk.handover_partner import HandoverPartner
from sim_bridges.desk.score import fulfilled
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

SETTLING_STEPS = 10
JOINTS = 8  # the arm's and the fingers' come first in the model

SPEC = piper.spec(
    "desk",
    tuple(
        CameraSpec(each.name, 640, 480, each.fovy_deg, rate_hz=30) for each in (desk.MAIN_CAMERA, piper.WRIST_CAMERA)
    ),
)


class DeskRobot(Robot):
    spec = SPEC
    _injected: InjectedFault | None

    def __init__(self, faults: bool = False, noisy_depth: bool = False) -> None:
        self._faults = faults
        self.urdf = piper_urdf(desk.FURNITURE)
        self.model = mujoco.MjModel.from_xml_string(desk_mjcf())
        self.data = mujoco.MjData(self.model)
        self._substeps = round(SPEC.action_space.period / self.model.opt.timestep)
        self._cameras = Cameras(self.model, {camera.name: camera for camera in SPEC.cameras}, noisy_depth=noisy_depth)
        props = (*desk.FURNITURE, *desk.LOOSE)
        self._objects = ObjectReader(self.model, {self.model.body(p.name).id: (p.name, p.label) for p in props})

    def reset(self, setup: EpisodeSetup) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.lay_out(self.layout(setup))
        self.data.qpos[:JOINTS] = [*piper.HOME, piper.FINGER_TRAVEL, -piper.FINGER_TRAVEL]
        self._setup, self._injected = setup, None
        self._saboteur = FaultInjector(self.model, self.data, setup) if self._faults else None
        for _ in range(SETTLING_STEPS):
            self.apply(np.array([*piper.HOME, piper.GRIPPER.max_width]))

    @staticmethod
    def layout(setup: EpisodeSetup) -> dict[str, list[float]]:
        items = (*desk.scatter(np.random.default_rng([setup.seed, setup.episode])), desk.SCREWDRIVER)
        return {item.name: free_joint_values(item.pose) for item in items}

    def lay_out(self, layout: Mapping[str, list[float]]) -> None:
        """Everything but the arm."""
        for name, values in layout.items():
            joint = self.data.joint(name)
            joint.qpos, joint.qvel = values, 0
        self.data.xfrc_applied, self.data.mocap_pos = 0, self.model.body("visitor").pos
        self.visitor = HandoverPartner(self.model, self.data)

    def apply(self, action: Array) -> None:
        self.visitor.watch(action[-1])
        width = self._saboteur.gripper(action[-1]) if self._saboteur else action[-1]
        self.data.ctrl[:] = [*action[:-1], width / 2, -width / 2]
        mujoco.mj_step(self.model, self.data, self._substeps)
        # MuJoCo answers a blow-up by quietly resetting the world.
        if self.data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise Fault("The desk's physics became unstable.")
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        self._injected = self._saboteur.strike() if self._saboteur else None

    def injected(self) -> InjectedFault | None:
        return self._injected

    def state(self) -> RobotState:
        positions, tool = self.data.qpos[:JOINTS].copy(), self.data.site("tool")
        pose = Pose.of(tool.xpos, tool.xmat.reshape(3, 3))
        return RobotState(positions, self.data.qvel[:JOINTS].copy(), pose, float(positions[-2] - positions[-1]))

    def frame(self, camera: str, depth: bool = False) -> Frame:
        return self._cameras.render(self.data, camera, depth)

    def masks(self, camera: str) -> Masks:
        return self._cameras.masks(self.data, camera, self._objects.named)

    def camera_pose(self, camera: str) -> Pose:
        return self._cameras.pose(self.data, camera)

    def scene(self) -> Scene:
        return Scene(tuple(item for item in self._objects.read(self.data) if item.name not in self.visitor.taken))

    def succeeded(self) -> bool:
        return self.fulfils(self._setup)

    def fulfils(self, setup: EpisodeSetup) -> bool:
        return fulfilled(self.model, self.data, setup)

    def close(self) -> None:
        self._cameras.close()
