"""What an instruction asks for, once its words are tied to objects, and whether that is so yet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.language.grammar import Wave
from vla_core.language.spatial_relations import Destination, is_at
from vla_core.scene import Scene

# The openness to go for, and the range that counts. A door counts as open long before its hinge's limit.
STATES = {
    ("open", "slide"): (1.0, (0.9, 2.0)),
    ("open", "hinge"): (0.78, (0.65, 2.0)),
    ("on", "hinge"): (0.45, (0.3, 2.0)),
    ("closed", "slide"): (0.0, (-1.0, 0.003)),
    ("closed", "hinge"): (0.0, (-1.0, 0.002)),
    ("off", "hinge"): (0.0, (-1.0, 0.002)),
}


@dataclass(frozen=True)
class Put:
    things: tuple[str, ...]
    destination: Destination
    every: bool = False  # otherwise one of them
    pushed: bool = False

    def waiting(self, scene: Scene, held: Collection[str] = ()) -> list[str]:
        """What is `held` may be inside its container already, and still has to be let go."""
        here = [item for item in scene.objects if item.name in self.things]
        return [item.name for item in here if item.name in held or not is_at(item, self.destination, scene)]


@dataclass(frozen=True)
class Give:
    things: tuple[str, ...]
    every: bool = False


@dataclass(frozen=True)
class Hold:
    things: tuple[str, ...]  # one of them


@dataclass(frozen=True)
class Operate:
    part: str
    state: str  # open, closed, on or off

    def done(self, scene: Scene) -> bool:
        joint = scene[self.part].joint
        assert joint
        _, (least, most) = STATES[self.state, joint.kind]
        return least <= joint.openness <= most


@dataclass(frozen=True)
class Hover:
    target: str
    height: float  # m above its top

    def spot(self, scene: Scene) -> Array:
        bounds = scene[self.target].bounds
        return np.append(bounds.centre[:2], bounds.high[2] + self.height)


Subgoal = Put | Give | Hold | Operate | Hover | Wave


def lasting(chores: Sequence[Subgoal]) -> list[Put | Operate]:
    """Those whose effect should still be there at the end, because no later one moves the same things on."""

    def subjects(chore: Subgoal) -> set[str]:
        return {chore.part} if isinstance(chore, Operate) else set(getattr(chore, "things", ()))

    return [
        chore
        for index, chore in enumerate(chores)
        if isinstance(chore, Put | Operate)
        and not any(subjects(chore) & subjects(later) for later in chores[index + 1 :])
    ]
