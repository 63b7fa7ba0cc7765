"""robosuite's operational-space controller and gripper, with the same bits and a fraction of the overhead.

Sums depend on the order of their terms, so each product goes through the library that stock uses for it (NumPy's
BLAS, or numba's inside robosuite's own kernels), on arrays with the same memory layout.
"""

from typing import Any

import mujoco
import numpy as np
from numba import njit
from robosuite.utils.control_utils import nullspace_torques, opspace_matrices, orientation_error

from vla_core.geometry import Array

ARM = 7  # its joints come first in the model, and its actuators; the fingers' two follow


class LeanController:
    """For one episode: stock makes a new controller on every reset."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, robot: Any) -> None:
        self._model, self._data, self._robot, self._stock = model, data, robot, robot.controller
        self._site = model.site(self._stock.eef_name).id
        self._position, self._rotation = data.site_xpos[self._site], data.site_xmat[self._site].reshape(3, 3)
        self._jacobian, self._twist = np.zeros((6, model.nv)), np.zeros(6)
        self._inertias, self._pulls, self._wrench = np.zeros((2, 3, 3)), np.zeros(6), np.zeros(6)
        self._arm_jacobian, self._torques = np.zeros((6, ARM), order="F"), np.zeros((2, ARM))
        self._qpos, self._qvel, self._mass, self._bias, self._ctrl = (
            data.qpos,
            data.qvel,
            data.qM,
            data.qfrc_bias,
            data.ctrl,
        )
        self._gains, self._ranges = np.array([self._stock.kp, self._stock.kd], float), model.actuator_ctrlrange
        self._fresh, self._closing = True, 0.0
        halves = (slice(0, 3), slice(3, 6))
        self._jacobians = [self._jacobian[half] for half in halves]
        self._before = [(self._jacobian[half], self._qvel, self._twist[half]) for half in halves]
        self._after = [(self._inertias[n].T, self._pulls[half], self._wrench[half]) for n, half in enumerate(halves)]
        self._after.append((self._arm_jacobian.T, self._wrench, self._torques[0]))

    def begin(self, action: Array) -> None:
        """Set the controls for a step's first substep, after mj_step1."""
        self._closing = self._robot.gripper.speed * float(np.sign(action[-1]))
        if self._fresh:
            # An episode's very first torques come from the pose that stock read before the start state was set.
            self._fresh = False
            self._robot.control(action, policy_step=True)
            return
        stock = self._stock
        stock.ee_pos, stock.ee_ori_mat, stock.new_update = self._position.copy(), self._rotation.copy(), False
        stock.set_goal(action[:-1])
        self.update()

    def update(self) -> None:
        """Set the controls for any later substep, after mj_step1."""
        stock = self._stock
        mujoco.mj_jacSite(self._model, self._data, *self._jacobians, self._site)
        for matrix, vector, out in self._before:
            matrix.dot(vector, out)
        _dynamics(
            (stock.goal_pos, stock.goal_ori, stock.initial_joint, self._gains),
            (self._position, self._rotation, self._twist, self._jacobian, self._mass, self._qpos, self._qvel),
            (self._inertias, self._pulls, self._arm_jacobian, self._torques),
        )
        for matrix, vector, out in self._after:
            matrix.dot(vector, out)
        _actuate(self._torques, self._bias, self._robot.gripper.current_action, self._closing, self._ranges, self._ctrl)


@njit(cache=True)
def _dynamics(goal: tuple[Array, ...], state: tuple[Array, ...], out: tuple[Array, ...]) -> None:
    goal_position, goal_rotation, rest, gains = goal
    position, rotation, twist, jacobian, packed_mass, qpos, qvel = state
    inertias, pulls, arm_jacobian, torques = out
    # MuJoCo packs a chain's rows from the diagonal back to the root.
    mass, at = np.empty((ARM, ARM)).T, 0
    for row in range(ARM):
        for column in range(row, -1, -1):
            mass[row, column] = mass[column, row] = packed_mass[at]
            at += 1
    linear, angular = np.empty((ARM, 3)).T, np.empty((ARM, 3)).T
    for column in range(ARM):
        for row in range(3):
            arm_jacobian[row, column] = linear[row, column] = jacobian[row, column]
            arm_jacobian[row + 3, column] = angular[row, column] = jacobian[row + 3, column]
    _, linear_inertia, angular_inertia, nullspace = opspace_matrices(mass, arm_jacobian, linear, angular)
    turn = orientation_error(goal_rotation, rotation)
    for row in range(3):
        pulls[row] = (goal_position[row] - position[row]) * gains[0, row] + -twist[row] * gains[1, row]
        pulls[row + 3] = turn[row] * gains[0, row + 3] + -twist[row + 3] * gains[1, row + 3]
        for column in range(3):
            inertias[0, column, row] = linear_inertia[row, column]
            inertias[1, column, row] = angular_inertia[row, column]
    posture = nullspace_torques(mass, nullspace, rest, qpos[:ARM], qvel[:ARM])
    for joint in range(ARM):
        torques[1, joint] = posture[joint]


@njit(cache=True)
def _actuate(torques: Array, bias: Array, fingers: Array, closing: float, ranges: Array, ctrl: Array) -> None:
    for joint in range(ARM):
        ctrl[joint] = min(max(torques[0, joint] + bias[joint] + torques[1, joint], ranges[joint, 0]), ranges[joint, 1])
    for finger in range(2):
        low, high = ranges[ARM + finger, 0], ranges[ARM + finger, 1]
        fingers[finger] = min(max(fingers[finger] + (2 * finger - 1) * closing, -1.0), 1.0)
        ctrl[ARM + finger] = 0.5 * (high + low) + 0.5 * (high - low) * fingers[finger]
