"""Loads the compiled kernels, compiling them on first use, so that no skill waits for that."""

import numpy as np

from vla_core.geometry import Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint, pose_error
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.value_maps import ValueMaps


def warm_up() -> None:
    origin, nothing, chain = np.zeros(3), Solids([]), Chain(Pose(), (Joint("", Pose(), -1, 1, 1),), Pose())
    pose_error(chain.forward(chain.inverse(np.eye(4), origin[:1])), np.eye(4))
    nothing.distance(origin)
    nothing.crossings(origin, origin, 0.0)
    nothing.clearance(origin[None], np.eye(4))
    maps = ValueMaps(Bounds((0, 0, 0), (0, 0, 0)), origin, origin, nothing, origin[None], np.eye(3)[None])
    maps.avoidance(origin)
    maps.progress(origin[None])
    cheapest_path(maps, caution=0.0)
