"""Early stopping of an exploration by conformal prediction, as in Explore-EQA.

A view's nonconformity score for a choice is its relevance times the likelihood of the other choices. A choice is ruled
out once any view's score for it exceeds a threshold, which is calibrated so that the true answer seldom is.
"""

from collections.abc import Sequence
from math import ceil
from typing import Protocol

import numpy as np

from vla_core.status import Refused


class ScoredView(Protocol):
    """A view with a reasoner's scores: a step of a running exploration, or of a recorded one."""

    @property
    def relevance(self) -> float: ...

    @property
    def likelihoods(self) -> Sequence[float]: ...


def nonconformity_scores(steps: Sequence[ScoredView], choice_count: int) -> np.ndarray:
    """Each choice's greatest nonconformity score over the views."""
    scores = [step.relevance * (1 - np.array(step.likelihoods)) for step in steps if len(step.likelihoods)]
    return np.asarray(np.max([np.zeros(choice_count), *scores], axis=0))


def is_settled(steps: Sequence[ScoredView], choice_count: int, stop_at: float) -> bool:
    """Whether at most one choice is left in the prediction set."""
    return bool(choice_count and np.sum(nonconformity_scores(steps, choice_count) <= stop_at) <= 1)


def conformal_threshold(true_answer_scores: Sequence[float], risk: float) -> float:
    """The threshold at which the true answer survives with a probability of at least 1 - `risk`.

    The scores are those of the true answers in whole walks on other questions.
    """
    rank = ceil((len(true_answer_scores) + 1) * (1 - risk) - 1e-9)
    if rank > len(true_answer_scores):
        raise Refused(f"A risk of {risk:g} needs at least {ceil(1 / risk) - 1} answered questions to calibrate on.")
    return float(sorted(true_answer_scores)[rank - 1])
