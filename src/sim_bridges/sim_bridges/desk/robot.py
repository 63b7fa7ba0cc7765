"""The simulated Piper. It takes joint angles and a gripper width, as the real one does."""

import mujoco
import numpy as np

from sim_bridges.desk.faults import Saboteur
from sim_bridges.desk.score import misplaced
from sim_bridges.desk.visitor import Visitor
from sim_bridges.mujoco_world.cameras import Cameras
from sim_bridges.mujoco_world.objects import ObjectReader, free_joint_values
from vla_core.geometry import Array, Bounds, Pose
from vla_core.robot import Frame, InjectedFault, Masks, Robot, RobotState
from vla_core.scene import Scene
from vla_core.spec import ActionSpace, CameraSpec, RobotSpec
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup
from vla_description import desk, piper
from vla_description.mjcf import desk_mjcf
from vla_description.urdf import piper_urdf

SETTLING_STEPS = 10
JOINTS = 8  # the arm's and the fingers' come first in the model

SPEC = RobotSpec(
    name="desk",
    chain=piper.CHAIN,
    finger_joints=piper.FINGER_JOINTS,
    gripper=piper.GRIPPER,
    cameras=tuple(
        CameraSpec(camera.name, 640, 480, camera.fovy_deg, rate_hz=30)
        for camera in (desk.MAIN_CAMERA, piper.WRIST_CAMERA)
    ),
    action_space=ActionSpace(
        "joint_position",
        rate_hz=30,
        low=(*piper.CHAIN.lower.tolist(), 0.0),
        high=(*piper.CHAIN.upper.tolist(), piper.GRIPPER.max_width),
        scale=(1.0,) * 6,
        gripper_open=piper.GRIPPER.max_width,
        gripper_closed=0.0,
    ),
    workspace=Bounds((-0.1, -0.6, 0.005), (0.65, 0.6, 0.6)),
    balls=piper.BALLS,
    girth=piper.GIRTH,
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
        for item in desk.scatter(np.random.default_rng([setup.seed, setup.episode])):
            self.data.joint(item.name).qpos = free_joint_values(item.pose)
        self.data.qpos[:JOINTS] = [*piper.HOME, piper.FINGER_TRAVEL, -piper.FINGER_TRAVEL]
        self._visitor, self._injected = Visitor(self.model, self.data), None
        self._saboteur = Saboteur(self.model, self.data, setup) if self._faults else None
        for _ in range(SETTLING_STEPS):
            self.apply(np.array([*piper.HOME, piper.GRIPPER.max_width]))

    def apply(self, action: Array) -> None:
        self._visitor.watch(action[-1])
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
        return Scene(tuple(item for item in self._objects.read(self.data) if item.name not in self._visitor.taken))

    def succeeded(self) -> bool:
        return not misplaced(self.model, self.data)

    def close(self) -> None:
        self._cameras.close()
