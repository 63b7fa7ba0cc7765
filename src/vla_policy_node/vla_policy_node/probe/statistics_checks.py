"""What is wrong with a model's statistics, by the inputs it was given and the data it was trained on."""

from collections.abc import Iterator, Sequence

import numpy as np

from vla_core.geometry import Array
from vla_policy_node.backends.model import ACTION, Statistics
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.profile_resolution import training_data
from vla_policy_node.profiles.statistics import read_statistics, strays

ALLOWANCE = 0.25  # of the training range
LEAP = 0.3  # rad from the arm to its first target


def by_key(profile: Profile, state: Array, statistics: Statistics) -> Iterator[tuple[str, Array]]:
    """A bag holds the state's arrays end to end."""
    for each in profile.state:
        size = max(map(len, statistics.get(each.key, {}).values()), default=0)
        yield each.key, state[:size]
        state = state[size:]


def wrong_statistics(
    profile: Profile, statistics: Statistics, starts: Sequence[tuple[Array, Array, Array]]
) -> Iterator[str]:
    """`starts` has the joints, the state that was sent and the first row of the reply, of some episodes."""
    if data := training_data(profile):
        yield from _unlike(statistics, read_statistics(profile.but(statistics=str(data / "meta" / "stats.json"))))
    for key, held in statistics.items():
        if {"mean", "std", "min", "max"} <= held.keys():
            mean, deviation, low, high = (np.array(held[name]) for name in ("mean", "std", "min", "max"))
            slack = 1e-3 + 0.01 * (high - low)
            if ((mean < low - slack) | (mean > high + slack) | (deviation > (high - low) / 2 + slack)).any():
                yield f"the mean and deviation of '{key}' do not fit its own least and greatest values"
    for index, (key, _) in enumerate(by_key(profile, np.empty(0), statistics)):
        states = [list(by_key(profile, state, statistics))[index][1] for _, state, _ in starts]
        if key in statistics and states:
            for stray in strays(statistics[key], np.median(states, axis=0), ALLOWANCE):
                yield f"in '{key}' at the start, {stray}"
    if starts and profile.actions.mode == "joint_position":
        unit = np.radians(1.0) if profile.angles == "degrees" else 1.0
        leaps = np.median([np.abs(row[: len(joints)] * unit - joints) for joints, _, row in starts], axis=0)
        if leaps.max() > LEAP:
            yield (
                f"the first '{ACTION}' is {np.degrees(leaps.max()):.0f} degrees from where joint {leaps.argmax() + 1} "
                "stands, which no demonstration would be"
            )


def _unlike(statistics: Statistics, trained: Statistics) -> Iterator[str]:
    for key in sorted(statistics.keys() & trained.keys()):
        for name in sorted(statistics[key].keys() & trained[key].keys()):
            ours, theirs = np.array(statistics[key][name]), np.array(trained[key][name])
            if ours.ndim == 1 and (ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0.02, atol=1e-3)):
                here, there = (values.round(3).tolist() for values in (ours, theirs))
                yield f"the {name} of '{key}' is {here}, but the data set's is {there}"
                break
