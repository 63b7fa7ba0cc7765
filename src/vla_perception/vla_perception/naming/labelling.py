"""Labelling: which of the queried phrases each track is, from a detector's scores and from the track's shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from vla_core.geometry import Array
from vla_perception.naming.crops import ObjectCrop
from vla_perception.naming.queries import ObjectQuery
from vla_perception.naming.size_priors import size_penalty
from vla_perception.tracking.tracks import ObjectTrack

CropScorer = Callable[[Sequence[ObjectCrop], Sequence[str]], Array]  # logits (crops, phrases)
TrackLabeller = Callable[[Sequence[ObjectTrack], Sequence[ObjectQuery]], dict[ObjectTrack, str]]


@dataclass(frozen=True)
class LabellingWeights:
    """How the detector's logits become labels."""

    min_logit: float = -3.4
    min_container_logit: float = -4.5  # lower, because being hollow is evidence too
    other_camera_weight: float = 0.25  # against the main camera's 1: to the wrist camera, most things are a disc
    competition_weight: float = 0.25  # the share of a phrase's best logit on any track that is taken off all of them


LABELLING_WEIGHTS = LabellingWeights()


def label_tracks(
    tracks: Sequence[ObjectTrack], queries: Sequence[ObjectQuery], scorer: CropScorer
) -> dict[ObjectTrack, str]:
    """The phrase for each track. A track that matches none is left out."""
    tracks = [track for track in tracks if track.crops]
    if not (tracks and queries):
        return {}
    phrases = [query.phrase for query in queries]
    _score_new_crops(tracks, phrases, scorer)
    logits = np.array([_track_logits(track, phrases) for track in tracks])

    hollow_tracks = np.flatnonzero([track.hollow for track in tracks])
    is_container = np.array([query.is_container for query in queries])
    matches = _match_containers(logits, hollow_tracks, np.flatnonzero(is_container))
    other_tracks = np.setdiff1d(np.arange(len(tracks)), list(matches))
    matches |= _match_others(logits, other_tracks, np.flatnonzero(~is_container))
    return {tracks[row]: phrases[column] for row, column in matches.items()}


def _score_new_crops(tracks: Sequence[ObjectTrack], phrases: Sequence[str], scorer: CropScorer) -> None:
    unscored = [crop for track in tracks for crop in track.crops.values() if not crop.scores.keys() >= set(phrases)]
    if unscored:
        for crop, logits in zip(unscored, scorer(unscored, phrases), strict=True):
            crop.scores |= dict(zip(phrases, logits.tolist(), strict=True))


def _track_logits(track: ObjectTrack, phrases: Sequence[str]) -> Array:
    """The mean over its crops, weighted by the area that each shows, less the size prior's penalty."""
    logits = [[crop.scores[phrase] for phrase in phrases] for crop in track.crops.values()]
    weights = [
        crop.area if camera_index == 0 else crop.area * LABELLING_WEIGHTS.other_camera_weight
        for camera_index, crop in track.crops.items()
    ]
    penalties = [size_penalty(phrase, track.length, track.width, track.hollow) for phrase in phrases]
    return np.asarray(np.average(logits, axis=0, weights=weights) - penalties)


def _match_containers(logits: Array, rows: np.ndarray, columns: np.ndarray) -> dict[int, int]:
    """One to one, since "the bin" is one object. A detector that confuses a bin with a box can still rank them."""
    chosen_rows, chosen_columns = linear_sum_assignment(logits[np.ix_(rows, columns)], maximize=True)
    pairs = zip(rows[chosen_rows], columns[chosen_columns], strict=True)
    return {row: column for row, column in pairs if logits[row, column] > LABELLING_WEIGHTS.min_container_logit}


def _match_others(logits: Array, rows: np.ndarray, columns: np.ndarray) -> dict[int, int]:
    """Each track takes its best phrase. A phrase that fits another track well counts for less."""
    if not (len(rows) and len(columns)):
        return {}
    remaining = logits[np.ix_(rows, columns)]
    adjusted = remaining - LABELLING_WEIGHTS.competition_weight * remaining.max(axis=0)
    pairs = zip(rows, columns[adjusted.argmax(axis=1)], strict=True)
    return {row: column for row, column in pairs if logits[row, column] > LABELLING_WEIGHTS.min_logit}
