"""The whole graph on the emulated Piper, in real time."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from graphs import NEVER, Watcher, eventually, records
from rviz import Rviz
from std_srvs.srv import Trigger

from piper_driver.emulator.server import EmulatorClient
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.status import Code, Refused
from vla_description import piper
from vla_interfaces.action import ExecuteSkill, MoveTo, RunMission
from vla_interfaces.srv import InjectFault
from vla_ros import topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph

QUICK_NAMER = "siglip:google/siglip2-base-patch16-224"  # waving needs no names
pytestmark = pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`")


class Cell:
    def __init__(self, graph, channel):
        self.graph, self.node, self.bench, self.said = graph, graph.node, EmulatorClient(channel), []
        self.mission, self.watcher = BlockingActionClient(self.node, RunMission, "run_mission"), Watcher(self.node)
        self.pool = ThreadPoolExecutor()
        topics.DIAGNOSTICS.subscribe(self.node, lambda report: self.said.append(report.status[0].message))

    def call(self, name):
        return BlockingServiceClient(self.node, Trigger, name)()

    def waving(self):
        result = self.pool.submit(self.mission, NEVER, goal="Wave hello")
        eventually(lambda: result.done() or self.watcher.moving())
        assert not result.done(), result.result()
        return result

    def holds(self, cause=""):
        eventually(lambda: not cause or re.search(cause, self.said[-1]), 10)
        time.sleep(0.7)
        before = self.bench.ask()["qpos"][:6]
        time.sleep(0.4)
        now = self.bench.ask()["qpos"][:6]
        return np.abs(now - before).max() < 0.003 and piper.CHAIN.forward(now)[2, 3] > 0.1


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    description = RobotGraphBuilder.resolve(
        RobotGraphSettings(robot="piper_emulated", namer=QUICK_NAMER, out=str(tmp_path_factory.mktemp("run")))
    ).live_graph()
    with private_graph(description) as graph:
        yield Cell(graph, description.nodes[0].parameters["channel"])


def test_rviz_finds_all_that_it_shows_and_asks_for_no_frame_that_a_bag_would_take(cell):
    heard = Rviz(cell.node, "hardware").check(silent=["markers", "waypoints"])
    assert heard["view/wrist/image"].encoding == "rgb8" and not any(name.startswith("camera/") for name in heard)


def test_a_stop_latches_until_it_is_released_and_then_a_move_works(cell):
    result = cell.waving()
    assert cell.call("stop").success
    assert result.result().status.code == Code.STOPPED and cell.holds("stop is latched")
    move = BlockingActionClient(cell.node, MoveTo, "move_to")
    assert move(NEVER, posture="home").status.code == Code.STOPPED
    assert not cell.call("power_off").success and cell.call("resume").success
    assert (status := move(NEVER, posture="home").status).code == Code.OK, status.message
    np.testing.assert_allclose(cell.bench.ask()["qpos"][:6], piper.HOME, atol=0.02)


def test_a_mission_ends_with_the_arms_own_cause(cell):
    result = cell.waving()
    BlockingServiceClient(cell.node, InjectFault, "inject_fault").checked(fault="collision")
    assert "detected a collision" in result.result().status.message and cell.holds("collision")
    assert cell.call("resume").success


def test_the_arm_stays_up_as_one_process_after_another_is_killed(cell):
    processes = cell.graph.supervisor.processes
    server = processes["mission_server"]
    cell.waving()
    server.kill()
    silence = "No target came"  # on a busy machine, the driver's own watch can latch before the lease lapses
    assert cell.holds(f"mission_server|{silence}") and cell.call("resume").success

    cell.pool.submit(BlockingActionClient(cell.node, ExecuteSkill, "execute_skill"), NEVER, instruction="wave")
    eventually(cell.watcher.moving)
    processes["voxposer"].kill()
    assert cell.holds(f"voxposer|{silence}") and cell.call("resume").success

    moved = cell.pool.submit(
        BlockingActionClient(cell.node, MoveTo, "move_to"), NEVER, joints=[-1.0, 0.5, -1.0, 0.0, 0.5, 0.0]
    )
    eventually(lambda: moved.done() or cell.watcher.moving())
    processes["piper"].kill()
    assert cell.holds() and cell.bench.ask()["qpos"][0] > -0.9
    eventually(lambda: processes["robot"].poll() is not None)


@pytest.mark.slow
def test_a_mission_from_cameras_through_the_real_sdk(vla, tmp_path):
    said = vla("mission", "Put the can in the bin.", "--robot", "piper_emulated", "--seed", 200, "--out", "r")
    assert records(tmp_path / "r")[0]["outcome"] == "success", said
    manifest = json.loads((tmp_path / "r/run.json").read_text())
    assert (manifest["track"], manifest["settings"]["clock"]) == ("vision", "realtime")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"robot": "piper"}, "needs cameras"),
        ({"robot": "piper_emulated", "track": "state"}, "vision track"),
        ({"robot": "piper_emulated", "clock": "lockstep"}, "real time"),
        ({"cell": "cell.yaml"}, "applies to"),
    ],
)
def test_settings_that_do_not_fit_an_arm_are_refused(settings, words):
    with pytest.raises(Refused, match=words):
        RobotGraphBuilder.resolve(RobotGraphSettings(**settings))


def test_the_real_arm_asks_for_approval_and_never_starts_as_a_simulator(tmp_path, monkeypatch):
    monkeypatch.setattr("vla_bringup.graphs.perception.prepare_once", lambda *_: None)
    (tmp_path / "cell.yaml").write_text("cameras: {main: {realsense: '1', pose: [1, 0, 1, 0, 0, 0, 1]}}")
    sim = RobotGraphBuilder.resolve(
        RobotGraphSettings(robot="piper", cell=str(tmp_path / "cell.yaml"), out=str(tmp_path / "run"))
    )
    (server,) = (node for node in sim.live_graph().nodes if node.executable == "mission_server")
    assert server.parameters["approval"] is True
    with pytest.raises(Refused, match="starts with `hardware`"):
        sim.require_kind("sim")
