"""The driver's graph on an emulated arm that has sagged, and whose gripper is dead. In real time."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from graphs import NEVER, eventually
from std_srvs.srv import Trigger

from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import arm_nodes
from vla_core.control.waypoint_follower import Waypoint
from vla_core.status import Code
from vla_interfaces.action import MoveTo
from vla_interfaces.srv import Observe
from vla_ros import convert, topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.remote_robot import LeaseClient, RemoteArm
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.supervisor import Graph

pytestmark = pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`")


@pytest.fixture(scope="module")
def node():
    settings = RobotGraphSettings(robot="piper_emulated")
    hardware = HardwareSubgraph.resolve(settings)
    emulator, driver, robot = arm_nodes(hardware)
    real = robot.configured(robot="piper")  # which does not go home by itself
    nodes = (replace(emulator, module="worn_emulator"), driver, real, hardware.mover(perceived=False))
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    with private_graph(Graph(nodes, environment=network_environment(settings) | {"PYTHONPATH": path})) as graph:
        yield graph.node


def move(node, posture):
    return BlockingActionClient(node, MoveTo, "move_to")(NEVER, posture=posture).status


def test_an_arm_that_has_sagged_into_its_self_collision_margin_goes_home(node):
    status = move(node, "home")
    assert status.code == Code.OK, status.message


def test_a_gripper_that_ignores_its_command_fails_the_motion_and_the_arm_can_still_be_parked(node):
    said = []
    topics.DIAGNOSTICS.subscribe(node, lambda report: said.append(report.status[0].message))
    follow = RemoteArm.client(node)
    with LeaseClient(node).lease("", 0.0) as lease:
        here = convert.state_from(BlockingServiceClient(node, Observe, "observe").checked().observation).tool_pose
        status = follow(NEVER, lease=lease.id, waypoints=convert.waypoint_messages([Waypoint(here, 0.08)])).status
    assert status.code != Code.OK and "gripper" in status.message
    eventually(lambda: said and "ignores commands" in said[-1], 10)
    assert BlockingServiceClient(node, Trigger, "resume")().success
    status = move(node, "rest")
    assert status.code == Code.OK, status.message
