"""Recorded actions: what the simulator received in an episode."""

import numpy as np

from vla_core.geometry import Array
from vla_core.status import Fault
from vla_ros.spec_json import spec_from
from vla_runs.bag_reader import Bag


def read_actions(bag: Bag) -> Array:
    """Shape (steps, action size), without the settling steps. A bag with a gap raises `Fault`."""
    start = bag.first("/episode_start")
    end = bag.first("/episode_end")
    if start is None or end is None or not start.robot_spec:
        raise Fault("The episode was not recorded to its end.")
    applied = list(bag.messages("/action"))
    if [action.step for action in applied] != list(range(end.steps)):
        raise Fault(f"The bag holds {len(applied)} of the episode's {end.steps} actions.")
    action_size = spec_from(start.robot_spec).action_space.size
    return np.array([action.values for action in applied]).reshape(-1, action_size)
