"""The simulated Piper at its desk."""

from os import PathLike
from typing import Any, ClassVar

import numpy as np

from sim_bridges.desk.robot import DeskRobot
from vla_gym.layout import Layout
from vla_gym.robot_env import RobotEnv


class DeskEnv(RobotEnv):
    """An action is six joint angles in radians, and the gripper's width in metres. No guard checks it."""

    metadata: ClassVar[dict[str, Any]] = {
        "render_modes": ["rgb_array"],
        "render_fps": DeskRobot.spec.action_space.rate_hz,
    }
    robot_name = "desk"

    def __init__(
        self,
        suite: str | PathLike = "desk_skills",
        task: int = 0,
        max_steps: int | None = None,
        cameras: bool = True,
        render_mode: str | None = None,
    ) -> None:
        spec = DeskRobot.spec
        actions = spec.action_space
        size = (spec.cameras[0].height, spec.cameras[0].width) if cameras else None
        layout = Layout(len(spec.chain.joints), actions.low, actions.high, actions.rate_hz, size)
        super().__init__(DeskRobot(), layout, suite, task, max_steps, render_mode)

    def _controller_rotation(self) -> np.ndarray:
        return np.array(self.robot.state().tool_pose.rotation)
