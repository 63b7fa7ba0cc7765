"""The robot's node, for an emulated Piper whose every frame takes longer than its driver waits for a target."""

import time

from piper_driver.emulator.robot import EmulatedPiper
from piper_driver.safety_monitor import COMMAND_TIMEOUT_S
from vla_ros.robot import node

quick_frame = EmulatedPiper.frame


def slow_frame(robot, camera, depth=False):
    time.sleep(2 * COMMAND_TIMEOUT_S)
    return quick_frame(robot, camera, depth)


if __name__ == "__main__":
    EmulatedPiper.frame = slow_frame
    node.main()
