"""The action `gripper_cmd`, as ros2_control's gripper controller serves it."""

import math
from typing import Any

import numpy as np
from control_msgs.action import GripperCommand
from rclpy.node import Node

from piper_driver.moves.execution import ChunkExecution, FingerProgress, Preemption
from piper_driver.moves.joint_trajectory import ARM_JOINT_COUNT, JointTrajectory, checked_actions
from piper_driver.safety_envelope import SafetyEnvelope
from vla_core.geometry import Array
from vla_core.status import Ended, Failed, Refused, Status
from vla_ros.remote_robot import Lease, LeaseClient
from vla_ros.servers import ActiveGoal, in_thread, serve_action

GRIPPER_ACTION = "gripper_controller/gripper_cmd"
GRIPPER_TIMEOUT_S = 10.0
GRIPPING_AFTER_S = 0.1  # fingers that have stood for so long are taken to hold something


class GripperServer:
    """`position` is the gap between the fingers. Fingers that close on an object succeed, as `stalled`."""

    def __init__(self, node: Node, leases: LeaseClient, execution: ChunkExecution) -> None:
        self._logger = node.get_logger()
        self._leases = leases
        self._execution = execution
        self._preemption = Preemption()
        serve_action(
            node, GripperCommand, GRIPPER_ACTION, lambda goal: in_thread(node, lambda: self._serve(goal)), self._report
        )

    def _report(self, result: Any, status: Status) -> None:
        """The result has no field for a reason."""
        if not status.ok:
            self._logger.error(f"{GRIPPER_ACTION}: {status.message}")

    def _serve(self, goal: ActiveGoal) -> Status:
        command = goal.request.command
        if not (math.isfinite(command.position) and math.isfinite(command.max_effort)):
            raise Refused("`position` and `max_effort` must be finite.")
        grip_effort = (
            command.max_effort if command.max_effort > 0 else math.inf
        )  # scripts ask for the most with 0 or -1
        with self._preemption.turn(goal.canceled), self._leases.lease("", 0.0, grip_effort=grip_effort) as lease:
            spec = lease.spec
            one_step = JointTrajectory.of(
                spec.finger_joints[:1], [spec.action_space.period], [([command.position / 2], [], [])]
            )
            self._move_fingers(goal, lease, checked_actions(one_step, spec, SafetyEnvelope.of(spec), lease.action))
        return Status()

    def _move_fingers(self, goal: ActiveGoal, lease: Lease, actions: Array) -> None:
        result = goal.result
        fingers = FingerProgress(float(actions[-1, -1]))
        has_begun = False
        try:
            for steps, observation in self._execution.run(lease, actions, goal.canceled):
                has_begun = True
                elapsed_s = steps * lease.spec.action_space.period
                fingers.update(observation.gripper_width, elapsed_s)
                result.position = observation.gripper_width
                result.effort = observation.joint_efforts[ARM_JOINT_COUNT]
                result.reached_goal = fingers.has_reached
                result.stalled = fingers.has_stalled
                if fingers.has_reached or fingers.has_stalled:
                    return
                if elapsed_s > GRIPPER_TIMEOUT_S:
                    raise Failed(f"The fingers did not come to rest within {GRIPPER_TIMEOUT_S:g} s.")
                goal.feedback(GripperCommand.Feedback(position=result.position, effort=result.effort))
        except Ended:
            if goal.canceled.is_set() and has_begun and fingers.still_s < GRIPPING_AFTER_S:
                self._execution.start(lease, np.append(lease.action[:-1], result.position)[None])
            raise
