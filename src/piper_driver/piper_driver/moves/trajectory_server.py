"""The action `follow_joint_trajectory`, as ros2_control's joint trajectory controller serves it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from rclpy.duration import Duration
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectoryPoint

from piper_driver.moves.execution import ChunkExecution, FingerProgress, Preemption
from piper_driver.moves.joint_trajectory import JointTrajectory, checked_actions, has_joints, joint_positions
from piper_driver.safety_envelope import SafetyEnvelope
from vla_core.geometry import Array
from vla_core.spec import RobotSpec
from vla_core.status import Failed, Refused, Status
from vla_ros import convert
from vla_ros.remote_robot import Lease, LeaseClient
from vla_ros.servers import ActiveGoal, in_thread, serve_action
from vla_ros.spec_listener import SpecListener

Result = FollowJointTrajectory.Result

TRAJECTORY_ACTION = "arm_controller/follow_joint_trajectory"
GOAL_TOLERANCE = (0.02, 0.05)  # rad and rad/s, for each of the arm's joints
PATH_TOLERANCE = (np.inf, np.inf)  # the driver has a check of its own
GOAL_TIME_TOLERANCE_S = 3.0
ERROR_QUANTITIES = ("position", "velocity")


@dataclass(frozen=True, eq=False)
class Tolerances:
    """The greatest error of each joint."""

    joint_names: Sequence[str]
    limits: Array  # a row for each of ERROR_QUANTITIES

    @classmethod
    def of(cls, spec: RobotSpec, defaults: tuple[float, float], given: Sequence[JointTolerance]) -> "Tolerances":
        """In a message, 0 keeps the default and a negative value allows any error. Fingers have no default."""
        names = spec.joint_names
        limits = np.where(np.isin(names, spec.finger_joints), np.inf, np.array(defaults)[:, None])
        for tolerance in given:
            values = np.array([tolerance.position, tolerance.velocity])
            if tolerance.name not in names or np.isnan(values).any():
                raise Refused(f"A tolerance needs numbers, and the name of one of the joints: {', '.join(names)}.")
            if tolerance.acceleration > 0:
                raise Refused("The arm measures no acceleration, so it takes no tolerance for one.")
            column = limits[:, names.index(tolerance.name)]
            column[values > 0] = values[values > 0]
            column[values < 0] = np.inf
        return cls(names, limits)

    def violation(self, errors: Array) -> str:
        """Empty if there is none."""
        exceeded = np.argwhere(np.abs(errors) > self.limits)
        if not len(exceeded):
            return ""
        row, column = exceeded[0]
        return (
            f"the {ERROR_QUANTITIES[row]} of {self.joint_names[column]} is off by {abs(errors[row, column]):.3g}, "
            f"and its tolerance is {self.limits[row, column]:.3g}."
        )


class TrajectoryServer:
    """Checks the whole of a trajectory before anything moves, and runs it under a lease. A new goal replaces it."""

    def __init__(self, node: Node, leases: LeaseClient, execution: ChunkExecution) -> None:
        self._leases = leases
        self._execution = execution
        self._spec = SpecListener(node)
        self._preemption = Preemption()
        serve_action(
            node,
            FollowJointTrajectory,
            TRAJECTORY_ACTION,
            lambda goal: in_thread(node, lambda: self._serve(goal)),
            _report,
        )

    def _serve(self, goal: ActiveGoal) -> Status:
        spec = self._spec.latest()
        trajectory = _trajectory_of(goal, spec)
        on_path = Tolerances.of(spec, PATH_TOLERANCE, goal.request.path_tolerance)
        at_goal = Tolerances.of(spec, GOAL_TOLERANCE, goal.request.goal_tolerance)
        starts_at_s = convert.seconds(goal.request.trajectory.header.stamp)
        if starts_at_s and starts_at_s + trajectory.times_s[-1] < time.time():
            goal.result.error_code = Result.OLD_HEADER_TIMESTAMP
            raise Refused("By its header's stamp, the trajectory has ended already. A stamp of 0 starts it at once.")
        with self._preemption.turn(goal.canceled), self._leases.lease("", 0.0) as lease:
            delay_s = max(0.0, starts_at_s - time.time())
            actions = checked_actions(trajectory, spec, SafetyEnvelope.of(spec), lease.action, delay_s)
            self._follow(goal, lease, actions, on_path, at_goal)
        return Status(message="The arm is there.")

    def _follow(self, goal: ActiveGoal, lease: Lease, actions: Array, on_path: Tolerances, at_goal: Tolerances) -> None:
        spec = lease.spec
        period = spec.action_space.period
        names = goal.request.trajectory.joint_names
        columns = [spec.joint_names.index(name) for name in names]
        moves_fingers = not set(names).isdisjoint(spec.finger_joints)
        positions = joint_positions(np.vstack([lease.action, actions, actions[-1]]))
        velocities = np.diff(positions, axis=0) / period
        time_tolerance_s = max(convert.seconds(goal.request.goal_time_tolerance), 0.0) or GOAL_TIME_TOLERANCE_S
        fingers = FingerProgress(float(actions[-1, -1]))
        for steps, observation in self._execution.run(lease, actions, goal.canceled):
            goal.result.error_code = Result.PATH_TOLERANCE_VIOLATED  # for whatever ends it on the way
            row = min(steps, len(actions))
            desired = np.array([positions[row], velocities[row]])
            actual = np.array([observation.joint_positions, observation.joint_velocities])
            feedback = FollowJointTrajectory.Feedback(header=observation.header, joint_names=names)
            feedback.desired = _point(desired[:, columns], steps * period)
            feedback.actual = _point(actual[:, columns], steps * period)
            feedback.error = _point((desired - actual)[:, columns], steps * period)
            goal.feedback(feedback)
            overtime_s = (steps - len(actions)) * period
            if overtime_s < 0:
                if violation := on_path.violation(desired - actual):
                    raise Failed(f"The arm holds, because at {steps * period:.2f} s {violation}")
                continue
            fingers.update(observation.gripper_width, overtime_s)
            violation = at_goal.violation(desired - actual)
            if moves_fingers and not (fingers.has_reached or fingers.has_stalled):
                violation = violation or "the fingers still move."
            if not violation:
                return
            if overtime_s > time_tolerance_s:
                goal.result.error_code = Result.GOAL_TOLERANCE_VIOLATED
                raise Failed(f"{time_tolerance_s:g} s after the trajectory's end, {violation}")


def _trajectory_of(goal: ActiveGoal, spec: RobotSpec) -> JointTrajectory:
    message = goal.request.trajectory
    if goal.request.multi_dof_trajectory.points or not has_joints(spec, message.joint_names):
        goal.result.error_code = Result.INVALID_JOINTS
        raise Refused(f"A trajectory names some of these joints, each once: {', '.join(spec.joint_names)}.")
    if any(any(point.effort) for point in message.points):
        raise Refused("The arm is controlled by position, and takes no efforts.")
    return JointTrajectory.of(
        message.joint_names,
        [convert.seconds(point.time_from_start) for point in message.points],
        [(point.positions, point.velocities, point.accelerations) for point in message.points],
    )


def _point(state: Array, elapsed_s: float) -> JointTrajectoryPoint:
    positions, velocities = map(convert.doubles, state)
    return JointTrajectoryPoint(
        positions=positions, velocities=velocities, time_from_start=Duration(seconds=elapsed_s).to_msg()
    )


def _report(result: Any, status: Status) -> None:
    """Only a success has the code 0, for scripts that look at nothing else."""
    result.error_string = status.message
    result.error_code = Result.SUCCESSFUL if status.ok else result.error_code or Result.INVALID_GOAL
