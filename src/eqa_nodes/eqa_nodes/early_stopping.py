"""When to stop exploring: conformal prediction, as in Explore-EQA.

A view counts against a choice by its relevance times the likelihood of the others. A choice is ruled out once any view
counts against it by more than a threshold, which is set so that the true answer seldom is.
"""

from collections.abc import Sequence
from math import ceil
from typing import Protocol

import numpy as np

from vla_core.status import Refused


class Weighed(Protocol):
    @property
    def relevance(self) -> float: ...

    @property
    def likelihoods(self) -> Sequence[float]: ...


def against(steps: Sequence[Weighed], choices: int) -> np.ndarray:
    counts = [step.relevance * (1 - np.array(step.likelihoods)) for step in steps if len(step.likelihoods)]
    return np.asarray(np.max([np.zeros(choices), *counts], axis=0))


def settled(steps: Sequence[Weighed], choices: int, threshold: float) -> bool:
    return bool(choices and np.sum(against(steps, choices) <= threshold) <= 1)


def threshold(against_truth: Sequence[float], risk: float) -> float:
    """From whole walks elsewhere. The true answer then survives with a probability of at least 1 - `risk`."""
    rank = ceil((len(against_truth) + 1) * (1 - risk) - 1e-9)
    if rank > len(against_truth):
        raise Refused(f"A risk of {risk:g} needs at least {ceil(1 / risk) - 1} answered questions to calibrate on.")
    return float(sorted(against_truth)[rank - 1])
