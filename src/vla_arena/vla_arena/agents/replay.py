"""The agent that replays a demonstration."""

from collections.abc import Mapping
from typing import Any

from vla_arena.agents.base import Agent
from vla_arena.demos import load_episode
from vla_arena_core.messages import Message, delta_action


class ReplayAgent(Agent):
    """Sends each frame's action in turn, and then holds.

    A frame's joint targets are sent without its `ee_delta`, which would take precedence and drift.
    """

    def __init__(self, episode: Mapping[str, Any]) -> None:
        self.episode = load_episode(episode)
        self.reset()

    def reset(self) -> None:
        self._played = 0

    def act(self, state: Mapping[str, Any]) -> Message:
        frames = self.episode["frames"]
        self._played += 1
        action = dict(frames[min(self._played, len(frames)) - 1]["action"])
        if action.get("joint_targets"):
            action.pop("ee_delta", None)
        elif self._played > len(frames):
            return delta_action((0, 0, 0), action["gripper_state"] == "closed")
        return action
