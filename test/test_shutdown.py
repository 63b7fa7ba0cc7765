"""A node ends soon after its supervisor, wherever it is stuck."""

import os
import signal
import subprocess
import sys

import pytest

from vla_bringup.share import config_path
from vla_ros.runtime.network import loopback_environment, private_domain
from vla_ros.runtime.node_process import SUPERVISOR_PID_VARIABLE

NODE = """
import itertools, sys, time
from rclpy.node import Node
from vla_ros.runtime import node_process

node_process.SHUTDOWN_TIMEOUT_S = 1

class Stuck(Node):
    def __init__(self):
        super().__init__("stuck")
        if sys.argv[1] == "start":
            time.sleep(600)
        if sys.argv[1] == "callback":
            self.create_guard_condition(lambda: time.sleep(600)).trigger()

    def destroy_node(self):
        sum(itertools.repeat(0))  # for ever, in C

node_process.run_node(Stuck)
"""
LOOPBACK = loopback_environment(config_path("dds", "loopback.xml"))


@pytest.mark.parametrize("where", ["start", "callback", "teardown"])
def test_a_stuck_node_ends_once_its_supervisor_is_gone(where):
    with private_domain() as domain:
        environment = (
            os.environ | LOOPBACK | {"ROS_DOMAIN_ID": str(domain), SUPERVISOR_PID_VARIABLE: "1"}
        )  # not its parent
        node = subprocess.Popen([sys.executable, "-c", NODE, where], env=environment)
        try:
            assert node.wait(30) == -signal.SIGALRM
        finally:
            node.kill()
