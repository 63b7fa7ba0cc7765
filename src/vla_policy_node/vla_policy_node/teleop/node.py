"""Serves `execute_skill` with a person at a terminal, through the same lease and guard as any policy."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext

from rclpy.node import Node

from vla_core.status import Code, Ended, Failed, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.srv import Observe
from vla_policy_node.ros_robot_client import RosRobotClient, robot_services
from vla_policy_node.teleop.demonstration import Demonstration
from vla_policy_node.teleop.device import TeleopDevice, TeleopDeviceFile
from vla_policy_node.teleop.frame_requests import requesting_frames
from vla_policy_node.teleop.keyboard import Keyboard
from vla_policy_node.teleop.supervised_policy import KEY_POLL_S, SupervisedPolicy
from vla_ros.clients import BlockingServiceClient
from vla_ros.remote_robot import Lease, LeaseClient
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action

LEADER_POLL_S = 0.2
DEVICE_HINT = " A leader arm takes over once it is in the robot's pose."
NOTHING_RECORDED = "The operator ended it before it began."


class TeleopNode(Node):
    """Records what the keyboard, a teleoperator or a linked leader Piper commands, alone or beside a policy."""

    def __init__(self) -> None:
        super().__init__("teleop")
        self._terminal = parameter(self, "terminal", "", "The terminal that keys are read from.")
        self._fps = parameter(self, "fps", 10, "Frames a second of every camera in the bag.")
        device = parameter(self, "device", {}, "The keys of a LeRobot teleoperator's file; none for the keyboard.")
        python = parameter(self, "python", "", "The interpreter that runs that teleoperator.")
        self._listens = parameter(self, "leader", False, "Command nothing: a leader arm drives the robot itself.")
        takeover = parameter(self, "takeover", False, "A policy serves `execute_policy`, and a key takes over from it.")
        self._policy = SupervisedPolicy(self) if takeover else None
        self._device = TeleopDevice(TeleopDeviceFile.model_validate(device), python) if device else None
        self._on_hardware = parameter(self, "hardware", False, "The robot's steps do not wait for its cameras.")
        self._observe = BlockingServiceClient(self, Observe, "observe")
        self._hint = DEVICE_HINT if device else ""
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
        with closing(Keyboard(self._terminal)) as keyboard:
            if self._listens:
                self._listen(goal, keyboard)
            elif self._policy:
                self._supervise(self._policy, goal, keyboard)
            else:
                with self._demonstration(goal, keyboard) as (demonstration, lease):
                    demonstration.begin(f"Recording.{self._hint}")
                    with self._recording_frames():
                        demonstration.drive(lease.action, self._device)
        return Status(message="The operator kept it.")

    @contextmanager
    def _demonstration(
        self, goal: ActiveGoal, keyboard: Keyboard, intervention: bool = False
    ) -> Iterator[tuple[Demonstration, Lease]]:
        with self._leases.lease(goal.request.lease_owner, 0.0, intervention=intervention) as lease:
            robot = RosRobotClient(lease, *self._robot_services, goal.canceled)
            cameras = [] if self._on_hardware else [camera.name for camera in lease.spec.cameras]
            yield Demonstration(robot, keyboard, self._fps, cameras, goal.canceled), lease

    def _recording_frames(self) -> AbstractContextManager[None]:
        """A simulator's frames come with its steps, and the export renders any that are missing."""
        return requesting_frames(self._observe, self._fps) if self._on_hardware else nullcontext()

    def _listen(self, goal: ActiveGoal, keyboard: Keyboard) -> None:
        """The driver refuses the lease, with the cause, until it hears both arms."""
        last_cause = ""
        with ExitStack() as stack:
            while True:
                try:
                    demonstration, _ = stack.enter_context(self._demonstration(goal, keyboard))
                    break
                except Ended as ended:
                    if ended.status.code is not Code.STOPPED:
                        raise
                    if str(ended) != last_cause:
                        keyboard.prompt(f"Waiting. {ended}")
                    last_cause = str(ended)
                _wait_before_start(goal, keyboard, LEADER_POLL_S)
            demonstration.begin("Recording. Nothing here can stop the arm: the leader drives it.")
            with self._recording_frames():
                demonstration.listen()

    def _supervise(self, policy: SupervisedPolicy, goal: ActiveGoal, keyboard: Keyboard) -> None:
        policy.wait(goal.canceled)
        with self._demonstration(goal, keyboard):  # a stop or a bad --fps is refused before the policy moves
            keyboard.prompt("Ready. Tab starts the policy.")
        while not keyboard.asks_for_policy:
            _wait_before_start(goal, keyboard, KEY_POLL_S)
        with policy.goals(), self._recording_frames():
            while not keyboard.has_ended:
                policy.run(goal.request.instruction, keyboard, goal.canceled)
                if not keyboard.has_ended:
                    with self._demonstration(goal, keyboard, intervention=True) as (demonstration, lease):
                        keyboard.say(f"You have the arm.{self._hint}")
                        demonstration.drive(lease.action, self._device, until=lambda: keyboard.asks_for_policy)


def _wait_before_start(goal: ActiveGoal, keyboard: Keyboard, seconds: float) -> None:
    goal.canceled.wait(seconds)
    goal.canceled.check()
    keyboard.read_command()
    if keyboard.has_ended:
        raise Failed(NOTHING_RECORDED)


def main() -> None:
    run_node(TeleopNode)


if __name__ == "__main__":
    main()
