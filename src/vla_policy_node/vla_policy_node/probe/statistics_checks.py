"""Checks of a model's normalisation statistics against its data set, against themselves, and against its inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vla_core.geometry import Array
from vla_policy_node.backends.model import ACTION_STATISTICS_KEY, Statistics
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.profile_resolution import training_data
from vla_policy_node.profiles.statistics import describe_outliers, read_statistics

OUTLIER_TOLERANCE = 0.25  # in widths of the training range
MAX_FIRST_JUMP_RAD = 0.3  # from the arm's position to its first target
STATISTICS_ATOL = 1e-3
DATASET_RTOL = 0.02
CONSISTENCY_RTOL = 0.01  # of the range


@dataclass(frozen=True)
class FirstInference:
    """An episode's first call of the model."""

    joints: Array  # of the arm at that time
    state: Array  # the state vectors that were sent, end to end
    first_row: Array  # of the reply
    images: dict[str, np.ndarray]


def statistics_problems(profile: Profile, statistics: Statistics, starts: Sequence[FirstInference]) -> list[str]:
    problems = [*_differences_from_dataset(profile, statistics), *_inconsistencies(statistics)]
    if starts:
        problems += _outlying_states(profile, statistics, starts)
        problems += _first_jump(profile, starts)
    return problems


def _differences_from_dataset(profile: Profile, statistics: Statistics) -> Iterator[str]:
    """At most one for each key."""
    dataset = training_data(Path(profile.checkpoint))
    if not dataset:
        return
    trained = read_statistics(profile.with_fields(statistics=str(dataset / "meta" / "stats.json")))
    for key in sorted(statistics.keys() & trained.keys()):
        for name in sorted(statistics[key].keys() & trained[key].keys()):
            used = np.array(statistics[key][name])
            expected = np.array(trained[key][name])
            if used.ndim != 1:  # an image's
                continue
            if used.shape != expected.shape or not np.allclose(used, expected, DATASET_RTOL, STATISTICS_ATOL):
                yield (
                    f"the {name} of '{key}' is {used.round(3).tolist()}, "
                    f"but the data set's is {expected.round(3).tolist()}"
                )
                break


def _inconsistencies(statistics: Statistics) -> Iterator[str]:
    names = ("mean", "std", "min", "max")
    for key, feature in statistics.items():
        if not all(name in feature for name in names):
            continue
        mean, deviation, low, high = (np.array(feature[name]) for name in names)
        slack = STATISTICS_ATOL + CONSISTENCY_RTOL * (high - low)
        if ((mean < low - slack) | (mean > high + slack) | (deviation > (high - low) / 2 + slack)).any():
            yield f"the mean and deviation of '{key}' do not fit its own least and greatest values"


def _outlying_states(profile: Profile, statistics: Statistics, starts: Sequence[FirstInference]) -> Iterator[str]:
    """The statistics give each state vector's size, and so its place among the others."""
    offset = 0
    for state in profile.state:
        if state.key not in statistics:
            continue
        feature = statistics[state.key]
        size = max(map(len, feature.values()), default=0)
        median = np.median([start.state[offset : offset + size] for start in starts], axis=0)
        offset += size
        for outlier in describe_outliers(feature, median, OUTLIER_TOLERANCE):
            yield f"in '{state.key}' at the start, {outlier}"


def _first_jump(profile: Profile, starts: Sequence[FirstInference]) -> Iterator[str]:
    if profile.actions.mode != "joint_position":
        return
    to_radians = np.radians(1.0) if profile.angles == "degrees" else 1.0
    jumps = [np.abs(start.first_row[: len(start.joints)] * to_radians - start.joints) for start in starts]
    median = np.median(jumps, axis=0)
    if median.max() > MAX_FIRST_JUMP_RAD:
        yield (
            f"the first '{ACTION_STATISTICS_KEY}' is {np.degrees(median.max()):.0f} degrees from where joint "
            f"{median.argmax() + 1} stands, which no demonstration would be"
        )
