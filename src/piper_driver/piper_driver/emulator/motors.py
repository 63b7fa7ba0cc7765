"""The desk's physics, with motors that can be switched off."""

from typing import Any

import mujoco
import numpy as np

from vla_core import plugins
from vla_core.geometry import Array
from vla_core.suite import EpisodeSetup
from vla_description import piper

FRICTION, DAMPING = 0.9, 25.0  # N m in a joint with no power, and N m s/rad in the damped stop
VISITS = 1 / 30  # s between the steps of the person at the desk


class Motors:
    def __init__(self) -> None:
        self.desk: Any = plugins.load("robot", "desk")()
        self.desk.reset(EpisodeSetup("desk_cleanup"))
        self._model, self._data = model, data = self.desk.model, self.desk.data
        self._gains, self._biases = model.actuator_gainprm[:6].copy(), model.actuator_biasprm[:6].copy()
        self._weights, self._state, self._visited = model.body_gravcomp.copy(), (b"", False), data.time
        data.qpos[:8], data.qvel[:8] = (*piper.REST, 0.01, -0.01), 0

    @property
    def joints(self) -> Array:
        return np.array(self._data.qpos[:6])

    @property
    def speeds(self) -> Array:
        return np.array(self._data.qvel[:6])

    @property
    def torques(self) -> Array:
        return np.array(self._data.actuator_force[:6])

    @property
    def width(self) -> float:
        return float(self._data.qpos[6] - self._data.qpos[7])

    @property
    def grip_load(self) -> float:
        """The fingers' force as a share of their greatest: -1 while they squeeze."""
        return float(self._data.actuator_force[6] / self._model.actuator_forcerange[6, 1])

    def drive(self, joints: Array, width: float, powered: np.ndarray, damped: bool) -> None:
        model = self._model
        if self._state != (state := (powered.tobytes(), damped)):
            self._state = state
            model.actuator_gainprm[:6], model.actuator_biasprm[:6] = (
                v * powered[:, None] for v in (self._gains, self._biases)
            )
            model.body_gravcomp[:] = self._weights * powered[1:3].all()
            model.dof_frictionloss[:6], model.dof_damping[:6] = (
                FRICTION * ~powered,
                DAMPING * damped * np.array([1, 1, 0.5, 0, 0, 0]),
            )
        self._data.ctrl[:] = (*joints, width / 2, -width / 2)
        if self._data.time >= self._visited + VISITS:
            self._visited += VISITS
            self.desk.visitor.watch(width)

    def run_until(self, time: float) -> None:
        while self._data.time < time:
            mujoco.mj_step(self._model, self._data)

    @property
    def time(self) -> float:
        return float(self._data.time)
