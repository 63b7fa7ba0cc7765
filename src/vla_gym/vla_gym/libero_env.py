"""LIBERO, with observations as LeRobot's own LIBERO environment lays them out."""

import os
from typing import Any, ClassVar

import numpy as np

from sim_bridges.libero import panda
from sim_bridges.libero.robot import LiberoRobot
from vla_core.status import Refused
from vla_gym.layout import Layout, whole_number
from vla_gym.robot_env import RobotEnv

ACTION_SPACES = {"relative": panda.ACTION_SPACE, "absolute": panda.ABSOLUTE_ACTION_SPACE}
MAX_IMAGE_SIDE_PX = 4096
ASSETS_VARIABLE = "VLA_LIBERO_ASSETS"


class LiberoEnv(RobotEnv):
    """Any suite that `vla eval` runs on LIBERO's robot."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": panda.ACTION_SPACE.rate_hz}
    robot_name = "libero"
    rows_reversed = True  # as stock's raw frames are
    robot: LiberoRobot

    def __init__(
        self,
        suite: str | os.PathLike = "libero_object",
        task: int = 0,
        max_steps: int | None = None,
        cameras: bool = True,
        image_size: tuple[int, int] = panda.IMAGE_SIZE,
        control_mode: str = "relative",
        dark_textures: bool = False,
        allow_drift: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if control_mode not in ACTION_SPACES:
            raise Refused(f"control_mode is 'relative' or 'absolute', not {control_mode!r}.")
        size = _checked_size(image_size)
        _find_assets()
        robot = LiberoRobot(
            allow_drift=allow_drift,
            image_size=size,
            dark_textures=dark_textures,
            absolute_actions=control_mode == "absolute",
        )
        actions = ACTION_SPACES[control_mode]
        layout = Layout(len(panda.ARM_JOINTS), actions.low, actions.high, actions.rate_hz, size if cameras else None)
        super().__init__(robot, layout, suite, task, max_steps, render_mode)

    def _controller_rotation(self) -> np.ndarray:
        """As the controller last read it, one substep after the rest of the observation."""
        return self.robot.simulation.data.site(panda.GRIP_SITE).xmat.reshape(3, 3).copy()


def _checked_size(image_size: Any) -> tuple[int, int]:
    if np.shape(image_size) != (2,):
        raise Refused(f"image_size is (height, width), not {image_size!r}.")
    height, width = (whole_number("Each side of image_size", side, least=1) for side in image_size)
    if max(height, width) > MAX_IMAGE_SIDE_PX:
        raise Refused(f"image_size is {height} by {width}; the limit is {MAX_IMAGE_SIDE_PX} a side.")
    return height, width


def _find_assets() -> None:
    """Outside our workspace, LIBERO finds or downloads them, as it does for its own environment."""
    if not os.environ.get(ASSETS_VARIABLE):
        from libero.libero import get_assets_path

        os.environ[ASSETS_VARIABLE] = get_assets_path()
