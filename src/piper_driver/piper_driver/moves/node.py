"""Mover node: serves `move_to` and the trajectory and gripper actions. Each is checked, and sent through the guard."""

from typing import Any

import numpy as np
from rclpy.node import Node

from piper_driver.cameras.config import QUATERNION_NORM_TOLERANCE
from piper_driver.cell import CellLimits
from piper_driver.moves.execution import ChunkExecution
from piper_driver.moves.gripper_server import GripperServer
from piper_driver.moves.planning import plan_move
from piper_driver.moves.problem import MotionPlanner, Problem
from piper_driver.moves.time_parameterization import parameterize_path
from piper_driver.moves.trajectory_server import TrajectoryServer
from piper_driver.safety_envelope import SafetyEnvelope
from vla_core import plugins
from vla_core.geometry import Array, Pose
from vla_core.scene import Scene
from vla_core.status import Failed, Refused, Status
from vla_description import piper
from vla_interfaces.action import MoveTo
from vla_interfaces.msg import ActionChunk
from vla_interfaces.srv import ExecuteChunk, Observe
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient
from vla_ros.remote_robot import LeaseClient, ObservationClient
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action

NAMED_POSTURES = {"home": piper.HOME, "rest": piper.REST}
POSTURE_TOLERANCE_RAD = 0.02


class MoverNode(Node):
    """Plans a collision-free move for each goal, and executes it as one chunk."""

    def __init__(self) -> None:
        super().__init__("mover")
        planner = parameter(self, "planner", "ompl", "The motion planner's plug-in.")
        self._planner: MotionPlanner = plugins.load("motion planner", planner)()
        SafetyEnvelope(CellLimits()).margins(np.zeros(7))  # loads the kernels, which would hold up a lease's heartbeat
        self._observer = ObservationClient(self)
        self._lease_client = LeaseClient(self)
        self._observe = BlockingServiceClient(self, Observe, "observe")
        self._execute = BlockingServiceClient(self, ExecuteChunk, "execute_chunk", timeout_s=float("inf"))
        serve_action(self, MoveTo, "move_to", lambda goal: in_thread(self, lambda: self._move(goal)))
        execution = ChunkExecution(self)
        TrajectoryServer(self, self._lease_client, execution)
        GripperServer(self, self._lease_client, execution)

    def _move(self, goal: ActiveGoal) -> Status:
        # Planning holds no lease: OMPL keeps the interpreter, and so the heartbeat, while it searches.
        with self._lease_client.lease("", 0.0) as lease:
            spec = lease.spec
            initial = convert.state_from(self._observe.checked().observation)
            start = np.array(lease.action[:6])  # the guard measures a way back from the last target
        scene = self._observer.look()[1] if self._observer.perceive else Scene(())
        problem = Problem(spec, SafetyEnvelope.of(spec), scene, start, initial.gripper_width)
        end = _goal_posture(goal.request, problem)
        path = parameterize_path(plan_move(self._planner, problem, end), spec)
        with self._lease_client.lease("", 0.0) as lease:
            now = self._observe.checked().observation
            if np.abs(np.subtract(now.joint_positions, initial.joint_positions)).max() > POSTURE_TOLERANCE_RAD:
                raise Failed("The arm was moved while the path was planned, so the path was not used.")
            actions = convert.doubles(np.column_stack([path, np.full(len(path), lease.action[-1])]))
            chunk = ActionChunk(lease=lease.id, episode=now.episode, step=now.step, action_size=7, actions=actions)
            reached = self._execute.checked(goal.canceled, chunk=chunk).observation.joint_positions
        error = np.abs(reached[:6] - end).max()
        if error > POSTURE_TOLERANCE_RAD:
            raise Failed(f"The arm stopped {np.degrees(error):.1f} degrees short.")
        return Status(message="The arm is there.")


def _goal_posture(request: Any, problem: Problem) -> Array:
    if len(request.joints):
        joints = np.array(request.joints)
        chain = problem.chain
        if joints.shape != (6,) or not ((joints >= chain.lower) & (joints <= chain.upper)).all():
            raise Refused("`joints` must be six angles within the arm's limits.")
        return problem.require_free(joints)
    if request.posture:
        if request.posture not in NAMED_POSTURES:
            raise Refused(f"There is no posture '{request.posture[:80]}'. Choose from {', '.join(NAMED_POSTURES)}.")
        return problem.require_free(np.array(NAMED_POSTURES[request.posture]))
    position = np.array([request.position.x, request.position.y, request.position.z])
    quaternions = [(q.x, q.y, q.z, q.w) for q in request.orientation]
    normalized = all(abs(np.linalg.norm(quaternion) - 1) < QUATERNION_NORM_TOLERANCE for quaternion in quaternions)
    if not (np.isfinite(position).all() and normalized):
        raise Refused("The position must be finite, and the orientation a unit quaternion.")
    return problem.posture_at(position, Pose(xyzw=quaternions[0]) if quaternions else None)


def main() -> None:
    run_node(MoverNode)


if __name__ == "__main__":
    main()
