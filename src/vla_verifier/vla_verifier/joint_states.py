"""The verifier's joint predicates: whether a drawer, door or knob is open, closed, on or off."""

from dataclasses import dataclass
from math import radians

from vla_core.scene import Articulation


@dataclass(frozen=True)
class JointTolerances:
    """In metres and radians from the closed position. A joint's own uncertainty is allowed on top of them."""

    max_closed_gap_m: float = 0.001
    max_closed_angle_rad: float = radians(0.5)
    min_open_drawer_share: float = 0.85  # of its travel
    min_open_door_rad: float = radians(75)
    min_open_door_share: float = 0.65  # of its travel, if that is less
    min_on_rad: float = radians(30)
    min_on_share: float = 0.25  # of its travel, if that is less


JOINT_TOLERANCES = JointTolerances()


def is_in_state(joint: Articulation, state: str) -> bool:
    """`state` is open, closed, on or off."""
    limits = JOINT_TOLERANCES
    displacement, travel = displacement_and_travel(joint)
    if state in ("closed", "off"):
        max_displacement = limits.max_closed_gap_m if joint.kind == "slide" else limits.max_closed_angle_rad
        return displacement <= max_displacement + joint.uncertainty
    if joint.kind == "slide":
        required = limits.min_open_drawer_share * travel
    elif state == "open":
        required = min(limits.min_open_door_rad, limits.min_open_door_share * travel)
    else:
        required = min(limits.min_on_rad, limits.min_on_share * travel)
    return displacement >= max(required - joint.uncertainty, joint.uncertainty)


def displacement_and_travel(joint: Articulation) -> tuple[float, float]:
    """From the closed position, towards the far limit: to where the joint is, and to that limit."""
    closed = sorted((joint.lower, 0.0, joint.upper))[1]
    if joint.upper - closed >= closed - joint.lower:
        return joint.position - closed, joint.upper - closed
    return closed - joint.position, closed - joint.lower
