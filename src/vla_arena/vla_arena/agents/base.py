"""The SDK's agent interface, and the validation of an agent's actions."""

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import Any

from vla_arena_core.messages import ArenaAction, Message


class NonFiniteAction(ValueError):
    """An action holds NaN or an infinity."""


class Agent:
    """The base class of a VSArena agent."""

    def act(self, state: Mapping[str, Any]) -> Mapping[str, Any]:
        """Answer a `state` message with `joint_targets` or an `ee_delta`, and a `gripper_state`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method act(state).")

    def reset(self) -> None:
        """Called before each episode. A live match may have two."""


class ScriptedAgent(Agent):
    """An agent written as a generator of actions, `script`, which reads the latest message from `state`."""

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


def validated_action(agent: Agent, state: Message) -> Message:
    """Call the agent, and return its action with plain floats. Raises `ValueError` if a harness would reject it."""
    returned = agent.act(state)
    if not isinstance(returned, Mapping):
        raise ValueError(f"{type(agent).__name__}.act must return a dict, not {type(returned).__name__}.")
    numbers: list[float] = []
    action = {"gripper_state": returned.get("gripper_state", "open")}
    try:
        for key, defaults in (("joint_targets", {}), ("ee_delta", {"dx": 0.0, "dy": 0.0, "dz": 0.0})):
            if returned.get(key) is not None:
                action[key] = defaults | {name: float(value) for name, value in dict(returned[key]).items()}
                numbers += action[key].values()
        ArenaAction.parse(action)
    except (TypeError, ValueError) as problem:
        error_class = ValueError if all(map(isfinite, numbers)) else NonFiniteAction
        raise error_class(f"{type(agent).__name__}.act returned what a harness would reject; {problem}.") from None
    return action
