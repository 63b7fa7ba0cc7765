"""Demonstrations that run to the release, for a benchmark that ends an episode at its first success.

The episode is simulated again with a binary gripper, and goes on until the object is put down and let go.
"""

from collections.abc import Callable

import numpy as np

from vla_core.control.servoing import servo_action
from vla_core.geometry import Array, Pose
from vla_core.robot import Robot
from vla_core.shapes.grasp_state import in_hand
from vla_core.spec import RobotSpec
from vla_core.status import Fault
from vla_policy_node.datasets.binary_gripper import with_alternation, with_whole_strokes

# The last action is repeated this often after the first success, which comes at the very edge of the goal.
FOLLOW_THROUGH_STEPS = (0, 3, 8)
MAX_CATCH_UP_STEPS = 10  # for a success that the other gripper values have delayed
LOWERING_LEAD_M = 0.01  # of the controller's target, below the tool
MAX_LOWERING_STEPS = 60
ACCELERATION_STEPS = 4  # before the tool's speed says anything of contact
CONTACT_DESCENT_M = 0.001  # in a step; a tool that sinks less has met something
SETTLING_STEPS = 10  # not exported: the goal must outlast them
MAX_SETTLING_M = 0.02  # an object that moves further when it is let go has fallen


class _Rollout:
    """Applies actions as a data set will hold them, in float32 and within their limits."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.actions: list[Array] = []

    def apply(self, action: Array) -> None:
        space = self.robot.spec.action_space
        self.actions.append(np.clip(action, space.low, space.high).astype(np.float32).astype(float))
        self.robot.apply(self.actions[-1])

    def servo(self, target: Pose, gripper: float) -> None:
        self.apply(servo_action(self.robot.spec, self.robot.state(), self.actions[-1], target.matrix, gripper))


def run_to_release(spec: RobotSpec, actions: Array, robot_at_start: Callable[[], Robot]) -> Array:
    """A successful episode's actions, changed and extended. They succeed, and end with the gripper open."""
    for convert in (with_whole_strokes, with_alternation):
        set_down = []  # some goals hold for an object in the hand, and not once it has sunk the last centimetre
        for follow_through in FOLLOW_THROUGH_STEPS:
            rollout = _Rollout(robot_at_start())
            for action in convert(spec, actions):
                rollout.apply(action)
            _follow_through(rollout, follow_through)
            robot = rollout.robot
            is_closed = rollout.actions[-1][-1] == spec.action_space.gripper_closed
            if is_closed and in_hand(robot.scene(), robot.state()):
                _lower_to_contact(rollout)
            succeeded_in_hand = robot.succeeded()
            positions = _object_positions(robot)
            _open_gripper(rollout)
            demonstration = np.array(rollout.actions)
            if _stays_done(rollout):
                return demonstration
            if succeeded_in_hand and np.abs(_object_positions(robot) - positions).max() < MAX_SETTLING_M:
                set_down.append(demonstration)
        if set_down:
            return set_down[0]
    raise Fault("With a gripper that is only open or closed, and the object let go, it no longer succeeds.")


def _object_positions(robot: Robot) -> Array:
    return np.array([item.pose.xyz for item in robot.scene().objects])


def _follow_through(rollout: _Rollout, steps: int) -> None:
    last = rollout.actions[-1]
    for _ in range(MAX_CATCH_UP_STEPS):
        if not rollout.robot.succeeded():
            rollout.apply(last)
    for _ in range(steps):
        rollout.apply(last)


def _open_gripper(rollout: _Rollout) -> None:
    robot = rollout.robot
    space = robot.spec.action_space
    pose = robot.state().tool_pose
    opening_steps = round(robot.spec.gripper.travel_time * space.rate_hz)
    while any(action[-1] != space.gripper_open for action in rollout.actions[-opening_steps:]):
        rollout.servo(pose, space.gripper_open)


def _lower_to_contact(rollout: _Rollout) -> None:
    robot = rollout.robot
    start = robot.state().tool_pose
    height = start.xyz[2]
    for step in range(MAX_LOWERING_STEPS):
        target = start.moved((0, 0, height - LOWERING_LEAD_M - start.xyz[2]))
        rollout.servo(target, robot.spec.action_space.gripper_closed)
        descent = height - robot.state().tool_pose.xyz[2]
        height -= descent
        if step >= ACCELERATION_STEPS and descent < CONTACT_DESCENT_M:
            return


def _stays_done(rollout: _Rollout) -> bool:
    robot = rollout.robot
    pose = robot.state().tool_pose
    done = robot.succeeded()
    for _ in range(SETTLING_STEPS):
        rollout.servo(pose, robot.spec.action_space.gripper_open)
        done = done and robot.succeeded()
    return done
