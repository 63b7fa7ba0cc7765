"""The contest's scores of a tower: task completion and spatial accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import dist

from vla_arena_core.rules import TOWER_SLOTS

CubePoses = Sequence[Sequence[float]]  # of each cube: x, y, z and a quaternion as xyzw


@dataclass(frozen=True)
class ScoringRules:
    """The thresholds and weights of the contest's scores. Each score is a mean over the cubes, from 0 to 1."""

    slot_tolerance_m: float = 0.038  # a cube this near to its slot is complete
    partial_credit: float = 0.5  # the most completion that any other cube earns
    partial_credit_range_m: float = 0.55  # the distance at which that falls to 0
    position_weight: float = 0.7  # in spatial accuracy
    position_range_m: float = 0.35  # the distance at which the position's part falls to 0
    uprightness_weight: float = 0.3


SCORING = ScoringRules()


def completion(cubes: CubePoses, held: int | None) -> float:
    """The `task_completion_score`. The cube that is held earns nothing."""
    cube_scores = [_completion_credit(dist(cube[:3], slot)) for cube, slot in zip(cubes, TOWER_SLOTS, strict=True)]
    return sum(score for cube, score in enumerate(cube_scores) if cube != held) / len(cube_scores)


def _completion_credit(distance_m: float) -> float:
    if distance_m <= SCORING.slot_tolerance_m:
        return 1.0
    return SCORING.partial_credit * max(0.0, 1 - distance_m / SCORING.partial_credit_range_m)


def spatial_accuracy(cubes: CubePoses) -> float:
    cube_scores = []
    for (*position, qx, _, qz, _), slot in zip(cubes, TOWER_SLOTS, strict=True):
        nearness = max(0.0, 1 - dist(position, slot) / SCORING.position_range_m)
        uprightness = min(1.0, abs(1 - 2 * (qx * qx + qz * qz)))  # the cosine of the tilt
        cube_scores.append(SCORING.position_weight * nearness + SCORING.uprightness_weight * uprightness)
    return sum(cube_scores) / len(cube_scores)
