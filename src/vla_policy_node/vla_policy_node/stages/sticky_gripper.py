"""SimplerEnv's sticky gripper: turns a model's absolute openings into commands for a gripper that takes changes."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array

LATCH_THRESHOLD = 0.5  # of the gripper's stroke


@dataclass(frozen=True)
class StickyGripper:
    """The state of the conversion. A large change is repeated for `steps` steps, and any change meanwhile is lost."""

    steps: int
    last_opening: float | None = None
    latched_change: float = 0.0
    repeats_left: int = 0

    def closings(self, openings: Array) -> tuple[Array, list["StickyGripper"]]:
        """The change for each opening, positive to close, and the state after each: a chunk may be cut short."""
        state = self
        changes = []
        states = []
        for opening in openings.tolist():
            state = state._step(opening)
            changes.append(state.latched_change)
            states.append(state)
        return np.array(changes), states

    def _step(self, opening: float) -> "StickyGripper":
        if self.repeats_left:
            return StickyGripper(self.steps, opening, self.latched_change, self.repeats_left - 1)
        change = 0.0 if self.last_opening is None else self.last_opening - opening
        repeats = max(0, self.steps - 1) if abs(change) > LATCH_THRESHOLD else 0
        return StickyGripper(self.steps, opening, change, repeats)
