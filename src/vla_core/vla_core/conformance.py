"""Conformance tests, which every Robot must pass.

Inherit `SuiteConformance` in a pytest class, and name an installed suite in its `suite`. Or inherit `RobotConformance`,
and give it the fixtures `robot` and `setup`.
"""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
import pytest

from vla_core import plugins
from vla_core.arm import LocalArm
from vla_core.control.controller import Controller
from vla_core.control.waypoint_follower import Waypoint, separation
from vla_core.geometry import Array
from vla_core.robot import Robot
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import CameraSpec
from vla_core.suite import EpisodeSetup, load_suite


def _arm(robot: Robot, setup: EpisodeSetup) -> LocalArm:
    return LocalArm(Controller(robot, setup, lockstep=True))


def _world_points(robot: Robot, camera: CameraSpec) -> Array:
    """What each pixel shows, by the camera's declared pose and intrinsics."""
    depth = robot.frame(camera.name, depth=True).depth
    assert depth is not None, f"'{camera.name}' gives no depth. Declare it with has_depth=False."
    return robot.camera_pose(camera.name).apply(camera.rays * depth[..., None])


class RobotConformance:
    """Checks a robot's kinematics, gripper, axes, cameras, resets and objects against its spec."""

    def test_the_state_fits_the_spec(self, robot: Robot, setup: EpisodeSetup) -> None:
        robot.reset(setup)
        spec, state = robot.spec, robot.state()
        assert state.joint_positions.shape == state.joint_velocities.shape == (len(spec.joint_names),)
        assert spec.workspace.contains(state.tool_pose.position)

    def test_the_declared_kinematics_give_the_tool_pose(self, robot: Robot, setup: EpisodeSetup) -> None:
        arm = _arm(robot, setup)
        arm.follow([Waypoint(robot.state().tool_pose.moved((0.03, -0.05, 0.02)), 0.0, dwell=0.3)])
        chain, state = robot.spec.chain, robot.state()
        assert separation(chain.forward(state.joint_positions[: len(chain.joints)]), state.tool_pose.matrix) < 1e-3

    def test_the_gripper_closes_and_opens(self, robot: Robot, setup: EpisodeSetup) -> None:
        arm = _arm(robot, setup)
        widest, pose = robot.spec.gripper.max_width, robot.state().tool_pose
        assert robot.state().gripper_width > 0.9 * widest
        for width in (0.0, widest):
            arm.follow([Waypoint(pose, width, dwell=0.5)])
            assert abs(robot.state().gripper_width - width) < 0.1 * widest

    def test_the_tool_moves_along_each_world_axis(self, robot: Robot, setup: EpisodeSetup) -> None:
        arm = _arm(robot, setup)
        for offset in 0.04 * np.eye(3):
            start = robot.state().tool_pose
            arm.follow([Waypoint(start.moved(offset), robot.spec.gripper.max_width)])
            np.testing.assert_allclose(robot.state().tool_pose.position - start.position, offset, atol=0.005)

    def test_the_robot_stays_put_when_nothing_is_commanded(self, robot: Robot, setup: EpisodeSetup) -> None:
        controller = Controller(robot, setup, lockstep=False)
        start = controller.state
        for _ in range(round(3 * robot.spec.action_space.rate_hz)):
            controller.advance()
        assert separation(start.tool_pose.matrix, controller.state.tool_pose.matrix) < 0.002
        assert abs(start.gripper_width - controller.state.gripper_width) < 0.005

    def test_images_have_the_declared_size(self, robot: Robot, setup: EpisodeSetup) -> None:
        robot.reset(setup)
        for camera in robot.spec.cameras:
            rgb = robot.frame(camera.name).rgb
            assert (rgb.shape, rgb.dtype) == ((camera.height, camera.width, 3), np.uint8)
            assert rgb.std() > 5

    def test_the_main_camera_is_upright(self, robot: Robot, setup: EpisodeSetup) -> None:
        robot.reset(setup)
        assert robot.camera_pose(robot.spec.cameras[0].name).rotation[2, 1] < -0.3

    def test_images_are_neither_flipped_nor_mirrored(self, robot: Robot, setup: EpisodeSetup) -> None:
        """Depth puts the points that it sees over an object on that object, which a flipped image would not."""
        robot.reset(setup)
        items = [item for item in robot.scene().objects if item.movable]
        if not (cameras := [camera for camera in robot.spec.cameras if camera.has_depth]):
            pytest.skip("no camera has depth, so check the images' orientation another way")
        for camera in cameras:
            points = _world_points(robot, camera)
            raised = points[..., 2] > min(item.bounds.low[2] for item in items) + 0.01
            seen = points[raised & np.any([item.bounds.contains(points, 0.02) for item in items], axis=0)]
            assert len(seen) > 25  # two small cubes fill about 35 pixels of a 128-pixel camera
            assert np.mean(Solids(robot.scene().objects).distance(seen) < 0.008) > 0.85

    def test_a_reset_repeats_whatever_came_before(self, robot: Robot, setup: EpisodeSetup) -> None:
        runs = []
        for _ in range(2):
            arm = _arm(robot, setup)
            first = robot.state().joint_positions, robot.frame(robot.spec.cameras[0].name).rgb, robot.scene()
            arm.follow([Waypoint(robot.state().tool_pose.moved((0.0, 0.05, 0.03)), 0.0)])
            runs.append((*first, robot.state().joint_positions))
        np.testing.assert_equal(runs[0], runs[1])

    def test_the_task_is_not_done_at_the_start(self, robot: Robot, setup: EpisodeSetup) -> None:
        robot.reset(setup)
        assert not robot.succeeded()

    def test_objects_have_unique_names_and_lie_within_reach(self, robot: Robot, setup: EpisodeSetup) -> None:
        robot.reset(setup)
        objects = robot.scene().objects
        assert len({item.name for item in objects}) == len(objects)
        assert all(robot.spec.workspace.contains(item.bounds.centre, 0.01) for item in objects if item.movable)


class InstalledSuite:
    """The fixtures `robot` and `setup`, found by entry point as a graph finds them."""

    suite: str

    @pytest.fixture
    def robot(self) -> Iterator[Robot]:
        with closing(plugins.load("robot", load_suite(self.suite).robot)()) as robot:
            yield robot

    @pytest.fixture
    def setup(self) -> EpisodeSetup:
        suite = load_suite(self.suite)
        return suite.setup(0, 0, suite.seed)


class SuiteConformance(InstalledSuite, RobotConformance):
    """`RobotConformance` for the robot of an installed suite."""
