"""Ground truth that a simulator gives for failure analysis. It goes to the bag, and never to a skill."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vla_core.geometry import Array


@dataclass(frozen=True)
class GoalCondition:
    """One part of the benchmark's goal."""

    text: str
    objects: tuple[str, ...]  # the scene's objects or parts, any one of which has to be moved to meet it
    met: bool


@dataclass(frozen=True, eq=False)
class ObjectSamples:
    """The loose objects and the jointed parts of a scene, at one step."""

    names: tuple[str, ...]
    positions: Array  # (object, 3), of the centres of mass
    fingers: NDArray[np.uint8]  # (object,), how many of the two fingers touch each


@dataclass(frozen=True, eq=False)
class ObjectTrace:
    """One object, at the start of an episode and after each step."""

    name: str
    positions: Array  # (step, 3)
    fingers: NDArray[np.uint8]  # (step,)


def object_traces(samples: Sequence[ObjectSamples]) -> list[ObjectTrace]:
    if not samples:
        return []
    positions = np.stack([sample.positions for sample in samples], axis=1)
    fingers = np.stack([sample.fingers for sample in samples], axis=1)
    return [ObjectTrace(*each) for each in zip(samples[0].names, positions, fingers, strict=True)]
