"""Which kind each object is, from a detector's scores and from its shape."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from vla_core.geometry import Array
from vla_perception.naming.crops import ObjectCrop
from vla_perception.naming.queries import ObjectQuery
from vla_perception.naming.size_priors import doubt
from vla_perception.tracking.tracks import ObjectTrack

Detector = Callable[[Sequence[ObjectCrop], Sequence[str]], Array]  # logits (portraits, phrases)
SURE, SURE_OF_HOLLOW = -3.4, -4.5  # the least logit of a name; being hollow is evidence too
FROM_ABOVE = 0.25  # the weight of any camera but the main one: to the wrist's, most things are a disc
RIVALRY = 0.25  # how much a kind that fits another object better counts against this one


def kinds_of(tracks: Sequence[ObjectTrack], kinds: Sequence[ObjectQuery], detect: Detector) -> dict[ObjectTrack, str]:
    """Without the objects that are none of the kinds."""
    tracks, phrases = [track for track in tracks if track.portraits], [kind.phrase for kind in kinds]
    if not (tracks and kinds):
        return {}
    portraits = [each for track in tracks for each in track.portraits.values()]
    if unscored := [each for each in portraits if not each.scores.keys() >= set(phrases)]:
        for each, row in zip(unscored, detect(unscored, phrases), strict=True):
            each.scores |= dict(zip(phrases, row.tolist(), strict=True))
    scores = np.array([_scores(track, phrases) for track in tracks])
    hollow, receives = np.array([track.hollow for track in tracks]), np.array([kind.hollow for kind in kinds])
    # "The bin" is one container, and a detector that cannot tell a bin from a box can tell which is more of one.
    rows, columns = np.flatnonzero(hollow), np.flatnonzero(receives)
    pairs = zip(*linear_sum_assignment(scores[np.ix_(rows, columns)], maximize=True), strict=True)
    named = {rows[i]: columns[j] for i, j in pairs if scores[rows[i], columns[j]] > SURE_OF_HOLLOW}
    rows, columns = np.setdiff1d(np.arange(len(tracks)), list(named)), np.flatnonzero(~receives)
    if len(rows) and len(columns):
        left = scores[np.ix_(rows, columns)]
        best = columns[(left - RIVALRY * left.max(axis=0)).argmax(axis=1)]
        named |= {row: column for row, column in zip(rows, best, strict=True) if scores[row, column] > SURE}
    return {tracks[row]: phrases[column] for row, column in named.items()}


def _scores(track: ObjectTrack, phrases: Sequence[str]) -> Array:
    seen = [[each.scores[phrase] for phrase in phrases] for each in track.portraits.values()]
    weights = [each.area * (FROM_ABOVE if camera else 1) for camera, each in track.portraits.items()]
    doubts = [doubt(phrase, track.length, track.width, track.hollow) for phrase in phrases]
    return np.asarray(np.average(seen, 0, weights) - doubts)
