"""Open-set naming: which phrase each object takes, or none, by its margin over the general vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from vla_core.geometry import Array
from vla_perception.naming.phrase_embeddings import PhraseEmbeddings
from vla_perception.naming.queries import ObjectQuery
from vla_perception.naming.vocabulary import Structure, everyday_sizes, is_special_case, names_with, senses_of


@dataclass(frozen=True)
class NamingThresholds:
    """A margin is a phrase's logit less its best rival's. Among hundreds of rivals, one often leads by chance."""

    min_margin: float = -1.0  # for the object that a phrase fits best
    min_container_margin: float = -1.7  # in its place, where something is to go in it and depth shows it to be open
    min_expected_margin: float = -2.5  # in its place, for what the mission's vocabulary says is there
    min_further_margin: float = -0.4  # for each other object
    max_container_lag: float = 1.5  # in logits
    # An object that looks like one that has a name is of that kind, even if its own margin is somewhat lower.
    min_twin_margin: float = -1.35
    min_expected_twin_margin: float = -2.8
    min_twin_cosine: float = 0.78
    max_twin_size_ratio: float = 1.25
    twin_size_slack_m: float = 0.025  # added to each side, since noise counts most on a thin one
    penalty_per_log_size: float = 20.0  # in logits, for a size outside a name's class
    max_size_penalty: float = 5.0


NAMING_THRESHOLDS = NamingThresholds()


@dataclass(frozen=True, eq=False)
class ObjectEvidence:
    """What the images show of each object."""

    embeddings: Array
    extents: Array  # m, the three sides of each one's box, in rising order
    structures: Sequence[Structure]

    @property
    def sizes(self) -> Array:
        return np.asarray(np.linalg.norm(self.extents, axis=1))


@dataclass(frozen=True, eq=False)
class PhraseScores:
    """Arrays of (objects, phrases)."""

    logits: Array
    margins: Array


def score_phrases(objects: ObjectEvidence, phrases: Sequence[str], embeddings: PhraseEmbeddings) -> PhraseScores:
    """Where a phrase can have an object's structure, so must its rivals."""
    everyday = objects.embeddings @ embeddings.everyday.T - _size_penalties(objects.sizes, everyday_sizes())
    senses = [senses_of(phrase) for phrase in phrases]
    embeddings.of([wording for each in senses for wording in each.wordings])  # in one call of the model
    logits = np.column_stack([(objects.embeddings @ embeddings.of(each.wordings).T).max(axis=1) for each in senses])
    logits -= _size_penalties(objects.sizes, np.transpose([each.sizes for each in senses]))
    margins = np.empty_like(logits)
    for column, (phrase, sense) in enumerate(zip(phrases, senses, strict=True)):
        other_phrases = [index for index, other in enumerate(phrases) if not _is_nested(phrase, other)]
        for row, structure in enumerate(objects.structures):
            fits = sense.structures is None or structure in sense.structures
            rivals = everyday[row, sense.is_rival & names_with(structure if fits else "")]
            best_rival = max(rivals.max(initial=-np.inf), logits[row, other_phrases].max(initial=-np.inf))
            margins[row, column] = logits[row, column] - best_rival
    return PhraseScores(logits, margins)


def assign_phrases(objects: ObjectEvidence, scores: PhraseScores, queries: Sequence[ObjectQuery]) -> list[str]:
    """A phrase for each object, or "". Of nested phrases that both fit, such as can and soda can, it is the fuller."""
    limits = NAMING_THRESHOLDS
    margins = scores.margins
    accepted = margins > 0
    # Each phrase that has won no object outright takes the best of those that are left, and no two take the same.
    free_rows = np.flatnonzero(~accepted.any(axis=1))
    open_columns = np.flatnonzero(~accepted.any(axis=0))
    gains = (margins - _least_margins(objects, queries))[np.ix_(free_rows, open_columns)].clip(min=0)
    for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
        accepted[free_rows[row], open_columns[column]] = gains[row, column] > 0

    has_named_twin = _twins(objects) @ accepted
    as_twin = np.where(
        [query.is_expected for query in queries], limits.min_expected_twin_margin, limits.min_twin_margin
    )
    least_further = np.where(has_named_twin, as_twin, limits.min_further_margin)
    accepted |= ~accepted.any(axis=1, keepdims=True) & (margins > least_further)
    # "In the box" means one container, so a second takes that name only if the two are too close to call.
    best_logits = np.where(accepted, scores.logits, -np.inf).max(axis=0)
    is_behind = scores.logits < best_logits - limits.max_container_lag
    accepted &= ~(is_behind & [query.is_container for query in queries])
    phrases = [query.phrase for query in queries]
    return [_best_phrase(phrases, logits, fits) for logits, fits in zip(scores.logits, accepted, strict=True)]


def _size_penalties(sizes: Array, ranges: Array) -> Array:
    """In logits, for each object and each range (2, n) of sizes."""
    log_errors = np.abs(np.log(sizes[:, None] / np.clip(sizes[:, None], *ranges)))
    return np.asarray(
        np.minimum(NAMING_THRESHOLDS.penalty_per_log_size * log_errors, NAMING_THRESHOLDS.max_size_penalty)
    )


def _least_margins(objects: ObjectEvidence, queries: Sequence[ObjectQuery]) -> Array:
    limits = NAMING_THRESHOLDS
    is_open = [structure == "open" for structure in objects.structures]
    as_container = np.outer(is_open, [query.is_container for query in queries])
    least = np.where(as_container, limits.min_container_margin, limits.min_margin)
    return np.where([query.is_expected for query in queries], limits.min_expected_margin, least)


def _twins(objects: ObjectEvidence) -> np.ndarray:
    """Whether each two objects look alike, and are of one shape."""
    limits = NAMING_THRESHOLDS
    directions = objects.embeddings / np.linalg.norm(objects.embeddings, axis=1, keepdims=True)
    padded = objects.extents + limits.twin_size_slack_m
    size_ratios = np.exp(np.abs(np.log(padded[:, None] / padded)).max(axis=2))
    return np.asarray((directions @ directions.T > limits.min_twin_cosine) & (size_ratios < limits.max_twin_size_ratio))


def _best_phrase(phrases: Sequence[str], logits: Array, accepted: np.ndarray) -> str:
    if not accepted.any():
        return ""
    best = phrases[int(np.where(accepted, logits, -np.inf).argmax())]
    fuller = [phrase for phrase, fits in zip(phrases, accepted, strict=True) if fits and is_special_case(phrase, best)]
    return max(fuller, key=len)


def _is_nested(phrase: str, other: str) -> bool:
    return is_special_case(phrase, other) or is_special_case(other, phrase)
