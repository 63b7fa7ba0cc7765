"""No camera work delays the Piper's targets. In real time."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from graphs import NEVER, Watcher, eventually

from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import arm_nodes
from vla_core.status import Code
from vla_interfaces.action import MoveTo
from vla_interfaces.srv import Measure, Observe
from vla_ros import topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.supervisor import Graph

pytestmark = pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`")


def test_the_arm_keeps_moving_while_slow_cameras_serve_every_kind_of_request():
    settings = RobotGraphSettings(robot="piper_emulated")
    hardware = HardwareSubgraph.resolve(settings)
    emulator, driver, robot = arm_nodes(hardware)
    nodes = (emulator, driver, replace(robot, module="slow_cameras"), hardware.mover(perceived=False))
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    description = Graph(nodes, environment=network_environment(settings) | {"PYTHONPATH": path})
    with private_graph(description) as graph, ThreadPoolExecutor() as pool:
        node = graph.node
        observe = BlockingServiceClient(node, Observe, "observe")
        measure = BlockingServiceClient(node, Measure, "measure")
        heard = set()
        for topic in (topics.depth("main"), topics.view_image("wrist")):
            topic.subscribe(node, lambda _, topic=topic: heard.add(topic))
        move = BlockingActionClient(node, MoveTo, "move_to")
        watcher = Watcher(node)
        moved = pool.submit(move, NEVER, joints=[-1.2, 0.5, -1.0, 0.0, 0.5, 0.0])
        eventually(lambda: moved.done() or watcher.moving())
        measured = pool.submit(measure.checked)
        assert len(observe.checked(all_cameras=True).images) == 2
        assert len(measured.result().sights) == 2
        assert (status := moved.result().status).code == Code.OK, status.message
        eventually(lambda: len(heard) == 2)
