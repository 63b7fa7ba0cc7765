"""What a phrase means, by a small local model. It is asked in two ways, which err differently.

With the scene's objects listed, it can say that a thing is missing, but is drawn to labels that share a word with the
phrase. Without the list it says what the phrase describes, but does not know what is there.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations, product
from math import prod
from operator import itemgetter

from vla_core.language.reading.identification import nameable
from vla_core.language.reading.prompts import CLUE_EXAMPLES, PHRASE_EXAMPLES
from vla_core.language.reading.proposal import Identity, UnknownPhrase, are_exclusive
from vla_core.scene import Scene

NO_LABEL = ""
MISSING_OBJECT = "missing object"  # as the examples say it
MAX_NAME_WORDS = 3  # with its article. A longer phrase is a description
MAX_CANDIDATES = 4  # labels for each phrase, in their joint choice

Choose = Callable[[str, str, list[str]], list[float]]  # from a preamble, a text and options to their probabilities


@dataclass(frozen=True)
class IdentityWeights:
    """How the two answers are combined, and when the result is sure."""

    listed_exponent: float = 0.4  # in their weighted geometric mean
    clue_floor: float = 0.005  # it may have a synonym of the label in mind
    missing_if_clued: float = 0.3  # without the list it often writes another word for what is there
    missing_if_described: float = 0.2  # a description is more often of something in sight than a bare name is
    unlikely_label: float = 0.15
    shared_label: float = 0.05  # for two phrases whose roles exclude each other
    decisive_probability: float = 0.7  # without the list, at which the second question is spared
    min_name_probability: float = 0.7
    max_missing_probability: float = 0.08  # of a bare name, with the list
    min_moved_probability: float = 0.9  # likewise, of the label of a thing that is to be moved
    min_description_probability: float = 0.5


IDENTITY_WEIGHTS = IdentityWeights()


@dataclass(frozen=True)
class _Answer:
    """What the model makes of one phrase on its own."""

    phrase: UnknownPhrase
    scores: dict[str, float]  # by label, not normalised
    listed: dict[str, float]  # each label's probability, with the scene's objects listed


def identify_phrases(choose: Choose, words: str, phrases: Sequence[UnknownPhrase], scene: Scene) -> list[Identity]:
    labels = dict.fromkeys(item.label for item in nameable(scene))
    text = f"Objects: {', '.join(labels)}\nRequest: {' '.join(words.split())}\n"
    answers: dict[str, _Answer] = {}
    for phrase in phrases:
        if phrase.text in answers:
            continue
        text += f'"{phrase.text}" means the'
        clued = _ask(choose, CLUE_EXAMPLES, f"{phrase.text}:", phrase.labels, no_label="")
        listed = clued
        if not (_is_description(phrase.text) and _is_decisive(clued)):
            listed = _ask(choose, PHRASE_EXAMPLES, text, phrase.labels, no_label=f" {MISSING_OBJECT}")
        answers[phrase.text] = _Answer(phrase, _scores(phrase, listed, clued), listed)
        text += f" {_identities(list(answers.values()))[phrase.text].label or MISSING_OBJECT}\n"
    identities = _identities(list(answers.values()))
    return [identities[phrase.text] for phrase in phrases]


def _spellings(labels: Sequence[str]) -> dict[str, list[str]]:
    """Each label in full and without its first words, with all the labels that end so."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for label in labels:
        words = label.split()
        for count in range(len(words)):
            spellings[f" {' '.join(words[count:])}"].append(label)
    return spellings


def _ask(choose: Choose, preamble: str, text: str, labels: Sequence[str], no_label: str) -> dict[str, float]:
    """The probability of each label, over all of its spellings. `no_label` is the spelling of none."""
    spellings = _spellings(labels) | {no_label: [NO_LABEL]}
    totals: dict[str, float] = defaultdict(float)
    for meant, probability in zip(spellings.values(), choose(preamble, text, list(spellings)), strict=True):
        for label in meant:
            totals[label] += probability / len(meant)
    return totals


def _is_description(phrase: str) -> bool:
    return len(phrase.replace(" of ", " ").split()) > MAX_NAME_WORDS


def _is_decisive(clued: dict[str, float]) -> bool:
    return any(label and value > IDENTITY_WEIGHTS.decisive_probability for label, value in clued.items())


def _scores(phrase: UnknownPhrase, listed: dict[str, float], clued: dict[str, float]) -> dict[str, float]:
    weights = IDENTITY_WEIGHTS
    exponent = weights.listed_exponent
    scores = {
        label: listed[label] ** exponent * (clued[label] + weights.clue_floor) ** (1 - exponent) for label in listed
    }
    scores[NO_LABEL] *= weights.missing_if_clued
    if _is_description(phrase.text):
        scores[NO_LABEL] *= weights.missing_if_described
    for label in phrase.unlikely_labels.intersection(scores):
        scores[label] *= weights.unlikely_label
    return scores


def _identities(answers: Sequence[_Answer]) -> dict[str, Identity]:
    """By each phrase's marginal probabilities, over all ways to label the phrases together."""
    weights = IDENTITY_WEIGHTS
    marginals: list[dict[str, float]] = [defaultdict(float) for _ in answers]
    candidates = [nlargest(MAX_CANDIDATES, answer.scores.items(), key=itemgetter(1)) for answer in answers]
    exclusive_pairs = [
        (first, second)
        for first, second in combinations(range(len(answers)), 2)
        if are_exclusive(answers[first].phrase.role, answers[second].phrase.role)
    ]
    for choice in product(*candidates):
        labels, scores = zip(*choice, strict=True)
        clashes = sum(labels[first] == labels[second] != NO_LABEL for first, second in exclusive_pairs)
        weight = prod(scores) * weights.shared_label**clashes
        for marginal, label in zip(marginals, labels, strict=True):
            marginal[label] += weight
    return {each.phrase.text: _identity(each, marginal) for each, marginal in zip(answers, marginals, strict=True)}


def _identity(answer: _Answer, scores: dict[str, float]) -> Identity:
    weights = IDENTITY_WEIGHTS
    best, score = max(scores.items(), key=itemgetter(1))
    total = sum(scores.values())
    if _is_description(answer.phrase.text):
        return Identity(best, sure=score > weights.min_description_probability * total)
    may_be_a_look_alike = answer.listed[NO_LABEL] > weights.max_missing_probability
    if answer.phrase.role == "moved":
        may_be_a_look_alike |= answer.listed[best] < weights.min_moved_probability
    return Identity(best, sure=score > weights.min_name_probability * total and not may_be_a_look_alike)
