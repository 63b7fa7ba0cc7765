"""Plays a demonstration again."""

from collections.abc import Mapping
from typing import Any

from vla_arena.agents.base import Agent
from vla_arena.demos import load_episode
from vla_arena_core.messages import Message, by_delta


class ReplayAgent(Agent):
    """It sends a frame's joints alone: the delta beside them would win, and drift. At the end it holds."""

    def __init__(self, episode: Mapping[str, Any]) -> None:
        self.episode = load_episode(episode)
        self.reset()

    def reset(self) -> None:
        self._played = 0

    def act(self, state: Mapping[str, Any]) -> Message:
        frames, self._played = self.episode["frames"], self._played + 1
        action = dict(frames[min(self._played, len(frames)) - 1]["action"])
        if action.get("joint_targets"):
            action.pop("ee_delta", None)
        elif self._played > len(frames):
            return by_delta((0, 0, 0), action["gripper_state"] == "closed")
        return action
