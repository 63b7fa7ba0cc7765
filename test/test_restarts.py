"""A simulated graph that waits for goals outlives its nodes."""

import re
import shutil
import signal
from importlib.util import find_spec

import pytest
from graphs import NEVER, all_gone, eventually

from vla_bringup.graphs.live import resolve_live_graph
from vla_core.status import Code, Fault
from vla_eval.scoring import read_run
from vla_interfaces.action import RunMission
from vla_ros.clients import BlockingActionClient
from vla_ros.runtime.network import private_domain
from vla_ros.runtime.private_graph import private_graph, spinning_node
from vla_ros.runtime.restarts import RestartListener
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import RunFolder

WAVES = ", then ".join(["wave hello"] * 10)  # wherever it is cut short, the hand is empty


def reason_after(kill, run_mission):
    try:
        result = run_mission(NEVER, lambda feedback: feedback.event.kind == "step_started" and kill(), goal=WAVES)
    except Fault as fault:
        return str(fault)
    assert (result.status.code, result.outcome) in ((Code.ERROR, "error"), (Code.ERROR, ""))
    return result.status.message


def test_a_killed_node_costs_one_mission_which_says_why(tmp_path):
    victims, restarts = ["voxposer", "mission_server", "robot", "recorder"], []
    with private_graph(
        resolve_live_graph("sim", {"out": str(tmp_path), "clock": "lockstep", "video_fps": 0}).graph
    ) as graph:
        run_mission = BlockingActionClient(graph.node, RunMission, "run_mission", graph.supervisor.check)
        RestartListener.of(graph.node).listen(lambda restart: restarts.append(restart.node))
        for victim in victims:
            process = graph.supervisor.processes[victim]
            assert re.search(f"The {victim} node (was killed by SIGKILL|died)", reason_after(process.kill, run_mission))
            eventually(lambda victim=victim: victim in restarts)
        assert run_mission(NEVER, goal="put the can in the bin").status.code == Code.OK
    with open_bag(max(tmp_path.glob("bags/*"))) as bag:  # the dead recorder was not taken for a viewer
        assert "/camera/wrist/depth/image_raw" not in bag.counts
    records = read_run(RunFolder(tmp_path))
    assert [record.outcome for record in records] == ["error"] * 4 + ["success"]
    for record, words in zip(records, ("voxposer", "mission_server", "stopped before", "not closed"), strict=False):
        assert words in record.reason and record.instruction == WAVES


@pytest.mark.parametrize("settings", [{"robot": "piper_emulated"}, {"suite": "vsarena", "arena": "ws://127.0.0.1:1"}])
def test_no_node_is_restarted_where_that_could_switch_motors_on_or_enter_a_match(tmp_path, monkeypatch, settings):
    pytest.importorskip("piper_sdk")
    monkeypatch.setenv("VSARENA_API_KEY", "key")
    policy = {"policy": "stacker"} if "arena" in settings else {}
    assert not resolve_live_graph("sim", {"out": str(tmp_path), **settings, **policy}).graph.restarts


@pytest.mark.skipif(not (find_spec("launch_ros") and shutil.which("ros2")), reason="needs ROS 2's launch_ros and ros2")
def test_ros2_launch_restarts_a_node_too(vla):
    with private_domain() as domain, spinning_node("terminal", domain, ["--ros-args"]) as node:
        words = "launch", "vla_bringup", "sim.launch.py", "out:=run", "clock:=lockstep"
        launch = vla.start(*words, command=["ros2"], ROS_DOMAIN_ID=str(domain))
        skill = eventually(lambda: next((each for each in launch.children() if each.name() == "voxposer"), None))
        run_mission = BlockingActionClient(node, RunMission, "run_mission")
        assert "The voxposer node was killed" in reason_after(lambda: skill.is_running() and skill.kill(), run_mission)
        assert run_mission(NEVER, goal="put the can in the bin").status.code == Code.OK
        nodes = launch.children()
        launch.send_signal(signal.SIGINT)
        assert launch.wait(30) == 0 and all_gone(nodes)
