"""A VSArena-compatible harness, its ratings, and the SDK."""

from vla_arena.agents.base import Agent
from vla_arena.agents.color_seek import ColorSeek
from vla_arena.agents.replay import ReplayAgent
from vla_arena.agents.stacker import Stacker
from vla_arena.demos import load_episode
from vla_arena.match_runner import run_match

__all__ = ["Agent", "ColorSeek", "ReplayAgent", "Stacker", "load_episode", "run_match"]
