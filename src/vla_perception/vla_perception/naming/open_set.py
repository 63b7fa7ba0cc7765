"""Open-set naming: which phrase each object takes, or none, by its margin over the general vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from vla_core.geometry import Array
from vla_perception.naming.phrase_embeddings import PhraseEmbeddings
from vla_perception.naming.queries import ObjectQuery
from vla_perception.naming.vocabulary import (
    Structure,
    everyday_names,
    everyday_sizes,
    is_special_case,
    names_with,
    senses_of,
)


@dataclass(frozen=True)
class NamingThresholds:
    """A margin is a phrase's logit less its best rival's. Among hundreds of rivals, one often leads by chance."""

    min_margin: float = -1.0  # for the object that a phrase fits best
    min_container_margin: float = -1.7  # in its place, where something is to go in it and depth shows it to be open
    min_expected_margin: float = -2.5  # in its place, for what the mission's vocabulary says is there
    min_further_margin: float = -0.4  # for each other object
    min_expected_further_margin: float = -1.2
    expected_gain: float = 2.0  # in the assignment, so that as many of those phrases as can get an object each
    max_container_lag: float = 1.5  # in logits
    # An object that looks like one that has a name is of that kind, even if its own margin is somewhat lower.
    min_twin_margin: float = -1.35
    min_expected_twin_margin: float = -2.8
    min_twin_cosine: float = 0.78
    max_twin_size_ratio: float = 1.25
    twin_size_slack_m: float = 0.025  # added to each side, since noise counts most on a thin one
    min_twin_side_m: float = 0.025  # depth cannot tell thinner ones apart
    penalty_per_log_size: float = 20.0  # in logits, for a size outside a name's class
    max_size_penalty: float = 5.0
    max_runner_up_lag: float = 1.0  # in logits, behind an object's label


NAMING_THRESHOLDS = NamingThresholds()
# In logits, for a phrase whose kind cannot have the structure that depth shows. Noise can make a lid look open.
STRUCTURE_PENALTIES: dict[Structure, float] = {"": 0.0, "jointed": 0.0, "open": 1.5, "slender": 5.0}
MAX_RUNNERS_UP = 3


class Label(NamedTuple):
    """What an object is called, with the namer's doubts."""

    phrase: str = ""  # empty for none of those that were asked for
    confidence: float = 1.0  # the phrase's share of the probability, against its best rival alone
    runners_up: tuple[str, ...] = ()  # everyday names, the likeliest first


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
    everyday_logits: Array  # with a column for each of `everyday_names` instead


def score_phrases(objects: ObjectEvidence, phrases: Sequence[str], embeddings: PhraseEmbeddings) -> PhraseScores:
    """Where a phrase can have an object's structure, so must its rivals."""
    everyday = objects.embeddings @ embeddings.everyday.T - _size_penalties(objects.sizes, everyday_sizes())
    senses = [senses_of(phrase) for phrase in phrases]
    embeddings.of([wording for each in senses for wording in each.wordings])  # in one call of the model
    logits = np.column_stack([(objects.embeddings @ embeddings.of(each.wordings).T).max(axis=1) for each in senses])
    logits -= _size_penalties(objects.sizes, np.transpose([each.sizes for each in senses]))
    fits = np.array([[sense.may_have(structure) for sense in senses] for structure in objects.structures])
    logits -= np.where(fits, 0.0, [[STRUCTURE_PENALTIES[structure]] for structure in objects.structures])
    margins = np.empty_like(logits)
    for column, (phrase, sense) in enumerate(zip(phrases, senses, strict=True)):
        other_phrases = [index for index, other in enumerate(phrases) if not _is_nested(phrase, other)]
        for row, structure in enumerate(objects.structures):
            rivals = everyday[row, sense.is_rival & names_with(structure if fits[row, column] else "")]
            best_rival = max(rivals.max(initial=-np.inf), logits[row, other_phrases].max(initial=-np.inf))
            margins[row, column] = logits[row, column] - best_rival
    return PhraseScores(logits, margins, everyday)


def assign_phrases(objects: ObjectEvidence, scores: PhraseScores, queries: Sequence[ObjectQuery]) -> list[Label]:
    """A label for each object. Of nested phrases that both fit, such as can and soda can, it is the fuller."""
    limits = NAMING_THRESHOLDS
    margins = scores.margins
    twins = _twins(objects)
    is_expected = [query.is_expected for query in queries]
    as_twin = np.where(is_expected, limits.min_expected_twin_margin, limits.min_twin_margin)
    on_its_own = np.where(is_expected, limits.min_expected_further_margin, limits.min_further_margin)

    def is_further_object(named: np.ndarray) -> np.ndarray:
        return np.asarray(margins > np.where(twins @ named, as_twin, on_its_own))

    is_container = np.array([query.is_container for query in queries])
    is_best_phrase = (scores.logits == scores.logits.max(axis=1, keepdims=True)) & ~is_container
    wins = (margins > 0) | (is_best_phrase & is_further_object(is_best_phrase & (margins > on_its_own)))
    accepted = _first_objects(margins, wins, objects, queries, twins)
    accepted |= ~accepted.any(axis=1, keepdims=True) & is_further_object(accepted)
    # "In the box" means one container, so a second takes that name only if the two are too close to call.
    best_logits = np.where(accepted, scores.logits, -np.inf).max(axis=0)
    is_behind = scores.logits < best_logits - limits.max_container_lag
    accepted &= ~(is_behind & is_container)
    phrases = [query.phrase for query in queries]
    return [_label(phrases, scores, row, fits) for row, fits in enumerate(accepted)]


def _first_objects(
    margins: Array, wins: np.ndarray, objects: ObjectEvidence, queries: Sequence[ObjectQuery], twins: np.ndarray
) -> np.ndarray:
    """Each phrase takes the objects that it `wins`, and one that wins none takes the best that is left.

    One assignment is made for all phrases, so a phrase that has other objects gives up one that it only just won.
    """
    limits = NAMING_THRESHOLDS
    is_open = [structure == "open" for structure in objects.structures]
    as_container = np.outer(is_open, [query.is_container for query in queries])
    least_margins = np.where(as_container, limits.min_container_margin, limits.min_margin)
    is_expected = np.array([query.is_expected for query in queries])
    least_margins[:, is_expected] = limits.min_expected_margin
    is_won = wins.any(axis=1, keepdims=True)
    is_one_of_a_kind = ((twins @ wins.astype(int)) * wins).max(axis=1, keepdims=True) < 2
    to_take_over = np.where(is_one_of_a_kind, np.where(as_container, least_margins, limits.min_margin), np.inf)
    gains = (margins - np.where(is_won & ~wins, to_take_over, least_margins)).clip(min=0)
    gains[(gains > 0) & is_expected] += limits.expected_gain
    assigned = np.zeros_like(wins)
    assigned[linear_sum_assignment(gains, maximize=True)] = True
    assigned &= gains > 0
    taken_over = assigned & is_won & ~wins.any(axis=0)
    kept = wins & ~taken_over.any(axis=1, keepdims=True)
    return np.asarray(kept | taken_over | (assigned & ~is_won & ~kept.any(axis=0)))


def _size_penalties(sizes: Array, ranges: Array) -> Array:
    """In logits, for each object and each range (2, n) of sizes."""
    log_errors = np.abs(np.log(sizes[:, None] / np.clip(sizes[:, None], *ranges)))
    return np.asarray(
        np.minimum(NAMING_THRESHOLDS.penalty_per_log_size * log_errors, NAMING_THRESHOLDS.max_size_penalty)
    )


def _twins(objects: ObjectEvidence) -> np.ndarray:
    """Whether each two objects look alike, and are of one length and width. Depth measures thickness too poorly."""
    limits = NAMING_THRESHOLDS
    directions = objects.embeddings / np.linalg.norm(objects.embeddings, axis=1, keepdims=True)
    padded = objects.extents[:, 1:].clip(min=limits.min_twin_side_m) + limits.twin_size_slack_m
    size_ratios = np.exp(np.abs(np.log(padded[:, None] / padded)).max(axis=2))
    return np.asarray((directions @ directions.T > limits.min_twin_cosine) & (size_ratios < limits.max_twin_size_ratio))


def _label(phrases: Sequence[str], scores: PhraseScores, row: int, accepted: np.ndarray) -> Label:
    everyday = scores.everyday_logits[row]
    if not accepted.any():
        return Label(runners_up=_best_names(everyday, np.ones(len(everyday), bool)))
    best = int(np.where(accepted, scores.logits[row], -np.inf).argmax())
    fitting = [phrase for phrase, fits in zip(phrases, accepted, strict=True) if fits]
    fullest = max((phrase for phrase in fitting if is_special_case(phrase, phrases[best])), key=len)
    is_close = everyday > scores.logits[row, best] - NAMING_THRESHOLDS.max_runner_up_lag
    runners_up = _best_names(everyday, is_close & senses_of(fullest).is_rival)
    return Label(fullest, float(expit(scores.margins[row, best])), runners_up)


def _best_names(everyday_logits: Array, is_eligible: np.ndarray) -> tuple[str, ...]:
    ranked = np.argsort(-everyday_logits)
    names = dict.fromkeys(everyday_names()[index] for index in ranked[is_eligible[ranked]][:MAX_RUNNERS_UP])
    return tuple(names)


def _is_nested(phrase: str, other: str) -> bool:
    return is_special_case(phrase, other) or is_special_case(other, phrase)
