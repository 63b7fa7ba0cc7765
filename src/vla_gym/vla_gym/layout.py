"""The layout of observations and actions, and the checks on what a caller passes in."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces

from vla_core.status import Refused

FRAME_KEYS = {"image": "main", "image2": "wrist"}  # the robot's cameras, by LeRobot's names
FINGER_JOINTS = 2

Observation = dict[str, Any]
Info = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """All that an environment's spaces follow from, as plain data that a worker can send."""

    arm_joints: int
    action_low: tuple[float, ...]
    action_high: tuple[float, ...]
    rate_hz: float
    image_size: tuple[int, int] | None  # height and width; None without cameras

    def action_space(self) -> spaces.Box:
        return spaces.Box(np.array(self.action_low, np.float32), np.array(self.action_high, np.float32))

    def observation_space(self) -> spaces.Dict:
        state = spaces.Dict(
            eef=_reals(pos=(3,), quat=(4,), mat=(3, 3)),
            gripper=_reals(qpos=(FINGER_JOINTS,), qvel=(FINGER_JOINTS,)),
            joints=_reals(pos=(self.arm_joints,), vel=(self.arm_joints,)),
        )
        if self.image_size is None:
            return spaces.Dict(robot_state=state)
        frames = {key: spaces.Box(0, 255, (*self.image_size, 3), np.uint8) for key in FRAME_KEYS}
        return spaces.Dict(pixels=spaces.Dict(frames), robot_state=state)

    def chunk(self, action: Any) -> np.ndarray:
        """One action or several, as (steps, values)."""
        size = len(self.action_low)
        try:
            actions = np.atleast_2d(np.asarray(action, float))
        except (TypeError, ValueError) as error:
            raise Refused(f"An action is an array of {size} numbers: {error}") from None
        if actions.shape[1:] != (size,) or not len(actions):
            raise Refused(
                f"An action has the shape ({size},), and a chunk (steps, {size}). This is {np.shape(action)}."
            )
        if not np.isfinite(actions).all():
            raise Refused("The action holds a value that is not finite. Nothing was stepped.")
        return actions


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise Refused(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _reals(**shapes: tuple[int, ...]) -> spaces.Dict:
    return spaces.Dict({name: spaces.Box(-np.inf, np.inf, shape, np.float64) for name, shape in shapes.items()})
