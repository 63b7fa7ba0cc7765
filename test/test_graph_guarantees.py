"""What holds for any graph: its parameters, its stop, and who hears the true scene."""

import pytest
from graphs import NEVER, eventually, live
from rcl_interfaces.srv import DescribeParameters, ListParameters, SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from vla_core.status import Code
from vla_interfaces.action import RunMission
from vla_interfaces.srv import EndEpisode, StartEpisode
from vla_ros import topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.restarts import RestartListener
from vla_runs.bag_reader import open_bag


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("masks")


@pytest.fixture(scope="module")
def graph(out):
    with live(out, clock="lockstep", track="masks", video_fps=0) as graph:
        yield graph


def test_every_parameter_is_described_and_none_can_be_set_to_no_effect(graph):
    for node in graph.supervisor.processes:
        names = BlockingServiceClient(graph.node, ListParameters, f"{node}/list_parameters")().result.names
        described = BlockingServiceClient(graph.node, DescribeParameters, f"{node}/describe_parameters")(
            names=names
        ).descriptors
        assert len(described) > 2
        assert [each.name for each in described if not (each.description and each.read_only)] == [], node
    approval = Parameter("approval", value=True).to_parameter_msg()
    (result,) = BlockingServiceClient(graph.node, SetParameters, "mission_server/set_parameters")(
        parameters=[approval]
    ).results
    assert not result.successful and "read-only" in result.reason


def test_off_the_state_track_nobody_hears_the_true_scene_of_an_episode_that_is_open_or_to_come(graph, out):
    heard = []
    subscription = topics.SCENE.subscribe(graph.node, heard.append)
    eventually(subscription.get_publisher_count)
    run_mission = BlockingActionClient(graph.node, RunMission, "run_mission")
    assert run_mission(NEVER, goal="wave").status.code == Code.OK  # the world goes on after it
    BlockingServiceClient(graph.node, StartEpisode, "start_episode").checked(
        id="laid-out", reset=True, suite="desk_cleanup"
    )
    assert run_mission(NEVER, goal="wave").status.code == Code.OK
    assert not heard
    BlockingServiceClient(graph.node, EndEpisode, "end_episode").checked()
    with open_bag(out / "bags" / "laid-out") as bag:
        first, last = bag.messages("/scene")
        assert first.objects and first.header.stamp.sec < last.header.stamp.sec


def test_a_stop_stays_latched_when_the_robot_node_is_restarted(tmp_path):
    with live(tmp_path, clock="lockstep", record=False) as graph:
        restarts, check = [], graph.supervisor.check
        RestartListener.of(graph.node).listen(restarts.append)
        run_mission = BlockingActionClient(graph.node, RunMission, "run_mission", check)
        run_mission.wait()
        assert BlockingServiceClient(graph.node, Trigger, "stop")().success
        graph.supervisor.processes["robot"].kill()
        eventually(lambda: check() or restarts)
        assert eventually(lambda: (code := run_mission(NEVER, goal="wave").status.code) != Code.ERROR and [code]) == [
            Code.STOPPED
        ]
        assert BlockingServiceClient(graph.node, Trigger, "resume")().success
        assert run_mission(NEVER, goal="wave").status.code == Code.OK
