"""`run_match`: an agent against the rules in this process, or against a live harness."""

import os
from collections.abc import Sequence
from contextlib import closing

from vla_arena.agents.base import Agent, validated_action
from vla_arena.agents.replay import ReplayAgent
from vla_arena_core import client
from vla_arena_core.layouts import CubeLayout, layout_of
from vla_arena_core.match import Match
from vla_arena_core.messages import Message, delta_action
from vla_arena_core.rules import ARENA_TASK, TRACKS
from vla_core.status import Fault, Refused


def run_match(
    agent: Agent,
    *,
    task: str = ARENA_TASK,
    api_key: str | None = None,
    dry_run: bool = True,
    ws_url: str | None = None,
    ticks: int | None = None,
    mode: str = "vla",
    agent_name: str | None = None,
    layout: str | Sequence[tuple[float, float]] | None = None,
    seed: int = 0,
) -> Message:
    """Returns the `result` message. Raises `ValueError` for bad arguments or actions, `RuntimeError` for the harness's.

    A dry run plays a whole match, or `ticks` states of it. Its `layout` is "public", "held_out" or "random", or each
    cube's x and z. A demonstration is replayed in its own.
    """
    if task != ARENA_TASK or mode not in TRACKS:
        raise ValueError(f"The task must be '{ARENA_TASK}', and the mode 'vla' or 'state'.")
    if dry_run:
        if ticks is not None and ticks < 1:
            raise ValueError(f"A dry run needs at least one tick, not {ticks}.")
        return _dry_run(agent, Match(mode, [_resolve_layout(agent, layout, seed)]), ticks)
    if layout is not None:
        raise ValueError("In a live match, the harness chooses the layout.")
    url = ws_url or os.environ.get("VSARENA_HARNESS_URL") or client.DEFAULT_HARNESS_URL
    try:
        with closing(client.HarnessConnection(url, api_key or client.api_key(), mode, agent_name or "")) as connection:
            return _live_match(agent, connection)
    except Refused as refusal:
        raise ValueError(str(refusal)) from None
    except Fault as fault:
        raise RuntimeError(str(fault)) from None


def _resolve_layout(agent: Agent, layout: str | Sequence[tuple[float, float]] | None, seed: int) -> CubeLayout:
    if layout is None:
        recorded = agent.episode.get("layout", {}) if isinstance(agent, ReplayAgent) else {}
        return layout_of(recorded.get("set", "public"), recorded.get("seed", 0))
    if isinstance(layout, str):
        return layout_of(layout, seed)
    if len(layout) != 3 or not all(abs(x) < 1 and abs(z) < 1 for x, z in layout):
        raise ValueError("A layout has an x and a z for each of the three cubes, in metres.")
    return CubeLayout(tuple((float(x), float(z)) for x, z in layout))


def reset(agent: Agent) -> None:
    """Reset the agent if it can be: any object with `act` may play."""
    if hasattr(agent, "reset"):
        agent.reset()


def _dry_run(agent: Agent, match: Match, ticks: int | None) -> Message:
    reset(agent)
    message = match.cycle()
    played = 0
    while message["type"] == "state" and played != ticks:
        action = validated_action(agent, message)
        played += 1
        message = match.answer(action)
    if message["type"] == "state":  # the last action takes effect a cycle later
        match.answer(delta_action((0, 0, 0), action["gripper_state"] == "closed"))
        message = match.result()
    return message | {
        "dry_run": True,
        "ticks": played,
        "last_action": action if played else None,
        "observation_mode": match.mode,
    }


def _live_match(agent: Agent, connection: client.HarnessConnection) -> Message:
    message = connection.cycle()
    episode = 0
    while message["type"] == "state":
        if connection.episode != episode:
            episode = connection.episode
            reset(agent)
        message = connection.answer(validated_action(agent, message))
    return message
