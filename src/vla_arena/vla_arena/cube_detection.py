"""Cube detection in the contest's image. A cube's left edge gives its position, and its width gives its height."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from vla_arena_core.camera import CUBE_HALF_SIZE_PX, MAX_LIFT_PX, TOOL_RGB, pixel_to_world, pixel_window
from vla_arena_core.rules import CUBE_COLOURS, ArenaPoint, layer_height

RGB_TO_CODE = np.array([1 << 16, 1 << 8, 1], np.int32)  # packs a colour into one integer
LIFT_PX_PER_LAYER = 2


@dataclass(frozen=True)
class CubeDetection:
    """A cube's estimated position, in the contest's frame."""

    x: float
    z: float
    layer: int  # 3 for any height above the tower's

    @property
    def centre(self) -> ArenaPoint:
        return self.x, layer_height(self.layer), self.z


def detect_cubes(image: np.ndarray) -> dict[str, CubeDetection]:
    """The visible cubes, by name."""
    codes = image @ RGB_TO_CODE
    masks = {name: codes == colour @ RGB_TO_CODE for name, colour in CUBE_COLOURS.items()}
    foreground = np.any([codes == TOOL_RGB @ RGB_TO_CODE, *masks.values()], axis=0)
    detections = {name: _fit_cube(mask, foreground) for name, mask in masks.items()}
    return {name: detection for name, detection in detections.items() if detection}


def _fit_cube(mask: np.ndarray, foreground: np.ndarray) -> CubeDetection | None:
    """Fit the narrowest rectangle that contains the mask and lies within the foreground.

    A cube that is partly hidden fits in several positions, and gets their mean.
    """
    rows = np.flatnonzero(mask.any(axis=1)).tolist()
    columns = np.flatnonzero(mask.any(axis=0)).tolist()
    if not rows:
        return None
    centre_rows = range(rows[-1] - CUBE_HALF_SIZE_PX, rows[0] + CUBE_HALF_SIZE_PX + 1)
    for lift in range(1, MAX_LIFT_PX + 1):
        centre_columns = range(columns[-1] - CUBE_HALF_SIZE_PX - lift, columns[0] + CUBE_HALF_SIZE_PX + 1)
        centres = product(centre_columns, centre_rows)
        fitting = [centre for centre in centres if foreground[pixel_window(*centre, lift=lift)].all()]
        if fitting:
            x, z = pixel_to_world(*np.mean(fitting, axis=0).tolist())
            return CubeDetection(x, z, lift // LIFT_PX_PER_LAYER)
    return None
