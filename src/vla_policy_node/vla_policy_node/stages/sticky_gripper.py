"""For a gripper that takes changes, a model's openings as SimplerEnv's evaluation turns them into changes."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array

LATCHES = 0.5  # of the stroke


@dataclass(frozen=True)
class StickyGripper:
    """A large change is repeated for some steps, and any change in that time is lost."""

    steps: int
    opening: float | None = None  # the last one
    latched: float = 0.0
    left: int = 0

    def closings(self, openings: Array) -> tuple[Array, list["StickyGripper"]]:
        """And the state after each, since not all of a chunk is carried out."""
        state, changes, states = self, [], []
        for opening in openings.tolist():
            change, left = 0.0 if state.opening is None else state.opening - opening, state.left
            if left:
                change = state.latched
            elif abs(change) > LATCHES:
                left = self.steps
            state = StickyGripper(self.steps, opening, change, max(0, left - 1))
            changes.append(change)
            states.append(state)
        return np.array(changes), states
