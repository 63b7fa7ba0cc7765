"""The robot node, as the executor uses it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.geometry import Array
from vla_core.ipc import frame_buffer
from vla_core.status import Code, Fault, Refused
from vla_interfaces.msg import ActionChunk
from vla_interfaces.srv import ExecuteChunk, Measure, Observe
from vla_policy_node.backends.model import EpisodeOver
from vla_policy_node.executor import RobotObservation
from vla_policy_node.stages.canonical import DepthView
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient, DirectServiceClient
from vla_ros.remote_robot import Lease


def robot_services(node: Node) -> tuple[BlockingServiceClient, BlockingServiceClient, DirectServiceClient]:
    return (
        BlockingServiceClient(node, Observe, "observe"),
        BlockingServiceClient(node, Measure, "measure"),
        DirectServiceClient(node, ExecuteChunk, "execute_chunk"),
    )


@dataclass
class RosRobotClient:
    """A `RobotClient` over ROS, for the length of one lease. On the robot's machine, frames come in shared memory."""

    lease: Lease
    observing: BlockingServiceClient
    measuring: BlockingServiceClient
    executing: DirectServiceClient
    canceled: Cancellation

    def __post_init__(self) -> None:
        self.spec = self.lease.spec
        self._shared = frame_buffer.mapped(self.lease.frame_buffer) is not None
        self._shapes = {camera.name: (camera.height, camera.width, 3) for camera in self.spec.cameras}

    def observe(self, cameras: Sequence[str]) -> RobotObservation:
        reply = self.observing.checked(self.canceled, cameras=cameras)
        return _observation(reply.observation, cameras, map(convert.pixels_from, reply.images))

    def measure(self, cameras: Sequence[str]) -> dict[str, tuple[np.ndarray, DepthView]]:
        names = [camera.name for camera in self.spec.cameras if camera.has_depth]
        sights = dict(zip(names, self.measuring.checked(self.canceled).sights, strict=True))
        measured = {}
        for name in cameras:
            sight = sights[name]
            view = DepthView(convert.pixels_from(sight.depth), convert.pose_from(sight.pose))
            measured[name] = convert.pixels_from(sight.image), view
        return measured

    def execute(
        self, answered: RobotObservation, actions: Array | None, timing: ChunkTiming, cameras: Sequence[str]
    ) -> RobotObservation:
        chunk = ActionChunk(lease=self.lease.id, episode=answered.message.episode, step=answered.step)
        chunk.splice = timing.splice
        chunk.blend = timing.blend
        chunk.delay = timing.delay
        chunk.concludes = timing.concludes
        if actions is not None:
            chunk.action_size = actions.shape[1]
            chunk.actions = convert.doubles(actions)
        request = {"chunk": chunk, "cameras": cameras, "reply_after": timing.reply_after, "shared": self._shared}
        try:
            reply = self.executing(self.canceled, **request)
            if reply.status.code == Code.EPISODE_OVER:
                raise EpisodeOver(reply.status.message, reply.succeeded)
            convert.status_from(reply.status).check()
        except Refused as refusal:  # a chunk that the robot cannot take is not a try that failed
            raise Fault(f"The robot refused the policy's actions. {refusal}") from None
        shapes = map(self._shapes.__getitem__, cameras)
        shared = map(partial(frame_buffer.view, self.lease.frame_buffer), reply.offsets, shapes)
        images = shared if self._shared else map(convert.pixels_from, reply.images)
        return _observation(reply.observation, cameras, images, reply.progress, reply.skipped, reply.held)


def _observation(now: Any, cameras: Sequence[str], images: Iterable[np.ndarray], *progress: Any) -> RobotObservation:
    return RobotObservation(
        convert.state_from(now), dict(zip(cameras, images, strict=True)), now.step, now.instruction, now, *progress
    )
