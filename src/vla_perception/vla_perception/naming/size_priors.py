"""Size priors of everyday objects. A detector sees no scale, so it takes a tray for a pen and a can for a mug."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SizePrior:
    """The usual ranges for one kind of object."""

    length_m: tuple[float, float]
    aspect_ratio: tuple[float, float]  # its length over its width


# By a whole phrase, or by its last word.
SIZE_PRIORS = {
    "apple": SizePrior((0.05, 0.11), (1, 1.25)),
    "ball": SizePrior((0.025, 0.25), (1, 1.25)),
    "banana": SizePrior((0.12, 0.25), (2, 6)),
    "bin": SizePrior((0.14, 0.8), (1, 2.5)),
    "book": SizePrior((0.12, 0.35), (1, 1.8)),
    "bottle": SizePrior((0.1, 0.36), (2.2, 5)),
    "bowl": SizePrior((0.08, 0.35), (1, 1.3)),
    "can": SizePrior((0.05, 0.18), (1, 2.6)),
    "cup": SizePrior((0.06, 0.16), (1, 2.2)),
    "fork": SizePrior((0.12, 0.25), (4, 10)),
    "knife": SizePrior((0.15, 0.35), (5, 14)),
    "marker": SizePrior((0.08, 0.2), (4.5, 9)),
    "mug": SizePrior((0.07, 0.16), (1, 1.8)),
    "pen": SizePrior((0.08, 0.2), (8, 30)),
    "pen holder": SizePrior((0.07, 0.16), (1, 2.2)),
    "pencil": SizePrior((0.08, 0.2), (10, 30)),
    "phone": SizePrior((0.11, 0.18), (1.7, 2.5)),
    "plate": SizePrior((0.12, 0.32), (1, 1.3)),
    "screwdriver": SizePrior((0.07, 0.35), (3.5, 8)),
    "spoon": SizePrior((0.1, 0.35), (3.5, 7)),
}
OPEN_TOPPED = {"cup", "mug", "bowl", "bin", "pen holder", "bucket", "basket"}
LOGITS_PER_LOG_ERROR = 5.0  # the penalty for a measure that is wrong by a factor of e
HOLLOWNESS_LOG_ERROR = 1.0  # what it counts as to be solid where the kind is open-topped, or the reverse


def size_penalty(phrase: str, length: float, width: float, hollow: bool) -> float:
    """The logits to take off a detector's score; 0 for a kind that is not listed."""
    kind = phrase if phrase in SIZE_PRIORS else phrase.split()[-1]
    prior = SIZE_PRIORS.get(kind)
    error = 0.0
    if prior:
        error += _log_error(length, prior.length_m) + _log_error(length / width, prior.aspect_ratio)
    open_topped = kind in OPEN_TOPPED
    if (prior or open_topped) and hollow != open_topped:
        error += HOLLOWNESS_LOG_ERROR
    return LOGITS_PER_LOG_ERROR * error


def _log_error(value: float, usual: tuple[float, float]) -> float:
    return float(abs(np.log(value / np.clip(value, *usual))))
