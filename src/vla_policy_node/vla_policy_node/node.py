"""Serves `execute_skill` with a policy server: look, infer, apply the first actions, and again."""

import time
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from vla_core.geometry import Array
from vla_core.status import Fault, Refused, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.msg import ActionChunk, PolicyCall
from vla_interfaces.srv import ExecuteChunk, Observe
from vla_policy_node.libero_observation import IMAGE_KEYS, STATE_KEY, observation
from vla_policy_node.openpi_client import openpi_client
from vla_ros import convert, topics
from vla_ros.clients import Service
from vla_ros.counted import CountedPublisher
from vla_ros.remote_robot import Leaser
from vla_ros.running import parameter, run_node
from vla_ros.servers import Goal, in_thread, serve_action

CAMERAS = list(IMAGE_KEYS)


class PolicyNode(Node):
    def __init__(self) -> None:
        super().__init__("policy")
        self._server, self._timeout = parameter(self, "server", ""), parameter(self, "timeout", 90.0)
        self._replan = parameter(self, "replan", 5)
        self._leaser, self._calls = Leaser(self), CountedPublisher(self, topics.POLICY_CALLS)
        self._observe, self._apply = Service(self, Observe, "observe"), Service(self, ExecuteChunk, "execute_chunk")
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def _execute(self, goal: Goal) -> Status:
        """A policy never says that it is done: the benchmark, the deadline or a cancellation ends it."""
        request = goal.request
        self._calls.wait_for_recorder()
        with (
            self._leaser.lease(request.sponsor, request.timeout, request.stall_timeout) as lease,
            openpi_client(self._server, self._timeout, goal.canceled) as client,
        ):
            size, look, first = lease.spec.action_space.size, self._observe(cameras=CAMERAS), True
            while True:
                try:
                    convert.status_from(look.status).check()
                except Refused as refusal:  # a chunk that the robot cannot take is not a try that failed
                    raise Fault(f"The robot refused the policy's actions. {refusal}") from None
                now = look.observation
                images = dict(zip(CAMERAS, map(convert.pixels_from, look.images), strict=True))
                sent, began = observation(convert.state_from(now), images, request.instruction), time.monotonic()
                actions = client.infer(sent, size, self._replan)
                call = self._call(now, sent, actions, time.monotonic() - began, first)
                self._calls.publish(call, goal.result.counts)
                values = convert.doubles(actions[: self._replan])
                chunk = ActionChunk(
                    lease=lease.id, episode=now.episode, step=now.step, action_size=size, actions=values
                )
                look, first = self._apply(goal.canceled, chunk=chunk, cameras=CAMERAS), False

    def _call(self, now: Any, sent: dict[str, Any], actions: Array, latency: float, first: bool) -> PolicyCall:
        return PolicyCall(
            stamp=now.header.stamp,
            step=now.step,
            prompt=sent["prompt"],
            state=convert.doubles(sent[STATE_KEY]),
            images=[convert.jpeg_message(Header(frame_id=key), sent[key]) for key in IMAGE_KEYS.values() if first],
            action_size=actions.shape[1],
            actions=convert.doubles(actions),
            executed=self._replan,
            latency=latency,
        )


def main() -> None:
    run_node(PolicyNode)


if __name__ == "__main__":
    main()
