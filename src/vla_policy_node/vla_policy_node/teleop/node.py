"""Serves `execute_skill` with a person at a terminal, through the same lease and guard as any policy."""

from contextlib import closing
from pathlib import Path

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.status import Refused, Status
from vla_interfaces.action import ExecuteSkill
from vla_policy_node.ros_robot_client import RosRobotClient, robot_services
from vla_policy_node.teleop.controller import TeleopController
from vla_policy_node.teleop.device import TeleopDevice, TeleopDeviceFile
from vla_policy_node.teleop.keyboard import Keyboard
from vla_ros.remote_robot import Lease, LeaseClient
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action


class TeleopNode(Node):
    """Turns the keyboard's or a teleoperator's commands into chunks."""

    def __init__(self) -> None:
        super().__init__("teleop")
        self._terminal = parameter(self, "terminal", "", "The terminal that keys are read from.")
        self._fps = parameter(self, "fps", 10, "Frames a second of every camera in the bag.")
        device = parameter(self, "device", {}, "The keys of a LeRobot teleoperator's file; none for the keyboard.")
        python = parameter(self, "python", "", "The interpreter that runs that teleoperator.")
        self._device = TeleopDevice(TeleopDeviceFile.model_validate(device), python) if device else None
        self._leases = LeaseClient(self)
        self._robot_services = robot_services(self)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def destroy_node(self) -> None:
        if self._device:
            self._device.close()
        super().destroy_node()

    def _execute(self, goal: ActiveGoal) -> Status:
        if self._device:
            self._device.connect(goal.canceled)
        with self._leases.lease(goal.request.lease_owner, 0.0) as lease, closing(Keyboard(self._terminal)) as keyboard:
            self._teleoperate(lease, keyboard, goal.canceled)
        return Status(message="The operator kept it.")

    def _teleoperate(self, lease: Lease, keyboard: Keyboard, canceled: Cancellation) -> None:
        space = lease.spec.action_space
        steps_per_frame, remainder = divmod(round(space.rate_hz), self._fps)
        if remainder:
            raise Refused(f"--fps must divide the robot's {space.rate_hz:g} steps a second.")
        if space.mode != "joint_position":  # a data set of deltas needs every step
            steps_per_frame = 1
        robot = RosRobotClient(lease, *self._robot_services, canceled)
        cameras = [camera.name for camera in lease.spec.cameras]
        robot.observe(cameras)  # the first frames can take so long that a chunk which answered them would be stale
        observation = robot.observe(())
        controller = TeleopController(lease.spec, observation.state, lease.action)
        self._say(
            "Recording. A leader arm takes over once it is in the robot's pose." if self._device else "Recording."
        )
        while not keyboard.has_ended or (controller.is_finishing_a_key and not self._device):
            command = keyboard.read_command()
            if self._device:
                command = self._device.read_command(steps_per_frame * space.period, canceled)
            was_following = controller.following
            steps = steps_per_frame - observation.step % steps_per_frame
            actions = controller.actions(command, observation.state, steps)
            if controller.following != was_following:
                self._say("The robot follows the leader arm.")
            observation = robot.execute(observation, actions, ChunkTiming(), cameras)

    def _say(self, line: str) -> None:
        Path(self._terminal).write_text(line + "\n")


def main() -> None:
    run_node(TeleopNode)


if __name__ == "__main__":
    main()
