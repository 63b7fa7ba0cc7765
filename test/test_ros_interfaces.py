"""The emulated Piper as a lab's own ROS 2 programs meet it: standard actions, stamps, TF and a params file."""

import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import GripperCommand as GripperTarget
from control_msgs.msg import JointTolerance
from graphs import NEVER, STILL, Watcher, eventually
from rclpy.duration import Duration
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from piper_driver.emulator.server import EmulatorClient
from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import arm_nodes
from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_ros import convert, topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.remote_robot import LeaseClient
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.supervisor import Graph
from vla_voxposer.planning.poses import rotation_about

pytestmark = pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`")
Result = FollowJointTrajectory.Result
PARAMS = """
/**/piper:
  ros__parameters:
    limits: {joint_speed: 1, tool_speed: 0.5}
    tool_offset: [0.0, 0.0, 0.02]
"""


def flange_pose(joints):
    """By the vendor's own kinematics."""
    from piper_sdk import C_PiperForwardKinematics

    *millimetres, rx, ry, rz = C_PiperForwardKinematics(1).CalFK(list(joints))[-1]
    about_x, about_y, about_z = map(rotation_about, "xyz", np.radians([rx, ry, rz]))
    return Pose.of(np.array(millimetres) / 1000, about_z @ about_y @ about_x)


class Lab:
    def __init__(self, node, channel):
        self.node, self.emulator, self.watcher = node, EmulatorClient(channel), Watcher(node)
        self.arm = BlockingActionClient(node, FollowJointTrajectory, "arm_controller/follow_joint_trajectory")
        self.gripper = BlockingActionClient(node, GripperCommand, "gripper_controller/gripper_cmd")
        self.pool = ThreadPoolExecutor()

    def turn(self, angle, seconds, canceled=None, feedback=None, joint="joint6", **fields):
        duration = Duration(seconds=seconds).to_msg()
        point = JointTrajectoryPoint(positions=[angle], time_from_start=duration)
        trajectory = JointTrajectory(joint_names=[joint], points=[point])
        return self.arm(canceled or NEVER, feedback, trajectory=trajectory, **fields)

    def turning(self, canceled=None):
        """To the far end of joint 6, once it is under way."""
        start = self.angle()
        result = self.pool.submit(self.turn, -2.0 if start > 0 else 2.0, 8, canceled)
        eventually(lambda: result.done() or abs(self.angle() - start) > 0.05)
        assert not result.done(), result.result()
        return result

    def angle(self):
        return self.emulator.ask()["qpos"][5]

    def holds_short_of_the_end(self):
        return eventually(lambda: self.watcher.travel(10) < STILL / 5) and abs(self.angle()) < 1.5

    def first(self, topic):
        heard = []
        subscription = topic.subscribe(self.node, heard.append)
        eventually(lambda: heard)
        self.node.executor.create_task(self.node.destroy_subscription, subscription)
        return heard[0]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    params_file = tmp_path_factory.mktemp("lab") / "params.yaml"
    params_file.write_text(PARAMS)
    settings = RobotGraphSettings(robot="piper_emulated")
    hardware = HardwareSubgraph.resolve(settings)
    nodes = (*arm_nodes(hardware), hardware.mover(perceived=False))
    with private_graph(Graph(nodes, environment=network_environment(settings), params_file=str(params_file))) as graph:
        yield Lab(graph.node, nodes[0].parameters["channel"])


def test_a_params_file_for_the_driver_sets_the_limits_of_the_whole_graph(lab):
    info = lab.first(topics.ROBOT_INFO)
    assert (list(info.max_velocities), info.max_tool_speed) == ([1.0] * 6, 0.5)
    assert 'velocity="1.0"' in lab.first(topics.ROBOT_DESCRIPTION).data


def test_a_trajectory_is_followed_with_feedback(lab):
    heard = []
    result = lab.turn(0.3, 0.6, feedback=heard.append)
    assert result.error_code == Result.SUCCESSFUL, result.error_string
    assert lab.angle() == pytest.approx(0.3, abs=0.025)
    assert heard[-1].joint_names == ["joint6"] and list(heard[-1].desired.positions) == [0.3]


def test_a_refused_trajectory_moves_nothing_and_latches_nothing(lab):
    before = lab.angle()
    too_fast = lab.turn(before + 1.1, 1)
    assert too_fast.error_code == Result.INVALID_GOAL and "the limit is 1." in too_fast.error_string
    assert lab.turn(0.1, 1, joint="elbow").error_code == Result.INVALID_JOINTS
    with LeaseClient(lab.node).lease("", 0.0):
        assert "is owned by client" in lab.turn(0.0, 1).error_string
    assert lab.angle() == pytest.approx(before, abs=0.02) and not lab.first(topics.STOPPED).data


def test_a_cancel_holds_the_arm(lab):
    canceled = Cancellation()
    result = lab.turning(canceled)
    canceled.set()
    assert result.result().error_code != Result.SUCCESSFUL and lab.holds_short_of_the_end()


def test_a_new_goal_replaces_the_one_that_runs(lab):
    replaced = lab.turning()
    target = lab.angle()
    assert lab.turn(target, 0.5).error_code == Result.SUCCESSFUL != replaced.result().error_code


def test_a_stop_ends_a_trajectory(lab):
    result = lab.turning()
    assert BlockingServiceClient(lab.node, Trigger, "stop")().success
    assert "stop is latched" in result.result().error_string and lab.holds_short_of_the_end()
    assert BlockingServiceClient(lab.node, Trigger, "resume")().success


def test_a_path_tolerance_that_the_arm_cannot_keep_aborts_the_goal(lab):
    tight = [JointTolerance(name="joint6", position=1e-4)]
    result = lab.turn(lab.angle() + 0.8, 1, path_tolerance=tight)
    assert result.error_code == Result.PATH_TOLERANCE_VIOLATED and "position of joint6" in result.error_string


def test_the_gripper_goes_to_a_gap_and_refuses_one_past_its_stroke(lab):
    result = lab.gripper(NEVER, command=GripperTarget(position=0.07, max_effort=0.5))
    assert result.reached_goal and not result.stalled
    assert not lab.gripper(NEVER, command=GripperTarget(position=0.2)).reached_goal
    assert np.subtract(*lab.emulator.ask()["qpos"][6:8]) == pytest.approx(0.07, abs=0.003)


def test_joints_and_images_carry_the_walls_time_and_there_is_no_clock_topic(lab):
    before = time.time()
    lab.watcher.travel(3)
    joints, image = lab.first(topics.JOINT_STATES), lab.first(topics.image("wrist"))
    assert all(before < convert.seconds(each.header.stamp) < time.time() for each in (joints, image))
    assert len(joints.effort) == len(joints.name) and np.abs(joints.effort[1:3]).max() > 0.5  # it carries itself
    assert not lab.node.count_publishers(lab.node.resolve_topic_name("/clock"))


def test_tf_is_one_tree_with_the_wrist_camera_on_the_hand(lab):
    lab.watcher.travel(10)
    transforms = {each.child_frame_id: each for each in lab.first(topics.TF).transforms}

    def in_world(frame):
        if frame == "world":
            return Pose()
        step = transforms[frame].transform
        xyz = (step.translation.x, step.translation.y, step.translation.z)
        xyzw = (step.rotation.x, step.rotation.y, step.rotation.z, step.rotation.w)
        return in_world(transforms[frame].header.frame_id) @ Pose(xyz, xyzw)

    assert transforms["wrist_optical_frame"].header.frame_id == "gripper_base"
    assert transforms["main_optical_frame"].header.frame_id == "base_link"
    state = lab.watcher.now()
    flange = flange_pose(state.joint_positions[:6])
    np.testing.assert_allclose(in_world("link6").matrix, flange.matrix, atol=0.01)
    np.testing.assert_allclose(in_world("tool").xyz, flange.apply(np.array([0, 0, 0.1278 + 0.02])), atol=0.002)
    np.testing.assert_allclose(in_world("tool").xyz, convert.pose_from(state.tool_pose).xyz, atol=0.002)
    gap = np.linalg.norm(in_world("gripper_link1").position - in_world("gripper_link2").position)
    assert gap == pytest.approx(state.gripper_width, abs=0.002)
