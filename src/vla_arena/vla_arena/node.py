"""Serves `execute_skill` with an agent of the SDK, which gets the messages of the `vla` track."""

import sys
from pathlib import Path

import numpy as np
from rclpy.node import Node

from vla_arena.agents.base import NotFinite, action_of
from vla_arena.launch import SCHEME, make_agent
from vla_arena.match_runner import reset
from vla_arena_core import frames, messages
from vla_arena_core.arm import START, ArenaArm, Joints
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

CAMERAS, TRACK = ["main"], TRACKS["vla"]


class AgentNode(Node):
    def __init__(self) -> None:
        super().__init__("agent")
        name = parameter(self, "agent", "stacker", "The agent that plays: a built-in one, or FILE:CLASS.")
        if name.startswith(SCHEME):  # for the modules beside its file
            sys.path.append(str(Path(name.removeprefix(SCHEME)).parent))
        self._agent, self._leaser = make_agent(name), LeaseClient(self)
        self._observe, self._execute = (
            BlockingServiceClient(self, Observe, "observe"),
            DirectServiceClient(self, ExecuteChunk, "execute_chunk"),
        )
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._play(goal)))

    def _play(self, goal: ActiveGoal) -> Status:
        """Until the match, or whoever sent the goal, ends it."""
        request = goal.request
        with self._leaser.lease(request.lease_owner, request.timeout, request.stall_timeout) as lease:
            if lease.spec.action_space.period != TRACK.period:
                raise BadSetup("An agent plays the `vla` track, and this graph reads the cubes' poses.")
            reset(self._agent)
            look, last = self._observe.checked(goal.canceled, cameras=CAMERAS), lease.action
            while True:
                now = look.observation
                joints: Joints = tuple(now.joint_positions[: len(START)])
                image = frames.turned_over(convert.pixels_from(look.images[0]))
                state = messages.seen_state(str(now.episode), now.step * TRACK.ticks, joints, image)
                action = self._act(state | {"instruction": request.instruction})
                # A harness would add a delta, or leave a joint alone, where the action before this one ends.
                then = ArenaArm(joints).after(last[:-1].tolist(), False, TRACK.ticks).joints
                last = np.array([*action.targets(then), action.closed], float)
                chunk = ActionChunk(lease=lease.id, episode=now.episode, step=now.step, action_size=len(last))
                chunk.actions = convert.doubles(last)
                look = self._execute.checked(goal.canceled, chunk=chunk, cameras=CAMERAS)

    def _act(self, state: messages.Message) -> messages.ArenaAction:
        try:
            return messages.ArenaAction.parse(action_of(self._agent, state))
        except NotFinite as problem:
            raise Failed(f"The agent gave an action that is not finite. {problem}") from None


def main() -> None:
    run_node(AgentNode)


if __name__ == "__main__":
    main()
