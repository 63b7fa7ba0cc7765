"""Serves `execute_skill` with VoxPoser."""

from rclpy.node import Node

from vla_core.status import Status
from vla_interfaces.action import ExecuteSkill
from vla_ros.remote_robot import Eyes, Leaser, RemoteArm
from vla_ros.running import run_node
from vla_ros.servers import Goal, in_thread, serve_action
from vla_voxposer.skill import pick_and_place
from vla_voxposer.warm_up import warm_up


class VoxPoserNode(Node):
    def __init__(self) -> None:
        warm_up()
        super().__init__("voxposer")
        self._eyes, self._leaser, self._follow = Eyes(self), Leaser(self), RemoteArm.client(self)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def _execute(self, goal: Goal) -> Status:
        with self._leaser.lease(goal.request.sponsor, goal.request.timeout) as lease:
            arm = RemoteArm(lease.spec, lease.id, self._eyes, self._follow, goal.canceled)
            done = pick_and_place(
                arm, goal.request.instruction, lambda phase: goal.feedback(ExecuteSkill.Feedback(phase=phase))
            )
        return Status(message=done)


def main() -> None:
    run_node(VoxPoserNode)


if __name__ == "__main__":
    main()
