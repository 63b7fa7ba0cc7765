"""MoveIt 2 as a motion planner, through `moveit_py` on Jazzy. It is given no controller, so it cannot move the arm."""

from itertools import combinations
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from ament_index_python import get_packages_with_prefixes

from piper_driver.moves.problem import PLANNING_MARGINS_M, Problem
from piper_driver.safety_envelope import TRUNK_LINK_COUNT
from vla_core.geometry import Array, Pose, vector3
from vla_core.status import BadSetup, Failed
from vla_description import piper
from vla_description.urdf import piper_urdf
from vla_ros import convert

INSTALL_ADVICE = "Install ros-jazzy-moveit-py and ros-jazzy-moveit-planners-ompl, and source that ROS."
PLANNING_GROUP = "arm"
OMPL_PIPELINE = {
    "planning_plugins": ["ompl_interface/OMPLPlanner"],
    "request_adapters": ["default_planning_request_adapters/CheckStartStateBounds"],
    "response_adapters": ["default_planning_response_adapters/ValidateSolution"],
    "planner_configs": {"connect": {"type": "geometric::RRTConnect"}},
    PLANNING_GROUP: {"planner_configs": ["connect"], "longest_valid_segment_fraction": 0.003},
}
PLAN_REQUEST = {
    "planning_pipeline": "ompl",
    "planner_id": "connect",
    "planning_time": 10.0,
    "planning_attempts": 1,
    "max_velocity_scaling_factor": 1.0,
    "max_acceleration_scaling_factor": 1.0,
}
COLLINEAR_TOLERANCE_RAD = 1e-6  # by which a point of MoveIt's path may be off the line through its neighbours
TABLE_HALF_SIZE_M = (1, 1, 0.05)
TABLE_CENTRE_DEPTH_M = 0.051  # which leaves 1 mm between the table and the base


def moveit_config() -> dict[str, Any]:
    """The parameters that a MoveIt config package would give."""
    srdf = Element("robot", name="piper")
    SubElement(SubElement(srdf, "group", name=PLANNING_GROUP), "chain", base_link="base_link", tip_link="link6")
    for name, angles in (("home", piper.HOME), ("rest", piper.REST)):
        state = SubElement(srdf, "group_state", name=name, group=PLANNING_GROUP)
        for joint, angle in zip(piper.CHAIN.joints, angles, strict=True):
            SubElement(state, "joint", name=joint.name, value=str(angle))
    for (first, one), (second, other) in combinations(enumerate(piper.LINKS), 2):
        if not first < TRUNK_LINK_COUNT < second:  # the same pairs as the envelope checks
            SubElement(srdf, "disable_collisions", link1=one.name, link2=other.name, reason="Never")
    return {
        "robot_description": piper_urdf(),
        "robot_description_semantic": tostring(srdf, encoding="unicode"),
        "planning_scene_monitor_options": {
            "robot_description": "robot_description",
            "wait_for_initial_state_timeout": 0.0,
        },
        "planning_pipelines": {"pipeline_names": ["ompl"]},
        "plan_request_params": PLAN_REQUEST,
        "ompl": OMPL_PIPELINE,
    }


class MoveItPlanner:
    """The motion planner `moveit`."""

    def __init__(self) -> None:
        try:
            from moveit.planning import MoveItPy
        except ImportError:
            raise BadSetup(f"moveit_py is not installed. {INSTALL_ADVICE}") from None
        if "moveit_planners_ompl" not in get_packages_with_prefixes():
            raise BadSetup(f"MoveIt's OMPL plug-in, moveit_planners_ompl, is not installed. {INSTALL_ADVICE}")
        self._moveit = MoveItPy(node_name="moveit_planner", config_dict=moveit_config(), provide_planning_service=False)
        self._arm = self._moveit.get_planning_component(PLANNING_GROUP)

    def plan(self, problem: Problem, goal: Array) -> Array:
        with self._moveit.get_planning_scene_monitor().read_write() as scene:
            scene.remove_all_collision_objects()
            scene.apply_collision_object(_obstacles(problem))
        self._arm.set_start_state(robot_state=self._state(problem.start, problem.width))
        self._arm.set_goal_state(robot_state=self._state(goal, problem.width))
        result = self._arm.plan()
        if not result:
            raise Failed(f"MoveIt found no path: its error code is {result.error_code.val}.")
        points = result.trajectory.get_robot_trajectory_msg().joint_trajectory.points
        return corners_of(np.array([point.positions for point in points]))

    def _state(self, joints: Array, width: float) -> Any:
        from moveit.core.robot_state import RobotState

        state = RobotState(self._moveit.get_robot_model())
        state.set_to_default_values()
        names = [*(joint.name for joint in piper.CHAIN.joints), *piper.FINGER_JOINTS]
        state.joint_positions = dict(zip(names, [*joints.tolist(), width / 2, -width / 2], strict=True))
        state.update()
        return state


def corners_of(points: Array) -> Array:
    """MoveIt fills its straight lines with points, and the arm pauses at each corner."""
    directions = np.diff(points, axis=0)
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-12)
    bends = np.abs(np.diff(directions, axis=0)).max(axis=1, initial=0) > COLLINEAR_TOLERANCE_RAD
    return points[[True, *bends, True]]


def _obstacles(problem: Problem) -> Any:
    """Each shape as its box, grown by the planning margin, and the table just under the base."""
    from moveit_msgs.msg import CollisionObject
    from shape_msgs.msg import SolidPrimitive

    boxes = [(Pose((0, 0, problem.table - TABLE_CENTRE_DEPTH_M)), np.array(TABLE_HALF_SIZE_M))]
    for item in problem.obstacles:
        boxes += [(item.pose @ shape.pose, np.add(shape.half_size, PLANNING_MARGINS_M[-1])) for shape in item.shapes]
    message = CollisionObject(id="scene", operation=CollisionObject.ADD)
    message.header.frame_id = convert.WORLD_FRAME
    message.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=vector3(2 * half)) for _, half in boxes]
    message.primitive_poses = [convert.pose_message(pose) for pose, _ in boxes]
    return message
