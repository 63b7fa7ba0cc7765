"""Kernel warm-up: loads the numba kernels, compiling them on first use, so that no goal waits for that."""

import numpy as np

from vla_core.geometry import Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint, pose_error
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.value_maps import ValueMaps


def warm_up() -> None:
    origin = np.zeros(3)
    identity = np.eye(4)

    chain = Chain(Pose(), (Joint("", Pose(), -1, 1, 1),), Pose())
    pose_error(chain.forward(chain.inverse(identity, np.zeros(1))), identity)

    solids = Solids([])
    solids.distance(origin)
    solids.crossings(origin, origin, 0.0)
    solids.clearance(origin[None], identity)

    maps = ValueMaps(Bounds((0, 0, 0), (0, 0, 0)), origin, origin, solids, origin[None], np.eye(3)[None])
    maps.avoidance(origin)
    maps.rotation_share(origin[None])
    cheapest_path(maps, avoidance_weight=0.0)
