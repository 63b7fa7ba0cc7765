"""A supervised policy: it has the robot until the operator takes over with a key."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.status import Code
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.srv import Halt
from vla_policy_node.teleop.keyboard import Keyboard
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.heartbeat import Heartbeat

POLICY_ACTION = "execute_policy"  # the policy's `execute_skill`, since this node serves that name
KEY_POLL_S = 0.01
FAIR_ENDINGS = (Code.OK, Code.FAILED, Code.TIMEOUT, Code.REFUSED)  # after any other, the episode is an error


class SupervisedPolicy:
    """Sends the policy its goal, and takes the robot away from it with `halt`, which waits for no inference."""

    def __init__(self, node: Node) -> None:
        self._heartbeat = Heartbeat(node)
        self._skill = BlockingActionClient(node, ExecuteSkill, POLICY_ACTION)
        self._halt = BlockingServiceClient(node, Halt, "halt")
        self._goals = ThreadPoolExecutor(1)  # a goal waits for the last one to end

    def wait(self, canceled: Cancellation) -> None:
        self._skill.wait(canceled, timeout_s=float("inf"))  # its model may have to be downloaded
        self._halt.wait(canceled)

    def run(self, instruction: str, keyboard: Keyboard, canceled: Cancellation) -> None:
        """Returns at Enter, or at any key but Tab. Nobody owns the robot then, and it holds."""
        lease_owner = self._heartbeat.rename()
        taken_over = Cancellation()
        keyboard.say("The policy has the arm.")
        goal: Future[Any] | None = self._goals.submit(
            self._skill, taken_over, instruction=instruction, lease_owner=lease_owner
        )
        try:
            while True:
                canceled.wait(KEY_POLL_S)
                canceled.check()
                keyboard.read_command()
                if keyboard.has_ended or keyboard.keys.strip("\t"):
                    return
                if goal and goal.done():
                    _report_ending(goal.result(), keyboard)
                    goal = None
        finally:
            taken_over.set()
            self._halt.checked(lease_owner=lease_owner)

    @contextmanager
    def goals(self) -> Iterator[None]:
        """Round the calls of `run`. It waits for the policy's last goal, so that its messages are in the bag."""
        try:
            yield
        finally:
            self._goals.submit(lambda: None).result()


def _report_ending(result: ExecuteSkill.Result, keyboard: Keyboard) -> None:
    status = convert.status_from(result.status)
    if status.code not in FAIR_ENDINGS:
        status.check()
    keyboard.say(f"The policy has ended, and the arm holds. {status.message}")
