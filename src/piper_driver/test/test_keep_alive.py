import time
from contextlib import closing

import numpy as np
from piper_lab import wait_until

from piper_driver.emulator.robot import EmulatedPiper
from piper_driver.safety_monitor import COMMAND_TIMEOUT_S
from vla_core.suite import EpisodeSetup


def test_a_slow_reset_one_step_after_a_new_target_is_not_taken_for_a_silent_commander(lab, monkeypatch):
    lab.switch_on().drive()
    lab.robot.close()
    wait_until(lambda: lab.sender.monitor.cause)
    lab.sender.resume()
    with closing(EmulatedPiper(lab.link, lab.cell.model_dump())) as robot:
        monkeypatch.setattr(robot, "_move_home", lambda: time.sleep(2 * COMMAND_TIMEOUT_S))
        robot.apply(lab.sender.monitor.setpoint + np.array([1e-3, 0, 0, 0, 0, 0, 0]))
        robot.reset(EpisodeSetup("desk_cleanup"))
        assert robot.latched().cause == ""


def test_a_target_from_before_a_resume_is_not_revived(lab):
    robot = lab.switch_on().drive().robot
    lab.sender.stop()
    robot.apply(lab.sender.monitor.setpoint + np.array([0.3, 0, 0, 0, 0, 0, 0]))
    lab.sender.resume()
    wait_until(lambda: not robot.latched().cause)
    robot.keep_alive()
    robot.latch("Both have been read.")
    assert wait_until(lambda: lab.sender.monitor.cause) == "Both have been read."
    assert abs(lab.sender.monitor.setpoint[0]) < 0.01
