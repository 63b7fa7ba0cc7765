"""Serves `execute_skill` with VoxPoser, and `confirm` for its hand-overs."""

from rclpy.node import Node
from std_srvs.srv import SetBool

from vla_core.arm import UNCONFIRMED
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import ExecuteSkill
from vla_ros.answers import Answers
from vla_ros.remote_robot import Eyes, Leaser, RemoteArm
from vla_ros.running import run_node
from vla_ros.servers import Goal, in_thread, serve_action
from vla_voxposer.skill import ATTEMPTS, NothingToDo, perform
from vla_voxposer.warm_up import warm_up

HANDOVER = "hand-over"


class VoxPoserNode(Node):
    def __init__(self) -> None:
        warm_up()
        super().__init__("voxposer")
        self._eyes, self._leaser, self._follow = Eyes(self), Leaser(self), RemoteArm.client(self)
        self._confirmations = Answers()
        self.create_service(SetBool, "confirm", self._confirm)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def _confirm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        response.success = self._confirmations.give(HANDOVER, request.data)
        response.message = "" if response.success else "Nothing is being held out."
        return response

    def _execute(self, goal: Goal) -> Status:
        request = goal.request

        def report(phase: str, awaiting: bool = False) -> None:
            goal.feedback(ExecuteSkill.Feedback(phase=phase, awaiting_confirmation=awaiting))

        def confirmed() -> None:
            prompt = "The arm is holding it out. Take hold of it, then confirm, and the arm lets go."
            if not self._confirmations.wait(HANDOVER, lambda: report(prompt, awaiting=True), goal.canceled):
                raise Ended(UNCONFIRMED, Code.CANCELED)

        with self._leaser.lease(request.sponsor, request.timeout, request.stall_timeout) as lease:
            arm = RemoteArm(lease, self._eyes, self._follow, goal.canceled, confirmed)
            try:
                done = perform(arm, request.instruction, report, 1 if request.single_attempt else ATTEMPTS)
            except NothingToDo as nothing:
                goal.result.idle, done = True, str(nothing)
        return Status(message=done)


def main() -> None:
    run_node(VoxPoserNode)


if __name__ == "__main__":
    main()
