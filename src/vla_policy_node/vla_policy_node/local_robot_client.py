"""A simulator in this process, through the same guard and queue, for trying a policy without a graph."""

from collections.abc import Sequence

from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.control.controller import Controller
from vla_core.geometry import Array
from vla_core.status import Status
from vla_policy_node.executor import RobotObservation


class LocalRobotClient:
    def __init__(self, controller: Controller) -> None:
        self.spec, self._controller = controller.robot.spec, controller
        self._lease = controller.acquire(["local"])

    def observe(self, cameras: Sequence[str]) -> RobotObservation:
        controller, queue = self._controller, self._controller.queue
        images = {name: controller.robot.frame(name).rgb for name in cameras}
        progress = queue.progress, queue.skipped, queue.held
        return RobotObservation(controller.state, images, controller.step, controller.new_instruction, None, *progress)

    def execute(
        self, answered: RobotObservation, actions: Array | None, timing: ChunkTiming, cameras: Sequence[str]
    ) -> RobotObservation:
        controller, replies = self._controller, list[Status]()
        if actions is None:
            controller.go_on(self._lease, replies.append, timing)
        else:
            controller.submit(self._lease, controller.episode, answered.step, actions, replies.append, timing)
        while not replies:
            controller.advance()
        replies[0].check()
        return self.observe(cameras)
