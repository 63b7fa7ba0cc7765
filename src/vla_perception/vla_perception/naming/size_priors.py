"""How everyday things are built. A detector sees no scale, so it takes a tray for a pen and a can for a mug."""

import numpy as np

# By a kind, or its last word: the range of its length in metres, and of its length over its width.
BUILDS = {
    "apple": ((0.05, 0.11), (1, 1.25)),
    "ball": ((0.025, 0.25), (1, 1.25)),
    "banana": ((0.12, 0.25), (2, 6)),
    "bin": ((0.14, 0.8), (1, 2.5)),
    "book": ((0.12, 0.35), (1, 1.8)),
    "bottle": ((0.1, 0.36), (2.2, 5)),
    "bowl": ((0.08, 0.35), (1, 1.3)),
    "can": ((0.05, 0.18), (1, 2.6)),
    "cup": ((0.06, 0.16), (1, 2.2)),
    "fork": ((0.12, 0.25), (4, 10)),
    "knife": ((0.15, 0.35), (5, 14)),
    "marker": ((0.08, 0.2), (4.5, 9)),
    "mug": ((0.07, 0.16), (1, 1.8)),
    "pen": ((0.08, 0.2), (8, 30)),
    "pen holder": ((0.07, 0.16), (1, 2.2)),
    "pencil": ((0.08, 0.2), (10, 30)),
    "phone": ((0.11, 0.18), (1.7, 2.5)),
    "plate": ((0.12, 0.32), (1, 1.3)),
    "screwdriver": ((0.07, 0.35), (3.5, 8)),
    "spoon": ((0.1, 0.35), (3.5, 7)),
}
OPEN_TOPPED = {"cup", "mug", "bowl", "bin", "pen holder", "bucket", "basket"}
STRICTNESS = 5.0  # logits for a size that is wrong by a factor of e


def doubt(phrase: str, length: float, width: float, hollow: bool) -> float:
    """Logits to take off a detector's score. None for a kind that is not listed."""
    noun, measures = phrase if phrase in BUILDS else phrase.split()[-1], (length, length / width)
    errors = [
        abs(np.log(value / np.clip(value, *ends))) for value, ends in zip(measures, BUILDS.get(noun, ()), strict=False)
    ]
    return STRICTNESS * (float(sum(errors)) + (noun in {*BUILDS, *OPEN_TOPPED} and hollow != (noun in OPEN_TOPPED)))
