"""Emulated motors: the desk's MuJoCo physics, with actuators that can be switched off."""

from typing import Any

import mujoco
import numpy as np

from vla_core import plugins
from vla_core.geometry import Array
from vla_core.suite import EpisodeSetup
from vla_description import piper

BUILT_IN_SUITE = "desk_cleanup"
UNPOWERED_FRICTION_NM = 0.9
STOP_DAMPING_NMS_RAD = 25.0 * np.array([1, 1, 0.5, 0, 0, 0])  # of each joint, in the damped stop
PARTNER_PERIOD_S = 1 / 30  # between the steps of the handover partner
START_FINGER_POSITION_M = 0.01


class Motors:
    """The simulated arm on its desk, as the firmware drives and senses it. It starts at rest."""

    def __init__(self, suite: str = BUILT_IN_SUITE) -> None:
        self.desk: Any = plugins.load("robot", "desk")()
        self.desk.reset(EpisodeSetup(suite))
        self._model = self.desk.model
        self._data = self.desk.data
        self._gains = self._model.actuator_gainprm[:6].copy()
        self._biases = self._model.actuator_biasprm[:6].copy()
        self._gravity_compensation = self._model.body_gravcomp.copy()
        self._power_state = (b"", False)
        self._partner_stepped_at = self._data.time
        self._data.qpos[:8] = (*piper.REST, START_FINGER_POSITION_M, -START_FINGER_POSITION_M)
        self._data.qvel[:8] = 0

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
    def gravity_torques(self) -> Array:
        """What the motors add to `torques` to carry the arm."""
        return np.array(self._data.qfrc_gravcomp[:6])

    @property
    def width(self) -> float:
        return float(self._data.qpos[6] - self._data.qpos[7])

    @property
    def grip_load(self) -> float:
        """The fingers' force as a share of their greatest: -1 while they squeeze."""
        return float(self._data.actuator_force[6] / self._model.actuator_forcerange[6, 1])

    def drive(self, joints: Array, width: float, powered: np.ndarray, damped: bool) -> None:
        """Set the actuators' targets. `powered` has a flag for each joint."""
        power_state = (powered.tobytes(), damped)
        if power_state != self._power_state:
            self._power_state = power_state
            self._switch_power(powered, damped)
        self._data.ctrl[:] = (*joints, width / 2, -width / 2)
        if self._data.time >= self._partner_stepped_at + PARTNER_PERIOD_S:
            self._partner_stepped_at += PARTNER_PERIOD_S
            self.desk.handover_partner.step(width)

    def _switch_power(self, powered: np.ndarray, damped: bool) -> None:
        model = self._model
        model.actuator_gainprm[:6] = np.where(powered[:, None], self._gains, 0.0)
        model.actuator_biasprm[:6] = np.where(powered[:, None], self._biases, 0.0)
        carries_itself = powered[1:3].all()
        model.body_gravcomp[:] = self._gravity_compensation if carries_itself else 0.0
        model.dof_frictionloss[:6] = np.where(powered, 0.0, UNPOWERED_FRICTION_NM)
        model.dof_damping[:6] = STOP_DAMPING_NMS_RAD if damped else 0.0

    def run_until(self, time: float) -> None:
        while self._data.time < time:
            mujoco.mj_step(self._model, self._data)

    @property
    def time(self) -> float:
        return float(self._data.time)
