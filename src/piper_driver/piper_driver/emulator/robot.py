"""`--robot piper_emulated`: the real driver on the emulator's bus, with the desk's cameras, slightly miscalibrated."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from piper_driver.cell import CellLimits
from piper_driver.emulator.motors import BUILT_IN_SUITE
from piper_driver.emulator.server import EmulatorClient
from piper_driver.moves.ompl_planner import SamplingPlanner
from piper_driver.moves.planning import plan_move
from piper_driver.moves.problem import Problem
from piper_driver.moves.time_parameterization import parameterize_path
from piper_driver.robot import PiperRobot
from piper_driver.safety_envelope import SafetyEnvelope
from vla_core import plugins
from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.scene import Scene
from vla_core.status import Fault, Refused
from vla_core.suite import EpisodeSetup
from vla_description import desk, piper

TRUE_MOUNTS = {"main": (desk.MAIN_CAMERA.pose, False), "wrist": (piper.TOOL.inverse() @ piper.WRIST_CAMERA.pose, True)}
# Standard deviations of the calibration's error, along and about each axis
MOUNT_POSITION_ERROR_M = {"main": 0.002, "wrist": 0.001}
MOUNT_ROTATION_ERROR_RAD = np.radians(0.2)
LAYOUT_SETTLING_S = 0.6


class EmulatedRig:
    """The desk's cameras. They render a copy of the emulator's world, so that no frame delays the bus."""

    def __init__(self, channel: str, suite: str) -> None:
        self._emulator = EmulatorClient(channel)
        self._renderer = ThreadPoolExecutor(1)  # an OpenGL context belongs to one thread
        self.desk = plugins.load("robot", "desk")(noisy_depth=True)
        self.desk.reset(EpisodeSetup(suite))
        self.specs = self.desk.spec.cameras
        self._true_mounts = TRUE_MOUNTS | {"main": (self.desk.desk_scene.desk.camera.pose, False)}
        self._mounts = dict(self._true_mounts)

    def reset(self, setup: EpisodeSetup) -> None:
        """Draws the cameras' depth defects, and the errors of their stated poses."""
        self._renderer.submit(self.desk.reset, setup).result()
        random = np.random.default_rng([setup.seed, setup.episode, 1])
        for name, (mount, on_hand) in self._true_mounts.items():
            rotation = Rotation.from_rotvec(random.normal(0, MOUNT_ROTATION_ERROR_RAD, 3)).as_matrix()
            self._mounts[name] = mount @ Pose.of(random.normal(0, MOUNT_POSITION_ERROR_M[name], 3), rotation), on_hand

    def mount(self, camera: str) -> tuple[Pose, bool]:
        return self._mounts[camera]

    def frame(self, camera: str, depth: bool) -> Frame:
        return self._renderer.submit(self._render, camera, depth).result()

    def stale_reason(self) -> str:
        return ""

    def close(self) -> None:
        self._renderer.submit(self.desk.close).result()
        self._renderer.shutdown()
        self._emulator.close()

    def _render(self, camera: str, depth: bool) -> Frame:
        world = self._emulator.ask()
        captured_at = time.time()
        data = self.desk.data
        data.qpos = world["qpos"]
        data.mocap_pos = world["mocap"]
        mujoco.mj_kinematics(self.desk.model, data)
        mujoco.mj_camlight(self.desk.model, data)
        frame: Frame = self.desk.frame(camera, depth)
        return replace(frame, captured_at=captured_at)


class EmulatedPiper(PiperRobot):
    """The Piper on the emulator. Unlike the real one, it can reset its scene and score an episode."""

    name = "piper_emulated"

    def __init__(self, link: str, cell: dict[str, Any], domain: int = 0, suite: str = BUILT_IN_SUITE) -> None:
        """`suite` is the one that the emulator was started with."""
        self._emulator = EmulatorClient(cell["can"]["channel"])
        self._cameras = EmulatedRig(cell["can"]["channel"], suite)
        self._cameras.frame("main", True)  # OpenGL starts now, not in mid-motion
        self._envelope = SafetyEnvelope(CellLimits.model_validate(cell["limits"]))
        super().__init__(link, cell, rig=self._cameras)

    def reset(self, setup: EpisodeSetup) -> None:
        """As a lab does between trials: the arm goes home, through the guard, and the desk is laid out."""
        self.keep_alive()
        copy = self._cameras.desk
        scene = copy.scene_of(setup)
        if scene != copy.desk_scene:
            raise Refused(f"The emulator was started with another desk than that of {setup.suite}. Start it again.")
        layout = scene.layout(setup)  # in the emulator's process, this would delay the bus
        self._setup = setup
        self._cameras.reset(setup)
        if not self.is_passive:
            self._move_home()
        self._emulator.ask(layout=layout)
        time.sleep(LAYOUT_SETTLING_S)
        self._emulator.ask(settled=True)

    def _move_home(self) -> None:
        space = self.spec.action_space
        problem = Problem(self.spec, self._envelope, Scene(()), self.state().joint_positions[:6], space.gripper_open)
        for joints in parameterize_path(plan_move(SamplingPlanner(), problem, np.array(piper.HOME)), self.spec):
            if cause := self.latched().cause:
                raise Fault(cause)
            self.apply(np.append(joints, space.gripper_open))
            time.sleep(space.period)
        self.apply(np.append(piper.HOME, space.gripper_open))

    def succeeded(self) -> bool:
        return bool(self._emulator.ask(judge=vars(self._setup))["succeeded"])

    def close(self) -> None:
        super().close()
        self._emulator.close()
