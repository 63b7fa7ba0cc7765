"""The robot node, as the executor uses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.chunks import Timing
from vla_core.geometry import Array
from vla_core.status import Fault, Refused
from vla_interfaces.msg import ActionChunk
from vla_interfaces.srv import ExecuteChunk, Observe
from vla_policy_node.executor import Look
from vla_ros import convert
from vla_ros.clients import Service
from vla_ros.remote_robot import Lease


def robot_services(node: Node) -> tuple[Service, Service]:
    return Service(node, Observe, "observe"), Service(node, ExecuteChunk, "execute_chunk")


@dataclass
class RosLink:
    lease: Lease
    observing: Service
    executing: Service
    canceled: Cancellation

    def __post_init__(self) -> None:
        self.spec = self.lease.spec

    def observe(self, cameras: Sequence[str]) -> Look:
        return _look(self.observing.checked(self.canceled, cameras=cameras), cameras)

    def execute(self, answered: Look, actions: Array | None, timing: Timing, cameras: Sequence[str]) -> Look:
        chunk = ActionChunk(lease=self.lease.id, episode=answered.message.episode, step=answered.step)
        chunk.splice, chunk.blend, chunk.delay = timing.splice, timing.blend, timing.delay
        chunk.concludes = timing.concludes
        if actions is not None:
            chunk.action_size, chunk.actions = actions.shape[1], convert.doubles(actions)
        try:
            reply = self.executing.checked(self.canceled, chunk=chunk, cameras=cameras, reply_after=timing.reply_after)
        except Refused as refusal:  # a chunk that the robot cannot take is not a try that failed
            raise Fault(f"The robot refused the policy's actions. {refusal}") from None
        return _look(reply, cameras, reply.progress, reply.skipped, reply.held)


def _look(reply: Any, cameras: Sequence[str], progress: float = 0.0, skipped: int = 0, held: int = 0) -> Look:
    now, images = reply.observation, dict(zip(cameras, map(convert.pixels_from, reply.images), strict=True))
    return Look(convert.state_from(now), images, now.step, now.instruction, progress, skipped, held, now)
