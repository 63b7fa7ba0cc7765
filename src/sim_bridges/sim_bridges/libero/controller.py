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

ARM_DOF = 7  # the arm's joints and actuators come first in the model; the fingers' two follow


class OperationalSpaceController:
    """Computes the torques of robosuite's OSC_POSE. It lasts one episode, as stock's controller does."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, robot: Any) -> None:
        self._model = model
        self._data = data
        self._robot = robot
        self._stock = robot.controller
        self._site = model.site(self._stock.eef_name).id
        self._gains = np.array([self._stock.kp, self._stock.kd], float)
        self._first_step = True
        self._closing = 0.0  # by how much the fingers' command changes in each substep

        # Views of MuJoCo's arrays, which cost time to look up.
        self._position = data.site_xpos[self._site]
        self._rotation = data.site_xmat[self._site].reshape(3, 3)
        self._qpos = data.qpos
        self._qvel = data.qvel
        self._mass = data.qM
        self._bias = data.qfrc_bias
        self._ctrl = data.ctrl
        self._ranges = model.actuator_ctrlrange

        # Buffers that each substep fills.
        self._jacobian = np.zeros((6, model.nv))
        self._arm_jacobian = np.zeros((6, ARM_DOF), order="F")
        self._twist = np.zeros(6)
        self._inertias = np.zeros((2, 3, 3))  # linear and angular, transposed
        self._accelerations = np.zeros(6)  # as the PD law asks for them
        self._wrench = np.zeros(6)
        self._torques = np.zeros((2, ARM_DOF))  # for the task, and for the posture in its null space

        state = self._position, self._rotation, self._twist, self._jacobian, self._mass, self._qpos, self._qvel
        outputs = self._inertias, self._accelerations, self._arm_jacobian, self._torques
        self._dynamics_arguments = (self._stock.initial_joint, self._gains, *state, *outputs)

        # The products that go through NumPy, each as a matrix, a vector and the output.
        halves = (slice(0, 3), slice(3, 6))  # linear and angular
        self._jacobians = [self._jacobian[half] for half in halves]
        self._twist_products = [(self._jacobian[half], self._qvel, self._twist[half]) for half in halves]
        self._torque_products = [
            (self._inertias[n].T, self._accelerations[half], self._wrench[half]) for n, half in enumerate(halves)
        ]
        self._torque_products.append((self._arm_jacobian.T, self._wrench, self._torques[0]))

    def begin(self, action: Array) -> None:
        """Set the controls for a step's first substep, after mj_step1."""
        self._closing = self._robot.gripper.speed * float(np.sign(action[-1]))
        if self._first_step:
            # An episode's very first torques come from the pose that stock read before the start state was set.
            self._first_step = False
            self._robot.control(action, policy_step=True)
            return
        stock = self._stock
        stock.ee_pos = self._position.copy()
        stock.ee_ori_mat = self._rotation.copy()
        stock.new_update = False
        stock.set_goal(action[:-1])
        self.update()

    def update(self) -> None:
        """Set the controls for any later substep, after mj_step1."""
        stock = self._stock
        mujoco.mj_jacSite(self._model, self._data, *self._jacobians, self._site)
        for matrix, vector, out in self._twist_products:
            matrix.dot(vector, out)
        _dynamics(stock.goal_pos, stock.goal_ori, *self._dynamics_arguments)
        for matrix, vector, out in self._torque_products:
            matrix.dot(vector, out)
        _actuate(self._torques, self._bias, self._robot.gripper.current_action, self._closing, self._ranges, self._ctrl)


@njit(cache=True)
def _dynamics(
    goal_position: Array,
    goal_rotation: Array,
    rest: Array,
    gains: Array,
    position: Array,
    rotation: Array,
    twist: Array,
    jacobian: Array,
    packed_mass: Array,
    qpos: Array,
    qvel: Array,
    inertias: Array,
    accelerations: Array,
    arm_jacobian: Array,
    torques: Array,
) -> None:
    """Fill the last four: task-space inertias and accelerations, the arm's Jacobian and the null-space torques.

    They are not grouped, because numba is slow to find a tuple's type.
    """
    # MuJoCo packs a chain's rows from the diagonal back to the root.
    mass = np.empty((ARM_DOF, ARM_DOF)).T
    packed_index = 0
    for row in range(ARM_DOF):
        for column in range(row, -1, -1):
            mass[row, column] = mass[column, row] = packed_mass[packed_index]
            packed_index += 1
    linear = np.empty((ARM_DOF, 3)).T
    angular = np.empty((ARM_DOF, 3)).T
    for column in range(ARM_DOF):
        for row in range(3):
            arm_jacobian[row, column] = linear[row, column] = jacobian[row, column]
            arm_jacobian[row + 3, column] = angular[row, column] = jacobian[row + 3, column]
    _, linear_inertia, angular_inertia, nullspace = opspace_matrices(mass, arm_jacobian, linear, angular)
    rotation_error = orientation_error(goal_rotation, rotation)
    for row in range(3):
        accelerations[row] = (goal_position[row] - position[row]) * gains[0, row] + -twist[row] * gains[1, row]
        accelerations[row + 3] = rotation_error[row] * gains[0, row + 3] + -twist[row + 3] * gains[1, row + 3]
        for column in range(3):
            inertias[0, column, row] = linear_inertia[row, column]
            inertias[1, column, row] = angular_inertia[row, column]
    posture = nullspace_torques(mass, nullspace, rest, qpos[:ARM_DOF], qvel[:ARM_DOF])
    for joint in range(ARM_DOF):
        torques[1, joint] = posture[joint]


@njit(cache=True)
def _actuate(torques: Array, bias: Array, fingers: Array, closing: float, ranges: Array, ctrl: Array) -> None:
    """Set the arm's clipped torques, and move the fingers' command by `closing`."""
    for joint in range(ARM_DOF):
        ctrl[joint] = min(max(torques[0, joint] + bias[joint] + torques[1, joint], ranges[joint, 0]), ranges[joint, 1])
    for finger in range(2):
        low, high = ranges[ARM_DOF + finger, 0], ranges[ARM_DOF + finger, 1]
        fingers[finger] = min(max(fingers[finger] + (2 * finger - 1) * closing, -1.0), 1.0)
        ctrl[ARM_DOF + finger] = 0.5 * (high + low) + 0.5 * (high - low) * fingers[finger]
