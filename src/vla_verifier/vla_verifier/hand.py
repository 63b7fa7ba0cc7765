"""The verifier's grasp predicates, from the tool's pose and the measured opening of the fingers."""

from dataclasses import dataclass

import numpy as np

from vla_core.mission import View
from vla_core.robot import RobotState
from vla_core.scene import SceneObject
from vla_verifier.polyhedra import Polyhedra


@dataclass(frozen=True)
class GraspTolerances:
    """How near the hand must be to an object's shapes."""

    max_centre_gap_m: float = 0.004  # of the point between the fingers, for the object to be in an open hand
    max_finger_gap_m: float = 0.01  # of each finger, for it to be gripped
    min_opening_m: float = 0.0015  # fingers that are closer have shut on nothing
    finger_radius_m: float = 0.005  # of a finger's tip, which touches what is nearer to its axis


GRASP_TOLERANCES = GraspTolerances()
FINGER_SAMPLES_Z_M = (-0.02, -0.01, 0.0)  # along a finger, in the tool frame


def names_in_hand(view: View) -> list[str]:
    """The loose objects that the fingers grip, or have not yet withdrawn from."""
    state = view.state
    if view.scene is None or state is None:
        return []
    reach = state.gripper_width / 2 + GRASP_TOLERANCES.max_finger_gap_m
    near = (item for item in view.scene.objects if item.bounds.contains(state.tool_pose.position, reach))
    present = (item for item in near if item.movable and item.evidence != "missing")
    return [item.name for item in present if is_between_pads(item, state) or _is_round_tool_point(item, state)]


def is_between_pads(item: SceneObject, state: RobotState) -> bool:
    """Something keeps the fingers apart, and each of them is at this object's surface."""
    limits = GRASP_TOLERANCES
    fingers = state.tool_pose.apply(np.outer((-0.5, 0.5), (0, state.gripper_width, 0)))
    is_at_both = Polyhedra(item).clearance(fingers).max() < limits.max_finger_gap_m
    return bool(is_at_both and state.gripper_width > limits.min_opening_m)


def is_touched(item: SceneObject, state: RobotState) -> bool:
    """Whether a finger leans on it, from either side."""
    radius = GRASP_TOLERANCES.finger_radius_m
    axes = [(0, side * (state.gripper_width / 2 + radius), z) for side in (-1, 1) for z in FINGER_SAMPLES_Z_M]
    return bool(Polyhedra(item).clearance(state.tool_pose.apply(np.array(axes))).min() < radius)


def _is_round_tool_point(item: SceneObject, state: RobotState) -> bool:
    return bool(Polyhedra(item).clearance(state.tool_pose.position[None])[0] < GRASP_TOLERANCES.max_centre_gap_m)
