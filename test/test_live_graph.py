"""A graph that waits for goals, in real time."""

import shutil
import signal
import struct
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from graphs import NEVER, STILL, Watcher, all_gone, eventually, live
from rclpy.qos import qos_profile_sensor_data
from rviz import Rviz
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from vla_core.cancellation import Cancellation
from vla_core.status import Code
from vla_eval.scoring import read_run
from vla_interfaces.action import RunMission
from vla_interfaces.msg import ActionChunk
from vla_ros import convert, topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.remote_robot import LeaseClient
from vla_ros.runtime.network import private_domain
from vla_ros.runtime.private_graph import spinning_node
from vla_runs.run_folder import RunFolder


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("live")


@pytest.fixture(scope="module")
def graph(out):
    with live(out) as graph:
        yield graph


@pytest.fixture(scope="module")
def watcher(graph):
    return Watcher(graph.node)


@pytest.fixture(scope="module")
def run_mission(graph):
    return BlockingActionClient(graph.node, RunMission, "run_mission")


def test_no_frame_of_300_is_lost_at_30_hz(graph):
    frames = []
    subscription = graph.node.create_subscription(
        Image,
        "camera/main/image_raw",
        lambda data: frames.append((data[:12], len(data))),
        qos_profile_sensor_data,
        raw=True,
    )
    eventually(lambda: len(frames) >= 301)
    graph.node.executor.create_task(lambda: graph.node.destroy_subscription(subscription))
    times = [np.dot(struct.unpack_from("<iI", head, 4), (1, 1e-9)) for head, _ in frames[:301]]
    np.testing.assert_allclose(np.diff(times), 1 / 30, atol=1e-6)
    assert min(size for _, size in frames) > 640 * 480 * 3


def test_a_nan_action_gets_one_message_and_moves_nothing(graph, watcher):
    refusals, publisher = [], topics.ACTION_CHUNK.publisher(graph.node)
    subscription = topics.REFUSALS.subscribe(graph.node, refusals.append)
    eventually(lambda: publisher.get_subscription_count() and subscription.get_publisher_count())
    with LeaseClient(graph.node).lease("", 0.0) as lease:
        now = watcher.now()
        actions = np.array([[*now.joint_positions[:6], 0.1]] * 3) + np.outer([1, 2, np.nan], [0.05, 0, 0, 0, 0, 0, 0])
        publisher.publish(
            ActionChunk(
                lease=lease.id, episode=now.episode, step=now.step, action_size=7, actions=convert.doubles(actions)
            )
        )
        assert watcher.travel(30) < 1e-3
    assert [refusal.message for refusal in refusals] == ["Value 0 of action 2 (nan) is not finite."]


def test_a_mission_gives_feedback_and_gets_a_bag(graph, run_mission, out):
    events, drawn, rviz = [], [], Rviz(graph.node, "sim")
    subscription = topics.MARKERS.subscribe(graph.node, drawn.append)
    eventually(subscription.get_publisher_count)
    result = run_mission(NEVER, lambda feedback: events.append(feedback.event.kind), goal="put the can in the bin")
    assert (result.status.code, result.steps_completed) == (Code.OK, 1)
    assert events[:4] == ["observed", "planned", "step_started", "verdict"]
    shown = {marker.ns for marker in drawn[0].markers if marker.points and marker.header.frame_id == "world"}
    assert shown == {"affordance", "avoidance", "path", "grasps"}
    eventually(lambda: rviz.heard["view/plan"].markers[-1].text.startswith("Completed"))
    assert "can in the bin. [completed: 1 of 1" in rviz.check()["view/plan"].markers[2].text
    record = read_run(RunFolder(out))[-1]
    assert (record.outcome, record.instruction, record.dropped_messages) == ("success", "put the can in the bin", 0)


def test_cancelling_stops_the_arm_and_a_second_goal_does_not_take_over(run_mission, watcher):
    canceled = Cancellation()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_mission, canceled, goal="clean the desk")
        eventually(watcher.moving)
        assert run_mission(NEVER, goal="put the pens away").status.code == Code.BUSY
        canceled.set()
        assert result.result().status.code == Code.CANCELED
    assert watcher.comes_to_rest()


def test_the_stop_holds_the_arm_until_it_is_released(graph, run_mission, watcher):
    stop, resume = (BlockingServiceClient(graph.node, Trigger, name) for name in ("stop", "resume"))
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_mission, NEVER, goal="clean the desk")
        eventually(watcher.moving)
        stop()
        assert result.result().status.code == Code.STOPPED
    assert run_mission(NEVER, goal="clean the desk").status.code == Code.STOPPED
    resume()
    assert watcher.comes_to_rest()


def test_two_graphs_do_not_see_each_other(graph, tmp_path):
    with live(tmp_path) as other:
        for each in (graph, other):
            eventually(lambda each=each: len(each.node.get_node_names()) >= 6)
            assert {namespace for _, namespace in each.node.get_node_names_and_namespaces()} == {
                each.node.get_namespace()
            }
        assert graph.node.context.get_domain_id() != other.node.context.get_domain_id()


@pytest.mark.parametrize("victim", ["mission_server", "voxposer"])
def test_the_arm_stops_when_a_holder_of_its_lease_hangs(graph, run_mission, watcher, victim):
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run_mission, NEVER, goal="clean the desk")
        eventually(watcher.moving)
        graph.supervisor.processes[victim].send_signal(signal.SIGSTOP)
        try:
            watcher.travel(40)
            assert watcher.comes_to_rest()
        finally:
            graph.supervisor.processes[victim].send_signal(signal.SIGCONT)
        status = result.result().status
        assert status.code == Code.ERROR and f"{victim}#" in status.message


def test_up_joins_the_users_domain_which_private_runs_then_avoid(vla, graph):
    with private_domain() as domain:
        up = vla.start("up", "sim", "seed:=4", "record:=false", ROS_DOMAIN_ID=str(domain))
        with spinning_node("terminal", domain, ["--ros-args"]) as node:
            assert Watcher(node).travel(5) < STILL
    with private_domain() as next_domain:
        assert next_domain != domain
    nodes = up.children()
    up.send_signal(signal.SIGINT)
    assert up.wait(30) == 0 and all_gone(nodes)


@pytest.mark.skipif(not (find_spec("launch_ros") and shutil.which("ros2")), reason="needs ROS 2's launch_ros and ros2")
@pytest.mark.parametrize("graph", [["sim.launch.py"], ["hardware.launch.py", "robot:=piper_emulated"]])
def test_ros2_launch_starts_the_graph_and_ros2_action_runs_a_mission(vla, graph):
    with private_domain() as domain:
        ros2 = {"command": ["ros2"], "ROS_DOMAIN_ID": str(domain)}
        launch = vla.start("launch", "vla_bringup", *graph, "out:=run", **ros2)
        goal = "{goal: put the can in the bin}"
        said = vla(
            "action", "send_goal", "--feedback", "/run_mission", "vla_interfaces/action/RunMission", goal, **ros2
        )
        assert "kind: verdict" in said and "SUCCEEDED" in said
        nodes = launch.children()
        launch.send_signal(signal.SIGINT)
        assert launch.wait(30) == 0 and all_gone(nodes)
    assert "1 of 1 succeeded" in vla("score", "run")
