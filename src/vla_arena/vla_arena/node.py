"""Serves `execute_skill` with an agent of the SDK, which gets the messages of the `vla` track."""

import sys
from pathlib import Path

import numpy as np
from rclpy.node import Node

from vla_arena.agents.base import NonFiniteAction, validated_action
from vla_arena.launch import AGENT_SCHEME, make_agent
from vla_arena.match_runner import reset
from vla_arena_core import frames, messages
from vla_arena_core.arm import START_JOINTS_RAD, ArenaArm, Joints
from vla_arena_core.rules import TRACKS
from vla_core.status import BadSetup, Failed, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.msg import ActionChunk
from vla_interfaces.srv import ExecuteChunk, Observe
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient, DirectServiceClient
from vla_ros.remote_robot import LeaseClient
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action

AGENT_CAMERAS = ["main"]
VLA_TRACK = TRACKS["vla"]


class AgentNode(Node):
    """Plays one action of the agent for each observation."""

    def __init__(self) -> None:
        super().__init__("agent")
        name = parameter(self, "agent", "stacker", "The agent that plays: a built-in one, or FILE:CLASS.")
        if name.startswith(AGENT_SCHEME):  # for the modules beside its file
            sys.path.append(str(Path(name.removeprefix(AGENT_SCHEME)).parent))
        self._agent = make_agent(name)
        self._leases = LeaseClient(self)
        self._observe = BlockingServiceClient(self, Observe, "observe")
        self._execute = DirectServiceClient(self, ExecuteChunk, "execute_chunk")
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._play(goal)))

    def _play(self, goal: ActiveGoal) -> Status:
        """Until the match, or whoever sent the goal, ends it."""
        request = goal.request
        with self._leases.lease(request.lease_owner, request.timeout, request.stall_timeout) as lease:
            if lease.spec.action_space.period != VLA_TRACK.period:
                raise BadSetup("An agent plays the `vla` track, and this graph reads the cubes' poses.")
            reset(self._agent)
            reply = self._observe.checked(goal.canceled, cameras=AGENT_CAMERAS)
            last_action = lease.action
            while True:
                observation = reply.observation
                joints: Joints = tuple(observation.joint_positions[: len(START_JOINTS_RAD)])
                image = frames.flip_vertically(convert.pixels_from(reply.images[0]))
                state = messages.vision_state(
                    str(observation.episode), observation.step * VLA_TRACK.ticks, joints, image
                )
                action = self._act(state | {"instruction": request.instruction})
                # A harness would add a delta, or leave a joint alone, where the action before this one ends.
                joints_after = ArenaArm(joints).after(last_action[:-1].tolist(), False, VLA_TRACK.ticks).joints
                last_action = np.array([*action.targets(joints_after), action.closed], float)
                chunk = ActionChunk(
                    lease=lease.id, episode=observation.episode, step=observation.step, action_size=len(last_action)
                )
                chunk.actions = convert.doubles(last_action)
                reply = self._execute.checked(goal.canceled, chunk=chunk, cameras=AGENT_CAMERAS)

    def _act(self, state: messages.Message) -> messages.ArenaAction:
        try:
            return messages.ArenaAction.parse(validated_action(self._agent, state))
        except NonFiniteAction as problem:
            raise Failed(f"The agent gave an action that is not finite. {problem}") from None


def main() -> None:
    run_node(AgentNode)


if __name__ == "__main__":
    main()
