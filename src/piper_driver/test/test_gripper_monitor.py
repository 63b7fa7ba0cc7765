"""A gripper that does not follow its command holds the arm. One that closes on an object does not."""

from dataclasses import replace

import numpy as np
import pytest
from piper_lab import wait_until

from piper_driver.arm_info import ArmInfo
from piper_driver.cell import CellLimits
from piper_driver.feedback import REPORT_NAMES, Feedback
from piper_driver.robot import GRIPPER_TRAVEL_TIME_S
from piper_driver.safety_monitor import SETPOINT_PERIOD_S, SafetyMonitor
from vla_description import piper

ARM_INFO = ArmInfo("S-V1.8-2", piper.CHAIN.lower, piper.CHAIN.upper, piper.CHAIN.max_velocity, 0.1)
START = 0.04


def at(width):
    return Feedback(np.array(piper.HOME), width, dict.fromkeys(REPORT_NAMES, 0.0))


def commanded(width, fingers, seconds):
    """`fingers` gives the feedback at a time."""
    monitor = SafetyMonitor(ARM_INFO, CellLimits(), at(START))
    monitor.release()
    for now in np.arange(0, seconds, SETPOINT_PERIOD_S):
        monitor.command(np.append(piper.HOME, width), monitor.epoch, now, now)
        monitor.tick(fingers(now), now)
    return monitor


@pytest.mark.parametrize("width", [0.075, 0.0])
def test_fingers_that_ignore_a_command_hold_the_arm_before_a_waypoint_goes_on(width):
    monitor = commanded(width, lambda now: at(START), GRIPPER_TRAVEL_TIME_S - 0.2)
    assert f"gripper stays at 40 mm, and was sent to {1000 * width:.0f} mm" in monitor.cause
    monitor.prepare_to_enable(at(START))
    monitor.release()
    for now in np.arange(1, 3, SETPOINT_PERIOD_S):
        monitor.tick(at(START), now)
    assert not monitor.cause  # so the arm can still be parked


def test_fingers_that_jam_half_open_hold_the_arm():
    monitor = commanded(0.1, lambda now: replace(at(min(START + 0.1 * now, 0.06)), grip_effort=0.9), 1.0)
    assert "gripper stays at 60 mm" in monitor.cause


def test_slow_fingers_and_fingers_that_close_on_an_object_are_fine():
    assert not commanded(0.1, lambda now: at(min(START + 0.02 * now, 0.099)), 4.0).cause
    monitor = commanded(0.0, lambda now: replace(at(max(START - 0.1 * now, 0.03)), grip_effort=-0.4), 3.0)
    assert not monitor.cause and monitor.setpoint[6] == 0.0


def test_on_the_emulator_a_dead_gripper_is_found_and_resume_clears_a_grippers_fault(lab):
    lab.switch_on("dead_gripper").drive()

    def opening():
        cause = lab.robot.latched().cause
        lab.robot.apply(np.append(piper.REST, 0.07))
        return cause

    assert "ignores commands" in wait_until(opening)
    lab.emulator_client.ask(inject="gripper_fault")
    lab.emulator_client.ask(inject="none")
    wait_until(lambda: lab.sender.feedback.gripper_faulted)
    lab.sender.resume()
    wait_until(lambda: not lab.robot.latched().cause)
    wait_until(lambda: opening() or lab.sender.feedback.width > 0.065)
    assert not lab.sender.monitor.cause
