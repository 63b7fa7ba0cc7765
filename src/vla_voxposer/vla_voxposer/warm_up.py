"""Loads the compiled kernels, compiling them on first use, so that no skill waits for that."""

import numpy as np

from vla_core.distance import Solids
from vla_voxposer.maps import ValueMaps
from vla_voxposer.path import cheapest_path


def warm_up() -> None:
    origin, voxel = np.zeros(3), np.zeros((1, 1, 1))
    Solids([]).distance(origin)
    Solids([]).clearance(origin[None], np.eye(4))
    cheapest_path(ValueMaps(origin, voxel, voxel), origin, origin, caution=0.0)
