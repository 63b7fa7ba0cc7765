"""Referring expressions: which objects a phrase names, by kind, colour, size, position, or relation to others."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

import numpy as np

from vla_core.descriptions import best_described, closest_shade, contents, of_colours
from vla_core.geometry import Array
from vla_core.language.grammar import LIST_SEPARATOR, MAX_CLAUSE_WORDS, RELATION, singular
from vla_core.language.spatial_relations import DIRECTIONS, Destination, is_at
from vla_core.lexicon import PACKAGES, canonical_words, split_colours
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused

POSITIONS = {
    "left": r"left(?:[- ]?most|[- ]hand)?",
    "right": r"right(?:[- ]?most|[- ]hand)?",
    "front": r"front(?:[- ]?most)?",
    "back": r"(?:back|rear)(?:[- ]?most)?",
    "top": r"(?:top|upper)(?:[- ]?most)?|highest",
    "bottom": r"(?:bottom|lower)(?:[- ]?most)?|lowest",
    "middle": r"middle|cent(?:er|re|ral)",
}
POSITION = "(?:" + "|".join(POSITIONS.values()) + ")"
POSITION_AXES = {**DIRECTIONS, "top": np.array([0, 0, 1.0]), "bottom": np.array([0, 0, -1.0])}
# Size words, and the sign by which they rank objects.
SIZES = {r"(?:bigg?|large?|tall)(?:e?r|e?st)?": 1, r"(?:small|short)(?:er|est)?|little": -1}
ORDINALS = ("first", "second", "third", "fourth")  # drawers, from the top
DETERMINER = re.compile(
    r"(?P<every>(?:both|all|each|every)(?: of)? )?(?:(?:the|an?|my|its|one(?: of the)?|that|this|these|those) )?"
    r"(?:(?P<number>two|three|four|[234]) )?(?P<rest>.+)"
)
NUMBERS = {"two": 2, "three": 3, "four": 4, "2": 2, "3": 3, "4": 4}
# Where a qualifier begins, as in "the bowl | that is on the plate".
QUALIFIER_START = re.compile(
    r",? (?:(?:that|which) (?:is|are) |that's )?(?:(?:sitting|lying|standing|located|placed|resting) )?(?P<not>not )?"
    r"(?=(?:from|out of|off|of|at|closest|nearest|farthest|furthest)\b|"
    + re.sub(r"\?P<\w+>", "?:", RELATION.pattern)
    + ")"
)
CENTRE_OF = re.compile(
    r"(?:in|at|from|on) (?:the )?(?:(?P<before>.+) (?:cent(?:er|re)|middle)|(?:cent(?:er|re)|middle) of (?P<after>.+))"
)
MAX_QUALIFIERS = 8
MAX_LISTED = 10

T = TypeVar("T")


@dataclass(frozen=True)
class ReferenceThresholds:
    """How clearly a description must fit an object to pick it out. They are looser than those for placing."""

    min_position_lead_m: float = 0.02  # by which the leftmost or the nearest object must beat the next
    min_size_lead_m: float = 0.005  # the same for the diagonal of the largest or the smallest
    max_beside_gap_m: float = 0.2  # between two outlines
    max_beside_height_m: float = 0.08  # between their bases
    min_direction_offset_m: float = 0.02  # in the direction that is named, such as to the left
    min_direction_cosine: float = 0.3  # between that direction and the whole offset


REFERENCE_THRESHOLDS = ReferenceThresholds()


@dataclass(frozen=True)
class PhraseMatch:
    """The objects that a phrase refers to."""

    items: tuple[SceneObject, ...]
    every: bool = False  # otherwise any one of them will do
    other_shades: tuple[SceneObject, ...] = ()  # such as grey ones for "black": they count if a qualifier means them


def first_not_refused(attempts: Iterable[Callable[[], T]]) -> T:
    """The first result. If all attempts are refused, the first refusal is raised: it is for the plainest reading."""
    refusals = []
    for attempt in attempts:
        try:
            return attempt()
        except Refused as refusal:
            refusals.append(refusal)
    raise refusals[0]


def position_named(word: str) -> str:
    """The key of POSITIONS that the word is a form of; empty if there is none."""
    return next((name for name, forms in POSITIONS.items() if re.fullmatch(forms, word)), "")


def matching(scene: Scene, phrase: str) -> list[SceneObject]:
    """All objects that the phrase can mean, of whatever kind."""
    try:
        return list(PhraseResolver(scene).candidates(phrase).items)
    except Refused:
        return []


def find(scene: Scene, phrase: str) -> list[SceneObject]:
    """All objects of the one kind that the phrase names."""
    return list(_require_one_kind(PhraseResolver(scene).candidates(phrase), phrase).items)


class PhraseResolver:
    """Resolves noun phrases in one scene. It raises `Refused` for one that names nothing, or is ambiguous."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._resolve_cached = cache(self._resolve)  # refusals too, or nested qualifiers would take exponential time

    def groups(self, phrase: str) -> list[PhraseMatch]:
        """A match for each entry of a list, such as "the can and both pens"."""

        def as_one_entry() -> list[PhraseMatch]:
            return [self.group(phrase)]

        def split_at(separator: re.Match[str]) -> list[PhraseMatch]:
            head = phrase[: separator.start()].removeprefix("both the ")
            return [self.group(head), *self.groups(phrase[separator.end() :])]

        separators = list(LIST_SEPARATOR.finditer(phrase))
        if len(separators) > MAX_LISTED:
            raise Refused(f"A list may name at most {MAX_LISTED} things.")
        # The first "and" may be inside an entry, as in "the yellow and white mug".
        splits = [partial(split_at, separator) for separator in separators[:2]]
        looks_like_list = re.search(r" and the |,", phrase)
        return first_not_refused([*splits, as_one_entry] if looks_like_list else [as_one_entry, *splits])

    def group(self, phrase: str) -> PhraseMatch:
        """Objects of one kind, unless the phrase asks for all that it fits."""
        match = self.candidates(phrase)
        return match if match.every else _require_one_kind(match, phrase)

    def one(self, phrase: str) -> SceneObject:
        items = _require_one_kind(self.candidates(phrase), phrase).items
        if len(items) > 1:
            raise Refused(f"The scene holds {len(items)} of '{phrase}', and nothing says which is meant.")
        return items[0]

    def pair(self, phrase: str) -> tuple[SceneObject, SceneObject]:
        """The two objects after the word "between"."""
        items = [item for match in self.groups(phrase) for item in match.items]
        if len(items) != 2:
            raise Refused(f"'between {phrase}' must name two objects.")
        return items[0], items[1]

    def candidates(self, phrase: str) -> PhraseMatch:
        """All objects that the phrase can mean, of whatever kind."""
        outcome = self._resolve_cached(phrase)
        if isinstance(outcome, Refused):
            raise outcome
        return outcome

    def _resolve(self, phrase: str) -> PhraseMatch | Refused:
        phrase = _simplified(phrase)
        qualified = [partial(self._resolve_qualified, phrase, start) for start in QUALIFIER_START.finditer(phrase)]
        if len(qualified) > MAX_QUALIFIERS or len(phrase.split()) > MAX_CLAUSE_WORDS:
            return Refused(f"A phrase may have at most {MAX_CLAUSE_WORDS} words and {MAX_QUALIFIERS} relations.")
        try:
            return first_not_refused([*qualified, partial(self._resolve_unqualified, phrase)])
        except Refused as refusal:
            return refusal

    def _resolve_unqualified(self, phrase: str) -> PhraseMatch:
        """A determiner, and then an object's name, or adjectives and a noun."""
        parts = DETERMINER.fullmatch(phrase)
        description = parts["rest"] if parts else ""
        if named := [item for item in self._scene.objects if item.name.casefold() == description]:
            return PhraseMatch(tuple(named))
        items = self._described(description)
        if not (parts and items):
            raise Refused(f"There is no '{description}' in the scene. {contents(self._scene, description)}")
        number = NUMBERS.get(parts["number"])
        if number is None and phrase.startswith("both"):
            number = 2
        all_shades = items
        if len(items) != number:
            items = closest_shade(items, description)
        if number and len(items) != number:
            raise Refused(f"The scene holds {len(items)} of '{description}', not {number}.")
        noun = description.split()[-1]
        plural = singular(noun) != noun and "one of" not in phrase and len(items) > 1
        other_shades = tuple(item for item in all_shades if item not in items)
        return PhraseMatch(tuple(items), bool(parts["every"]) or plural, other_shades)

    def _described(self, description: str) -> list[SceneObject]:
        """The objects whose labels match best. Failing that, the first word chooses among what the rest describes."""
        words = canonical_words(description)
        if best := best_described(self._scene, words):
            return best
        colours, nouns = split_colours(words)
        if nouns in (["object"], ["thing"], ["item"]):
            return of_colours([item for item in self._scene.objects if item.movable], colours)
        adjective, _, rest = description.partition(" ")
        items = self._described(rest) if rest else []
        return self._select_by_adjective(items, adjective) if items else []

    def _select_by_adjective(self, items: list[SceneObject], adjective: str) -> list[SceneObject]:
        if position := position_named(adjective):
            return _select_by_position(items, position)
        if adjective in ORDINALS and all(item.joint for item in items):
            index = ORDINALS.index(adjective)
            from_the_top = sorted(items, key=lambda item: -item.centroid[2])
            return from_the_top[index : index + 1]
        if adjective in ("open", "opened"):
            return [item for item in items if self._is_ajar(item)]
        if adjective == "closed":
            return [item for item in items if not self._is_ajar(item)]
        sign = next((sign for forms, sign in SIZES.items() if re.fullmatch(forms, adjective)), None)
        if sign is None:
            return []
        min_lead = REFERENCE_THRESHOLDS.min_size_lead_m
        return _clear_winner(items, lambda item: sign * float(np.linalg.norm(item.bounds.size)), min_lead)

    def _is_ajar(self, item: SceneObject) -> bool:
        return any(part.ajar for part in (item, *self._scene.parts(item.name)))

    def _resolve_qualified(self, phrase: str, start: re.Match[str]) -> PhraseMatch:
        head = self.candidates(phrase[: start.start()])
        selected = self._select_by_qualifier([*head.items, *head.other_shades], phrase[start.end() :], head.every)
        if start["not"]:
            items = tuple(item for item in head.items if item not in selected)
        else:
            items = tuple(item for item in head.items if item in selected)
            items = items or tuple(item for item in head.other_shades if item in selected)
        if not items:
            raise Refused(f"There is no '{phrase.removeprefix('the ')}' in the scene.")
        return PhraseMatch(items, head.every)

    def _select_by_qualifier(self, items: list[SceneObject], qualifier: str, every: bool) -> list[SceneObject]:
        if side := re.fullmatch(rf"(?:at|in|on|to|from) (?:the )?(?:far )?({POSITION})(?: side)?", qualifier):
            return _select_by_position(items, position_named(side[1]))
        if centre_of := CENTRE_OF.fullmatch(qualifier):
            centre = self.one(centre_of["before"] or centre_of["after"]).bounds.centre
            return _clear_winner(items, lambda item: -float(np.linalg.norm((item.foot - centre)[:2])))
        if owner := re.fullmatch(r"of (.+)", qualifier):
            owners = [item.name for item in self.candidates(owner[1]).items]
            return [item for item in items if item.parent in owners]
        if distance := re.fullmatch(r"(?:(?P<near>closest|nearest)(?: to)?|f[au]rthest from) (?P<other>.+)", qualifier):
            other = self.one(distance["other"])
            sign = -1 if distance["near"] else 1
            return _clear_winner([item for item in items if item is not other], lambda item: sign * _gap(item, other))
        if source := re.fullmatch(r"(?:from (?=the |an? )|out of |off(?: of)? |at )(.+)", qualifier):
            return self._select_by_support(items, ("in", "on"), source[1])
        return self._select_by_relation(items, qualifier.removeprefix("from "), every)

    def _select_by_relation(self, items: list[SceneObject], qualifier: str, every: bool) -> list[SceneObject]:
        found = RELATION.match(qualifier)
        if not found or found.lastgroup == "to":
            return []
        relation = "on" if found.lastgroup == "top" else str(found.lastgroup)
        landmark = qualifier[found.end() + 1 :]
        if relation in ("in", "on"):
            return self._select_by_support(items, (relation,), landmark)
        if relation == "between":
            ends = self.pair(landmark)
            scores = {item.name: _between_score(item, *ends) for item in items if item not in ends}
        else:
            others = self.candidates(landmark).items
            scores = {item.name: max(self._relation_score(item, relation, other) for other in others) for item in items}
        related = [item for item in items if scores.get(item.name, -np.inf) > -np.inf]
        return related if every else sorted(related, key=lambda item: -scores[item.name])[:1]

    def _select_by_support(
        self, items: list[SceneObject], relations: tuple[str, ...], phrase: str
    ) -> list[SceneObject]:
        """Those in or on what the phrase names. A drawer, and what lies in the drawer, are in their cabinet."""
        places = self.candidates(phrase).items
        parts = [part for place in places for part in self._scene.parts(place.name)] if "in" in relations else []

        def is_supported(item: SceneObject) -> bool:
            others = (place for place in (*places, *parts) if place is not item)
            return any(item.is_at(relation, place) for place in others for relation in relations)

        supported = [item for item in items if item in parts or is_supported(item)]
        if supported or "on" not in relations:
            return supported
        # Of a small support, cameras may see only a strip beside what stands on it.
        return [item for item in items if any(item.hides_from_above(place) for place in places if place is not item)]

    def _relation_score(self, item: SceneObject, relation: str, other: SceneObject) -> float:
        """Higher for a nearer object; minus infinity if the relation does not hold."""
        limits = REFERENCE_THRESHOLDS
        if item is other:
            holds = False
        elif relation == "under":
            holds = other.is_at("on", item) or is_at(item, Destination("under", other.name), self._scene)
        elif relation == "beside":
            same_level = abs(item.foot[2] - other.foot[2]) < limits.max_beside_height_m
            holds = same_level and _gap(item, other) < limits.max_beside_gap_m and not other.covers(item.foot)
        else:
            offset = (item.foot - other.foot) * (1, 1, 0)
            min_offset = max(limits.min_direction_offset_m, limits.min_direction_cosine * np.linalg.norm(offset))
            holds = offset @ DIRECTIONS[relation] > min_offset
        return -_gap(item, other) if holds else -np.inf


def _simplified(phrase: str) -> str:
    """Turns "the middle layer of the drawer" into "the middle drawer", and "bottle of wine" into "wine bottle"."""
    layer = rf"\b({POSITION}) (?:layer|level|tier) of (?=the .*(?:drawers?|cabinet)$)"
    phrase = re.sub(layer, r"\1 drawer of ", phrase)
    phrase = re.sub(r"(?<=drawer) of the drawers?$", "", phrase)
    return re.sub(rf"\b({'|'.join(PACKAGES)}) of (?!the )(\w+(?: \w+)?)", r"\2 \1", phrase)


def _require_one_kind(match: PhraseMatch, phrase: str) -> PhraseMatch:
    labels = sorted({item.label for item in match.items})
    if len(labels) > 1:
        raise Refused(f"'{phrase}' could mean {' or '.join(labels)}. Say which.")
    return match


def _clear_winner(
    items: list[SceneObject],
    score: Callable[[SceneObject], float],
    min_lead: float = REFERENCE_THRESHOLDS.min_position_lead_m,
) -> list[SceneObject]:
    """The object with the highest score; none if it is too close to call."""
    ranked = sorted(items, key=score, reverse=True)
    return ranked[:1] if len(ranked) < 2 or score(ranked[0]) - score(ranked[1]) > min_lead else []


def _select_by_position(items: list[SceneObject], position: str) -> list[SceneObject]:
    parents = {item.parent for item in items}
    if len(parents) > 1:  # each cabinet has a top drawer of its own
        siblings = ([item for item in items if item.parent == parent] for parent in sorted(parents))
        return [item for group in siblings for item in _select_by_position(group, position)]
    if position != "middle":
        return _clear_winner(items, lambda item: float(_closed_centroid(item) @ POSITION_AXES[position]))
    widest_axis = np.ptp([_closed_centroid(item) for item in items], axis=0).argmax()
    if len(items) % 2:
        ranked = sorted(items, key=lambda item: _closed_centroid(item)[widest_axis])
        return [ranked[len(items) // 2]]
    if items[0].joint:
        return []
    return _clear_winner(items, lambda item: -abs(item.centroid[1]))  # the one straight ahead of the robot


def _closed_centroid(item: SceneObject) -> Array:
    """A drawer is the left or the middle one by where it is when closed."""
    if item.joint is None:
        return item.centroid
    (closing,) = item.joint.motions(np.array([item.joint.at(0)]))
    return np.asarray(closing[:3, :3] @ item.centroid + closing[:3, 3])


def _gap(item: SceneObject, other: SceneObject) -> float:
    """Between two outlines, along the level line through their bases."""
    direction = (other.foot - item.foot) * (1, 1, 0)
    direction /= max(float(np.linalg.norm(direction)), 1e-9)
    return float((other.outline @ direction).min() - (item.outline @ direction).max())


def _between_score(item: SceneObject, one: SceneObject, other: SceneObject) -> float:
    """Higher near the midpoint of the two; minus infinity outside the circle that has them as its diameter."""
    from_midpoint = float(np.linalg.norm((item.foot - (one.foot + other.foot) / 2)[:2]))
    return -from_midpoint if from_midpoint < np.linalg.norm((one.foot - other.foot)[:2]) / 2 else -np.inf
