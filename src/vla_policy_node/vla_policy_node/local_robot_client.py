"""A simulator in this process, through the same guard and queue, for trying a policy without a graph."""

from collections.abc import Sequence

import numpy as np

from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.control.controller import Controller
from vla_core.geometry import Array
from vla_core.status import Status
from vla_policy_node.executor import RobotObservation
from vla_policy_node.stages.canonical import DepthView


class LocalRobotClient:
    """A `RobotClient` that steps a controller in this process."""

    def __init__(self, controller: Controller) -> None:
        self.spec = controller.robot.spec
        self._controller = controller
        self._first_instruction = controller.robot.instruction()
        self._lease = controller.arbiter.acquire(["local"])

    def observe(self, cameras: Sequence[str]) -> RobotObservation:
        controller = self._controller
        queue = controller.commands.chunk
        instruction = controller.robot.instruction()
        new_instruction = "" if instruction == self._first_instruction else instruction
        images = {name: controller.robot.frame(name).rgb for name in cameras}
        progress = queue.progress, queue.skipped, queue.held
        return RobotObservation(controller.state, images, controller.clock.step, new_instruction, None, *progress)

    def measure(self, cameras: Sequence[str]) -> dict[str, tuple[np.ndarray, DepthView]]:
        robot = self._controller.robot
        measured = {}
        for name in cameras:
            frame = robot.frame(name, depth=True)
            assert frame.depth is not None
            measured[name] = frame.rgb, DepthView(frame.depth, robot.camera_pose(name))
        return measured

    def execute(
        self, answered: RobotObservation, actions: Array | None, timing: ChunkTiming, cameras: Sequence[str]
    ) -> RobotObservation:
        controller = self._controller
        replies: list[Status] = []
        if actions is None:
            controller.continue_chunk(self._lease, timing.reply_after, replies.append)
        else:
            controller.submit(self._lease, controller.clock.episode, answered.step, actions, replies.append, timing)
        while not replies:
            controller.advance()
        replies[0].check()
        return self.observe(cameras)
