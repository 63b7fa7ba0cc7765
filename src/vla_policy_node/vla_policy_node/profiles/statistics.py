"""Normalisation statistics of a model's training data: reading them, normalising with them, and finding outliers."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from vla_core.config.files import read_text
from vla_core.geometry import Array
from vla_core.status import Refused
from vla_policy_node.backends.model import ACTION_STATISTICS_KEY
from vla_policy_node.profiles.profile import Profile

MAX_STATISTICS_BYTES = 8 * 2**20
STATISTICS_OF_METHOD = {"mean_std": ("mean", "std"), "min_max": ("min", "max"), "quantiles": ("q01", "q99")}
STATISTIC_NAMES = [name for pair in STATISTICS_OF_METHOD.values() for name in pair]
# The half-width of the training range, in each method's spreads. The first whose statistics are present is used.
RANGE_IN_SPREADS = {"min_max": 1.0, "quantiles": 1.2, "mean_std": 3.0}
MIN_SPREAD = 1e-6
MIN_WIDTH_SHARE = 0.1  # of the median width of the ranges, for values that never changed in training

FeatureStatistics = dict[str, Any]  # of one key, by the names in STATISTIC_NAMES


def read_statistics(profile: Profile) -> dict[str, FeatureStatistics]:
    """From the file that the profile names: LeRobot's meta/stats.json, or openpi's norm_stats.json."""
    if not profile.statistics:
        return {}
    file = Path(profile.statistics)
    openpi_keys = {"actions": ACTION_STATISTICS_KEY, "state": profile.state[0].key if profile.state else "state"}
    try:
        document = json.loads(read_text(file, MAX_STATISTICS_BYTES))
        features = document.get("norm_stats", document)
        statistics = {openpi_keys.get(key, key): _parse_feature(feature) for key, feature in features.items()}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise Refused(f"{file} is not a file of statistics: {error}.") from None
    for key in (ACTION_STATISTICS_KEY, *(state.key for state in profile.state)):
        for name in STATISTICS_OF_METHOD.get(profile.normalisation, ()):
            if not np.isfinite(statistics.get(key, {}).get(name, np.nan)).all():
                raise Refused(f"{file} has no '{name}' for '{key}', which {profile.normalisation} needs.")
    return statistics


def centre_and_spread(method: str, feature: FeatureStatistics, size: int) -> tuple[Array, Array]:
    """A normalised value is (value - centre) / spread. Only the first `size` count, as openpi pads its statistics."""
    first, second = (np.array(feature[name])[:size] for name in STATISTICS_OF_METHOD[method])
    if len(first) < size:
        raise Refused(f"The statistics have {len(first)} values where the profile has {size}.")
    if method == "mean_std":
        return first, np.maximum(second, MIN_SPREAD)
    return (first + second) / 2, np.maximum((second - first) / 2, MIN_SPREAD)


def training_range(feature: FeatureStatistics, size: int) -> tuple[Array, Array] | None:
    """The low and high ends of the training data, if the statistics tell them."""
    for method, spreads in RANGE_IN_SPREADS.items():
        if all(len(feature.get(name, ())) >= size for name in STATISTICS_OF_METHOD[method]):
            centre, spread = centre_and_spread(method, feature, size)
            return centre - spreads * spread, centre + spreads * spread
    return None


def describe_outliers(feature: FeatureStatistics, values: Array, tolerance: float) -> list[str]:
    """A phrase for each value that is outside the training range by more than `tolerance` times that range's width."""
    trained = training_range(feature, len(values))
    if not trained:
        return []
    low, high = trained
    widths = np.maximum(high - low, MIN_WIDTH_SHARE * np.median(high - low))
    excess = np.maximum(low - values, values - high)
    return [
        f"value {index} is {values[index]:.3g}, and was {low[index]:.3g} to {high[index]:.3g} in training"
        for index in np.flatnonzero(excess > tolerance * widths)
    ]


def _parse_feature(feature: dict[str, Any]) -> FeatureStatistics:
    return {name: np.array(feature[name], float).tolist() for name in STATISTIC_NAMES if feature.get(name)}
