"""What a player is."""

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import Any

from vla_arena_core.messages import ArenaAction, Message


class NotFinite(ValueError):
    """An action holds NaN or an infinity."""


class Agent:
    def act(self, state: Mapping[str, Any]) -> Mapping[str, Any]:
        """Answer a `state` message with `joint_targets` or an `ee_delta`, and a `gripper_state`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method act(state).")

    def reset(self) -> None:
        """Called before each episode. A live match may have two."""


class Scripted(Agent):
    """Plays a generator, which finds the latest message in `state`."""

    state: Mapping[str, Any]
    _script: Iterator[Message] | None = None

    def script(self) -> Iterator[Message]:
        raise NotImplementedError

    def act(self, state: Mapping[str, Any]) -> Message:
        if "images" not in state:
            raise ValueError(f"{type(self).__name__} plays from the image, which only the mode 'vla' has.")
        if self._script is None or state["tick"] < self.state["tick"]:
            self._script = self.script()
        self.state = state
        return next(self._script)

    def reset(self) -> None:
        self._script = None


def action_of(agent: Agent, state: Message) -> Message:
    """With plain floats, whatever numbers the agent used. Raises `ValueError` for one that a harness would reject."""
    given = agent.act(state)
    if not isinstance(given, Mapping):
        raise ValueError(f"{type(agent).__name__}.act must return a dict, not {type(given).__name__}.")
    numbers: list[float] = []
    action = {"gripper_state": given.get("gripper_state", "open")}
    try:
        for key, usual in (("joint_targets", {}), ("ee_delta", {"dx": 0.0, "dy": 0.0, "dz": 0.0})):
            if given.get(key) is not None:
                action[key] = usual | {name: float(value) for name, value in dict(given[key]).items()}
                numbers += action[key].values()
        ArenaAction.parse(action)
    except (TypeError, ValueError) as problem:
        kind = ValueError if all(map(isfinite, numbers)) else NotFinite
        raise kind(f"{type(agent).__name__}.act returned what a harness would reject; {problem}.") from None
    return action
