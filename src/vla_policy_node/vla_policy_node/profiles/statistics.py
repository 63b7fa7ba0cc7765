"""The statistics of a model's training data: reading them, normalising with them, and comparing with them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vla_core.config.files import read_text
from vla_core.geometry import Array
from vla_core.status import Refused
from vla_policy_node.backends.model import ACTION
from vla_policy_node.profiles.profile import Profile

MAX_BYTES = 8 * 2**20
ENDS = {"mean_std": ("mean", "std"), "min_max": ("min", "max"), "quantiles": ("q01", "q99")}
KEPT = [name for pair in ENDS.values() for name in pair]
TINY = 1e-6
Held = dict[str, Any]  # one key's statistics, by their names


def read_statistics(profile: Profile) -> dict[str, Held]:
    """LeRobot's meta/stats.json, or openpi's norm_stats.json."""
    if not profile.statistics:
        return {}
    file = Path(profile.statistics)
    names = {"actions": ACTION, "state": profile.state[0].key if profile.state else "state"}
    try:
        document = json.loads(read_text(file, MAX_BYTES))
        statistics = {
            names.get(key, key): {name: np.array(held[name], float).tolist() for name in KEPT if held.get(name)}
            for key, held in document.get("norm_stats", document).items()
        }
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise Refused(f"{file} is not a file of statistics: {error}.") from None
    for key in (ACTION, *(each.key for each in profile.state)):
        for name in ENDS.get(profile.normalisation, ()):
            if not np.isfinite(statistics.get(key, {}).get(name, np.nan)).all():
                raise Refused(f"{file} has no '{name}' for '{key}', which {profile.normalisation} needs.")
    return statistics


def centre_and_spread(method: str, held: Held, size: int) -> tuple[Array, Array]:
    """Normalised values are their offset from the first, in units of the second. openpi pads its statistics."""
    first, second = (np.array(held[name])[:size] for name in ENDS[method])
    if len(first) < size:
        raise Refused(f"The statistics have {len(first)} values where the profile has {size}.")
    centre, spread = (first, second) if method == "mean_std" else ((first + second) / 2, (second - first) / 2)
    return centre, np.maximum(spread, TINY)


def usual_range(held: Held, size: int) -> tuple[Array, Array] | None:
    """Where the training data lay."""
    for method, widths in (("min_max", 1.0), ("quantiles", 1.2), ("mean_std", 3.0)):
        if all(len(held.get(name, ())) >= size for name in ENDS[method]):
            centre, spread = centre_and_spread(method, held, size)
            return centre - widths * spread, centre + widths * spread
    return None


def strays(held: Held, values: Array, allowance: float) -> Iterator[str]:
    """Each value that lies outside the usual range by more than `allowance` times its width."""
    if not (usual := usual_range(held, len(values))):
        return
    low, high = usual
    widths = np.maximum(high - low, 0.1 * np.median(high - low))  # some values never changed in training
    for index in np.flatnonzero(np.maximum(low - values, values - high) > allowance * widths):
        yield f"value {index} is {values[index]:.3g}, and was {low[index]:.3g} to {high[index]:.3g} in training"
