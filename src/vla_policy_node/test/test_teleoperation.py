import os
import pty
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from policy_fixtures import SPEC

from vla_core.cancellation import Cancellation
from vla_core.control.guard import check_actions
from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_core.status import Fault, Refused
from vla_description.piper import HOME
from vla_policy_node.executor import RobotObservation
from vla_policy_node.teleop.controller import MAX_GOAL_LEAD_M, TeleopCommand, TeleopController
from vla_policy_node.teleop.demonstration import Demonstration
from vla_policy_node.teleop.device import TeleopDeviceFile
from vla_policy_node.teleop.keyboard import Keyboard

START, SLOW = np.array([*HOME, 0.1]), replace(SPEC, tool_speed=0.2)
LEADER = TeleopDeviceFile(teleoperator={})


def at(action):
    return RobotState(
        np.append(action[:6], (0, 0)), np.zeros(8), Pose.from_matrix(SPEC.chain.forward(action[:6])), action[6]
    )


def drive(commands):
    controller, done = TeleopController(SLOW, at(START), START), [START]
    for command in commands:
        check_actions(SLOW, actions := controller.actions(command, at(done[-1]), 3), done[-1])
        done += list(actions)
    return np.array(done)


def leading(joints, grip=100):
    return LEADER.to_command(
        {**{f"j{n}.pos": value for n, value in enumerate(np.degrees(joints))}, "gripper.pos": grip}, 0.1
    )


def test_nothing_moves_unasked_and_a_flood_of_keys_moves_the_goals_lead_at_most():
    assert (drive([TeleopCommand()] * 10) == START).all()
    moved = at(drive([TeleopCommand(np.array([0, 5.0, 0, 0, 0, 0]))] + [TeleopCommand()] * 20)[-1]).tool_pose.position
    assert 0.5 * MAX_GOAL_LEAD_M < np.linalg.norm(moved - at(START).tool_pose.position) < 1.05 * MAX_GOAL_LEAD_M


def test_no_keys_make_an_action_that_the_guard_refuses():
    random = np.random.default_rng(0)
    for _ in range(6):
        jogs = np.repeat(random.normal(0, 0.05, (6, 6)), 30, axis=0)
        assert len(drive([TeleopCommand(jog, toggles_gripper=random.random() < 0.1) for jog in jogs])) == 541


def test_a_leader_arm_takes_over_only_from_the_robots_pose():
    away = np.subtract(HOME, 0.4)
    assert (drive([leading(away, grip=0)] * 5) == START).all()
    np.testing.assert_allclose(drive([leading(HOME)] + [leading(away, grip=50)] * 40)[-1], [*away, 0.05])
    with pytest.raises(Refused, match="5 joints"):
        drive([leading(HOME[:5])])


def test_a_gamepads_deltas_steer_the_tool():
    end = drive(
        [LEADER.to_command({"delta_x": 0, "delta_y": 0, "delta_z": -1, "gripper": 0}, 0.1)] * 4 + [TeleopCommand()] * 5
    )[-1]
    np.testing.assert_allclose(at(end).tool_pose.position - at(START).tool_pose.position, (0, 0, -0.06), atol=0.005)
    assert end[-1] == 0


class PausingRobot:
    """Runs on for `pause` steps before the first chunk comes, and refuses one that is more than a second old."""

    spec = SLOW

    def __init__(self, pause, is_broken=False):
        self.applied = [START]
        self._step = 1
        self._pause = pause
        self._is_broken = is_broken

    def observe(self, cameras):
        return RobotObservation(at(self.applied[-1]), {}, self._step)

    def execute(self, answered, actions, timing, cameras):
        self._step += self._pause
        self._pause = 0
        if self._is_broken or self._step - answered.step > 30:
            raise Fault("Refused.")
        self.applied += list(actions)
        self._step += len(actions)
        return self.observe(cameras)


def demonstrate(robot, keys):
    ours, theirs = pty.openpty()
    with open(ours, "wb", buffering=0) as typing, open(theirs, "rb"), closing(Keyboard(os.ttyname(theirs))) as keyboard:
        typing.write(keys)
        Demonstration(robot, keyboard, 10, (), Cancellation()).drive(START, None)
    return at(robot.applied[-1]).tool_pose.position - at(START).tool_pose.position


def test_a_pause_of_the_machine_costs_neither_the_demonstration_nor_a_key():
    np.testing.assert_allclose(demonstrate(PausingRobot(pause=48), b"rr\n"), (0, 0, 0.02), atol=0.001)


def test_a_refusal_that_no_pause_explains_ends_the_demonstration():
    with pytest.raises(Fault):
        demonstrate(PausingRobot(pause=48, is_broken=True), b"rr\n")
