"""Subgoals: what an instruction asks for, once its phrases are grounded to objects' names, and whether that holds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.language.spatial_relations import Destination, is_at
from vla_core.scene import Articulation, Scene

# How far a part is moved from its closed position, in m or rad, by the state and the kind of joint. It goes no further
# than its stop: so a drawer is pulled right out, a door swung by a right angle and a knob given a sixth of a turn.
JOINT_GOALS = {
    ("open", "slide"): np.inf,
    ("open", "hinge"): np.pi / 2,
    ("on", "hinge"): np.pi / 3,
    ("closed", "slide"): 0.0,
    ("closed", "hinge"): 0.0,
    ("off", "hinge"): 0.0,
}
MAX_SHORTFALL_SHARE = 0.1  # of a joint's travel, by which a part may fall short of that and count as open or on
MAX_GAP_TO_STOP = {"slide": 0.0005, "hinge": np.radians(0.25)}  # m or rad, for a part to count as closed or off
MIN_ESTIMATED_OPENNESS = 0.6  # that counts as open where the joint's far limit is a guess


def target_openness(joint: Articulation, state: str) -> float:
    """Where a part is to go: 0 is closed or off, and 1 is the joint's other limit."""
    return min(1.0, JOINT_GOALS[state, joint.kind] / _travel(joint))


def is_in_state(joint: Articulation, state: str) -> bool:
    """An estimated joint is closed or off if it is as near to that as can be measured."""
    target = target_openness(joint, state)
    if not target:
        return bool(joint.openness * _travel(joint) <= max(MAX_GAP_TO_STOP[joint.kind], joint.uncertainty))
    required = target - MAX_SHORTFALL_SHARE
    return joint.openness >= (min(required, MIN_ESTIMATED_OPENNESS) if joint.uncertainty else required)


def _travel(joint: Articulation) -> float:
    return abs(joint.at(1) - joint.at(0))


@dataclass(frozen=True)
class Put:
    """Bring objects to a destination, by picking and placing them or by pushing."""

    things: tuple[str, ...]
    destination: Destination
    every: bool = False  # otherwise one of them
    pushed: bool = False

    def waiting(self, scene: Scene, held: Collection[str] = ()) -> list[str]:
        """The objects still to be placed. One that is `held` may be in its container, but has yet to be released."""
        present = [item for item in scene.objects if item.name in self.things]
        return [item.name for item in present if item.name in held or not is_at(item, self.destination, scene)]


@dataclass(frozen=True)
class Give:
    """Hand objects over to a person."""

    things: tuple[str, ...]
    every: bool = False  # otherwise one of them


@dataclass(frozen=True)
class Hold:
    """Pick one of the objects up, and keep it in the hand."""

    things: tuple[str, ...]


@dataclass(frozen=True)
class Operate:
    """Move a drawer, door or knob to a named state."""

    part: str
    state: str  # open, closed, on or off

    def done(self, scene: Scene) -> bool:
        joint = scene[self.part].joint
        assert joint
        return is_in_state(joint, self.state)


@dataclass(frozen=True)
class Hover:
    """Move the tool to a point above an object."""

    target: str
    height: float  # m above its top

    def spot(self, scene: Scene) -> Array:
        bounds = scene[self.target].bounds
        return np.append(bounds.centre[:2], bounds.high[2] + self.height)


@dataclass(frozen=True)
class Wave:
    """Wave. The gesture leaves the scene as it was."""


@dataclass(frozen=True)
class GoHome:
    """Return the arm to its home posture."""


Subgoal = Put | Give | Hold | Operate | Hover | Wave | GoHome


@dataclass(frozen=True)
class GroundedGoal:
    """A subgoal, with the constraints that its sentence puts on the motion. Objects are given by their names."""

    subgoal: Subgoal
    avoiding: tuple[str, ...] = ()  # the hand keeps its distance from these
    slowly: bool = False
    left_alone: tuple[str, ...] = ()  # these must stay where they are


def moved_objects(subgoal: Subgoal) -> tuple[str, ...]:
    """The names of the objects or parts that a subgoal may move."""
    if isinstance(subgoal, Put | Give | Hold):
        return subgoal.things
    return (subgoal.part,) if isinstance(subgoal, Operate) else ()


def persistent_subgoals(subgoals: Sequence[Subgoal]) -> list[Put | Operate]:
    """The subgoals whose effect should still be there at the end, because no later one moves the same objects."""
    return [
        subgoal
        for index, subgoal in enumerate(subgoals)
        if isinstance(subgoal, Put | Operate)
        and all(set(moved_objects(subgoal)).isdisjoint(moved_objects(later)) for later in subgoals[index + 1 :])
    ]
