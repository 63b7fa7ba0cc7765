"""Scene files and generated desks through the commands, and behind the emulated Piper."""

import json
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest
from graphs import eventually

from piper_driver.emulator.server import EmulatorClient
from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import ROBOT_NODE, RobotGraphBuilder, arm_nodes
from vla_core.status import Code, Refused
from vla_interfaces.srv import Observe, StartEpisode
from vla_ros.clients import BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.supervisor import Graph

OBJECTS = """
table: {colour: green}
objects:
  - {label: cube, box: [0.04, 0.04, 0.04], position: [0.3, 0.1]}
  - {label: bin, container: [0.12, 0.05], fixed: true, position: [0.3, -0.25]}
"""
GOALS = "goals: [{instruction: Put the cube in the bin., objects: [cube], into: bin}]"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scene": "desk.txt"}, "must be a .yaml file"),
        ({"scene": "desk.yaml", "suite": "desk_skills"}, "not both"),
        ({"scene": "absent.yaml"}, "Cannot read"),
    ],
)
def test_a_scene_that_cannot_be_used_is_refused(settings, message):
    with pytest.raises(Refused, match=message):
        RobotGraphBuilder.resolve(RobotGraphSettings(**settings))


@pytest.mark.slow
def test_a_generated_desk_is_written_out_and_scored_and_its_run_does_not_resume_after_an_edit(vla, tmp_path):
    scene = tmp_path / "desk.yaml"
    vla("scene", "desk_generated", "--episode", 3, "--out", scene)
    vla("scene", "desk_generated", "--out", scene, status=2)
    sweep = ("eval", scene, "--policy", "voxposer", "--episodes", 1, "--out", tmp_path / "run")
    vla(*sweep)
    record = json.loads((tmp_path / "run/episodes.jsonl").read_text())
    assert (record["outcome"], record["judge"]) == ("success", "simulator")
    scene.write_text(scene.read_text().replace("speckled", "wood"))
    vla(*sweep, status=2)


@pytest.mark.slow
def test_a_scene_without_goals_takes_a_mission_but_no_sweep(vla, tmp_path):
    scene = tmp_path / "desk.yaml"
    scene.write_text(OBJECTS)
    vla("eval", scene, "--policy", "voxposer", status=2)
    vla("mission", "put the cube in the bin", "--scene", scene, "--out", tmp_path / "run")


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`")
def test_the_emulated_piper_stands_on_the_scene_scores_its_goal_and_refuses_another_desk(tmp_path):
    scene = tmp_path / "desk.yaml"
    scene.write_text(OBJECTS + GOALS)
    settings = RobotGraphSettings(robot="piper_emulated")
    nodes = arm_nodes(HardwareSubgraph.resolve(settings), ROBOT_NODE.configured(suite=str(scene)), str(scene))
    with private_graph(Graph(tuple(nodes), environment=network_environment(settings))) as graph:
        image = BlockingServiceClient(graph.node, Observe, "observe").checked(cameras=["main"]).images[0]
        assert np.reshape(image.data, (-1, 3)).mean(axis=0).argmax() == 1
        start = BlockingServiceClient(graph.node, StartEpisode, "start_episode")
        assert start(id="other", reset=True, suite="desk_cleanup").status.code == Code.REFUSED
        with closing(EmulatorClient(nodes[0].parameters["channel"])) as emulator:
            assert not emulator.ask(judge={"suite": str(scene)})["succeeded"]
            emulator.ask(layout={"cube": [0.3, -0.25, 0.01, 1, 0, 0, 0]})
            eventually(lambda: emulator.ask(judge={"suite": str(scene)})["succeeded"], 10)
