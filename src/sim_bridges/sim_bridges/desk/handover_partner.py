"""The person at the desk's front edge, who takes whatever the arm holds out and lets go of."""

import mujoco
import numpy as np

from vla_core.control.servoing import CLOSED
from vla_core.geometry import Array, Bounds
from vla_description import desk

WITHIN_REACH = Bounds((0.38, -0.12, 0.22), (0.7, 0.12, 0.5))  # for the tool; no container is under it
HELD = 0.09  # m from the tool to an item's middle
WAIT_STEPS = 15  # for the fingers to clear it
WITHDRAWAL = np.array([0.02, 0.0, 0.0])  # m a step
GONE = 1.6  # m along x, behind the camera


class HandoverPartner:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data, self._closed = model, data, False
        self.taken: dict[str, Array] = {}  # the pose that each is held in
        self._steps = 0

    def watch(self, width: float) -> None:
        """Before each step, with the width that the gripper is sent."""
        data, opening, self._closed = self._data, self._closed and width >= CLOSED, width < CLOSED
        if opening and WITHIN_REACH.contains(tool := data.site("tool").xpos):
            for item in desk.LOOSE:
                if np.linalg.norm(data.body(item.name).xipos - tool) < HELD:
                    self.taken[item.name], self._steps = data.joint(item.name).qpos.copy(), 0
                    data.body(item.name).xfrc_applied[:3] = -self._model.opt.gravity * item.mass
        self._steps += 1
        for number, (name, qpos) in enumerate(self.taken.items()):
            newest = number == len(self.taken) - 1
            if qpos[0] < GONE + 0.2 * number and (self._steps > WAIT_STEPS or not newest):
                qpos[:3] += WITHDRAWAL
            data.joint(name).qpos, data.joint(name).qvel = qpos, 0
            if newest:
                data.mocap_pos[0] = data.body(name).xipos
