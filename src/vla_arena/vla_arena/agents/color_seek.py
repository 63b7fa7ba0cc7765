"""The baseline agent: it servos by small deltas to the centroid of each colour, and never checks a grasp."""

from collections.abc import Iterator

import numpy as np

from vla_arena.agents.base import ScriptedAgent
from vla_arena_core.camera import pixel_to_world
from vla_arena_core.messages import Message, delta_action, image_in
from vla_arena_core.rules import CUBE_COLOURS, TOWER_SLOTS, ArenaPoint, layer_height

MAX_STEP_M = 0.03  # in one cycle
SERVO_GAIN = 0.3  # more would overshoot, because each delta takes effect a cycle late
SERVO_TOLERANCE_M = 0.01
MAX_CYCLES_PER_MOVE = 30
GRIPPER_CYCLES = 3  # to open or to close
# Heights of the tool above a cube's centre.
APPROACH_HEIGHT_M = 0.1
GRASP_HEIGHT_M = 0.012
NO_MOTION = (0, 0, 0)


class ColorSeek(ScriptedAgent):
    """Carries each cube in turn to its slot. Its level hand cannot reach the cubes near the base."""

    def script(self) -> Iterator[Message]:
        for colour, slot in zip(CUBE_COLOURS.values(), TOWER_SLOTS, strict=True):
            pixels = self._pixels_of(colour)
            while not len(pixels):
                yield delta_action(NO_MOTION, closed=False)
                pixels = self._pixels_of(colour)
            row, column = pixels.mean(axis=0)
            x, z = pixel_to_world(column, row)
            retreat_height = slot[1] + APPROACH_HEIGHT_M
            yield from self._toggle_gripper_at((x, layer_height(0), z), retreat_height, closed=False)
            yield from self._toggle_gripper_at(slot, retreat_height, closed=True)
        while True:
            yield delta_action(NO_MOTION, closed=False)

    def _pixels_of(self, colour: tuple[int, int, int]) -> np.ndarray:
        return np.argwhere((image_in(self.state) == colour).all(axis=-1))

    def _toggle_gripper_at(self, centre: ArenaPoint, retreat_height: float, closed: bool) -> Iterator[Message]:
        """Descend to a cube's centre with the gripper as given, switch the gripper, and rise."""
        x, y, z = centre
        yield from self._move_to((x, y + APPROACH_HEIGHT_M, z), closed)
        yield from self._move_to((x, y + GRASP_HEIGHT_M, z), closed)
        yield from [delta_action(NO_MOTION, not closed)] * GRIPPER_CYCLES
        yield from self._move_to((x, retreat_height, z), not closed)

    def _move_to(self, goal: ArenaPoint, closed: bool) -> Iterator[Message]:
        for _ in range(MAX_CYCLES_PER_MOVE):
            error = np.subtract(goal, self.state["scene"]["gripper_pose"][:3])
            distance = float(np.linalg.norm(error))
            if distance < SERVO_TOLERANCE_M:
                return
            step = error * min(SERVO_GAIN, MAX_STEP_M / distance)
            yield delta_action(step.tolist(), closed)
