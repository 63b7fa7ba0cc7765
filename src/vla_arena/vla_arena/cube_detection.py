"""The cubes, from the picture alone. A cube's left edge gives its place, and its width its height."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from vla_arena_core.camera import HALF, MAX_LIFT, TOOL, patch, place
from vla_arena_core.rules import CUBES, Point, height_of

CHANNELS = np.array([1 << 16, 1 << 8, 1], np.int32)


@dataclass(frozen=True)
class CubeDetection:
    x: float
    z: float
    layer: int  # 3 for any height above the tower's

    @property
    def centre(self) -> Point:
        return self.x, height_of(self.layer), self.z


def locate(image: np.ndarray) -> dict[str, CubeDetection]:
    """Those that show. One that is partly hidden is put amid all the places that fit."""
    codes = image @ CHANNELS
    masks = {name: codes == colour @ CHANNELS for name, colour in CUBES.items()}
    covered = np.any([codes == TOOL @ CHANNELS, *masks.values()], axis=0)
    found = {}
    for name, mask in masks.items():
        rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (1, 0))
        for lift in range(1, MAX_LIFT + 1) if rows else ():
            spots = product(
                range(columns[-1] - HALF - lift, columns[0] + HALF + 1), range(rows[-1] - HALF, rows[0] + HALF + 1)
            )
            if fitting := [spot for spot in spots if covered[patch(*spot, lift=lift)].all()]:
                found[name] = CubeDetection(*place(*np.mean(fitting, axis=0).tolist()), lift // 2)
                break
    return found
