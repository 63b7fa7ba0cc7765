"""`--robot piper_emulated`: the real driver on the emulator's bus, with the desk's cameras."""

import time
from typing import Any

import numpy as np

from piper_driver.cell import CellConfig
from piper_driver.emulator.board import layout_aside
from piper_driver.emulator.cameras import EmulatedRig
from piper_driver.emulator.conditions import CALIBRATION_BOARD
from piper_driver.emulator.motors import BUILT_IN_SUITE
from piper_driver.emulator.server import EmulatorClient
from piper_driver.moves.ompl_planner import SamplingPlanner
from piper_driver.moves.planning import plan_move
from piper_driver.moves.problem import Problem
from piper_driver.moves.time_parameterization import parameterize_path
from piper_driver.robot import PiperRobot
from piper_driver.safety_envelope import SafetyEnvelope
from vla_core.scene import Scene
from vla_core.status import Fault, Refused
from vla_core.suite import EpisodeSetup
from vla_description import piper

LAYOUT_SETTLING_S = 0.6


class EmulatedPiper(PiperRobot):
    """The Piper on the emulator. Unlike the real one, it can reset its scene and score an episode."""

    name = "piper_emulated"

    def __init__(self, link: str, cell: dict[str, Any], domain: int = 0, suite: str = BUILT_IN_SUITE) -> None:
        """`suite` is the one that the emulator was started with."""
        config = CellConfig.model_validate(cell)
        self._emulator = EmulatorClient(config.can.channel)
        self._cameras = EmulatedRig(config.can.channel, suite, config.cameras)
        self._cameras.require_own_poses()
        super().__init__(link, cell, rig=self._cameras)
        self._envelope = SafetyEnvelope.of(self.spec)

    def reset(self, setup: EpisodeSetup) -> None:
        """As a lab does between trials: the arm goes home, through the guard, and the desk is laid out."""
        self.keep_alive()
        copy = self._cameras.desk
        scene = copy.scene_of(setup)
        if scene != copy.desk_scene:
            raise Refused(f"The emulator was started with another desk than that of {setup.suite}. Start it again.")
        layout = scene.layout(setup)  # in the emulator's process, this would delay the bus
        if CALIBRATION_BOARD in self._emulator.ask()["conditions"]:
            layout |= layout_aside()
        self._setup = setup
        self._cameras.reset(setup)
        self.urdf = self._describe()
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
