"""Ranking and thinning of sampled candidates, in ways that rounding noise does not change."""

import numpy as np

from vla_core.geometry import Array

COST_DECIMALS = 6  # costs that agree this far are ties, and ties keep the order in which they were sampled


def cheapest_first(costs: Array) -> np.ndarray:
    """The indices that sort the costs."""
    return np.argsort(costs.round(COST_DECIMALS), kind="stable")


def cost_key(cost: float) -> float:
    """A sort key with the same ties as `cheapest_first`."""
    return round(cost, COST_DECIMALS)


def first_occurrences(keys: Array) -> np.ndarray:
    """The index of the first of each set of equal rows, in ascending order."""
    _, indices = np.unique(keys + 0.0, axis=0, return_index=True)  # adding 0.0 turns -0.0 into 0.0
    return np.sort(indices)
