"""Handover partner: the person at the desk's front edge, who takes whatever the arm holds out and releases."""

from collections.abc import Sequence

import mujoco
import numpy as np

from vla_core.control.servoing import GRIPPER_CLOSED_M
from vla_core.geometry import Array, Bounds
from vla_description.parts import Prop

HANDOVER_REGION = Bounds((0.38, -0.12, 0.22), (0.7, 0.12, 0.5))  # for the tool; no container is under it
MAX_HELD_DISTANCE_M = 0.09  # from the tool to an item's centre of mass
RELEASE_WAIT_STEPS = 15  # for the fingers to clear the item
WITHDRAWAL_STEP_M = np.array([0.02, 0.0, 0.0])
STORAGE_X_M = 1.6  # where the first item ends, behind the camera
STORAGE_SPACING_M = 0.2


class HandoverPartner:
    """Holds each item that is released in the handover region, and carries it out of view."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, items: Sequence[Prop]) -> None:
        self.taken: dict[str, Array] = {}  # the pose that each item is held in
        self._model = model
        self._data = data
        self._items = items
        self._gripper_closed = False
        self._steps_since_release = 0

    def step(self, width: float) -> None:
        """Before each step of the physics, with the width that the gripper is sent."""
        opening = self._gripper_closed and width >= GRIPPER_CLOSED_M
        self._gripper_closed = width < GRIPPER_CLOSED_M
        if opening:
            self._take_released_items()
        self._steps_since_release += 1
        self._withdraw()

    def _take_released_items(self) -> None:
        tool = self._data.site("tool").xpos
        if not HANDOVER_REGION.contains(tool):
            return
        for item in self._items:
            body = self._data.body(item.name)
            if np.linalg.norm(body.xipos - tool) < MAX_HELD_DISTANCE_M:
                self.taken[item.name] = self._data.joint(item.name).qpos.copy()
                self._steps_since_release = 0
                body.xfrc_applied[:3] = -self._model.opt.gravity * item.mass

    def _withdraw(self) -> None:
        for number, (name, qpos) in enumerate(self.taken.items()):
            newest = number == len(self.taken) - 1
            waiting = newest and self._steps_since_release <= RELEASE_WAIT_STEPS
            if qpos[0] < STORAGE_X_M + STORAGE_SPACING_M * number and not waiting:
                qpos[:3] += WITHDRAWAL_STEP_M
            joint = self._data.joint(name)
            joint.qpos = qpos
            joint.qvel = 0
            if newest:
                self._data.mocap_pos[0] = self._data.body(name).xipos  # the partner's hand
