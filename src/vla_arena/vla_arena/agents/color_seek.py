"""The plain baseline: it steers by small deltas to the middle of each colour, and never checks a grasp."""

from collections.abc import Iterator

import numpy as np

from vla_arena.agents.base import Scripted
from vla_arena_core.camera import place
from vla_arena_core.messages import Message, by_delta, image_in
from vla_arena_core.rules import CUBES, SLOTS, height_of

STRIDE = 0.03  # m a cycle
GAIN = 0.3  # more would overshoot, because each delta comes a cycle late
NEAR, PATIENCE = 0.01, 30  # m, and cycles for one move
CLEAR, OVER = 0.1, 0.012  # m above a cube's centre


class ColorSeek(Scripted):
    def script(self) -> Iterator[Message]:
        for colour, slot in zip(CUBES.values(), SLOTS, strict=True):
            while not len(pixels := np.argwhere((image_in(self.state) == colour).all(axis=-1))):
                yield by_delta((0, 0, 0), False)
            spot = place(*pixels.mean(axis=0)[::-1])
            for (x, y, z), closed in (((spot[0], height_of(0), spot[1]), False), (slot, True)):
                yield from self._go((x, y + CLEAR, z), closed)
                yield from self._go((x, y + OVER, z), closed)
                yield from [by_delta((0, 0, 0), not closed)] * 3
                yield from self._go((x, slot[1] + CLEAR, z), not closed)
        while True:
            yield by_delta((0, 0, 0), False)

    def _go(self, goal: tuple[float, float, float], closed: bool) -> Iterator[Message]:
        for _ in range(PATIENCE):
            way = np.subtract(goal, self.state["scene"]["gripper_pose"][:3])
            if (distance := float(np.linalg.norm(way))) < NEAR:
                return
            yield by_delta((way * min(GAIN, STRIDE / distance)).tolist(), closed)
