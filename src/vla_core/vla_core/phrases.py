"""Which objects a phrase names: by kind, colour, size, position, or relation to others."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

import numpy as np

from vla_core.geometry import Array
from vla_core.language.grammar import MAX_CLAUSE_WORDS, RELATION, singular
from vla_core.language.spatial_relations import DIRECTIONS, Destination, is_at
from vla_core.lexicon import PACKAGES, closeness, words_of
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
AXES = {**DIRECTIONS, "top": np.array([0, 0, 1.0]), "bottom": np.array([0, 0, -1.0])}
SIZES = {r"(?:bigg?|large?|tall)(?:e?r|e?st)?": 1, r"(?:small|short)(?:er|est)?|little": -1}
ORDINALS = ("first", "second", "third", "fourth")  # drawers, from the top
DETERMINER = re.compile(
    r"(?P<every>(?:both|all|each|every)(?: of)? )?(?:(?:the|an?|my|its|one(?: of the)?|that|this|these|those) )?"
    r"(?:(?P<number>two|three|four|[234]) )?(?P<rest>.+)"
)
NUMBERS = {"two": 2, "three": 3, "four": 4, "2": 2, "3": 3, "4": 4}
LINK = re.compile(
    r",? (?:(?:that|which) (?:is|are) |that's )?(?:(?:sitting|lying|standing|located|placed|resting) )?(?P<not>not )?"
    r"(?=(?:from|out of|off|of|at|closest|nearest|farthest|furthest)\b|"
    + re.sub(r"\?P<\w+>", "?:", RELATION.pattern)
    + ")"
)
CENTRE = re.compile(
    r"(?:in|at|from|on) (?:the )?(?:(?P<before>.+) (?:cent(?:er|re)|middle)|(?:cent(?:er|re)|middle) of (?P<after>.+))"
)
MAX_LINKS, MAX_LISTED = 8, 10
APART = 0.02  # m by which one object must be more so than the next
NEXT_TO = 0.2  # m between two outlines, at most

T = TypeVar("T")


@dataclass(frozen=True)
class PhraseMatch:
    items: tuple[SceneObject, ...]
    every: bool = False  # otherwise any one of them will do


def first_that_holds(attempts: Iterator[Callable[[], T]]) -> T:
    """If none does, the first one's refusal stands: it is the plainest reading."""
    refusals = []
    for attempt in attempts:
        try:
            return attempt()
        except Refused as refusal:
            refusals.append(refusal)
    raise refusals[0]


def position_named(word: str) -> str:
    return next((name for name, forms in POSITIONS.items() if re.fullmatch(forms, word)), "")


def matching(scene: Scene, phrase: str) -> list[SceneObject]:
    """All that the phrase can mean, of whatever kind."""
    try:
        return list(PhraseResolver(scene).candidates(phrase).items)
    except Refused:
        return []


def find(scene: Scene, phrase: str) -> list[SceneObject]:
    """All objects of the one kind that the phrase names."""
    return list(_of_one_kind(PhraseResolver(scene).candidates(phrase), phrase).items)


class PhraseResolver:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._outcome = scene, cache(self._attempt)

    def groups(self, phrase: str) -> list[PhraseMatch]:
        """One for each entry of a list, such as "the can and both pens"."""

        def split(at: re.Match[str]) -> list[PhraseMatch]:
            return [self.group(phrase[: at.start()].removeprefix("both the ")), *self.groups(phrase[at.end() :])]

        splits = [partial(split, at) for at in re.finditer(r",? and |, ", phrase)]
        if len(splits) > MAX_LISTED:
            raise Refused(f"A list may name at most {MAX_LISTED} things.")
        whole = [lambda: [self.group(phrase)]]
        return first_that_holds(iter(splits[:2] + whole if re.search(r" and the |,", phrase) else whole + splits[:2]))

    def group(self, phrase: str) -> PhraseMatch:
        found = self.candidates(phrase)
        return found if found.every else _of_one_kind(found, phrase)

    def one(self, phrase: str) -> SceneObject:
        items = _of_one_kind(self.candidates(phrase), phrase).items
        if len(items) > 1:
            raise Refused(f"The scene holds {len(items)} of '{phrase}', and nothing says which is meant.")
        return items[0]

    def pair(self, phrase: str) -> tuple[SceneObject, SceneObject]:
        items = [item for found in self.groups(phrase) for item in found.items]
        if len(items) != 2:
            raise Refused(f"'between {phrase}' must name two objects.")
        return items[0], items[1]

    def candidates(self, phrase: str) -> PhraseMatch:
        found = self._outcome(phrase)
        if isinstance(found, Refused):
            raise found
        return found

    def _attempt(self, phrase: str) -> PhraseMatch | Refused:
        # "The middle layer of the drawer" is a drawer, and "the bottle of wine" a wine bottle.
        phrase = re.sub(
            rf"\b({POSITION}) (?:layer|level|tier) of (?=the .*(?:drawers?|cabinet)$)", r"\1 drawer of ", phrase
        )
        phrase = re.sub(r"(?<=drawer) of the drawers?$", "", phrase)
        phrase = re.sub(rf"\b({'|'.join(PACKAGES)}) of (?!the )(\w+(?: \w+)?)", r"\2 \1", phrase)
        links = [partial(self._qualified, phrase, link) for link in LINK.finditer(phrase)]
        if len(links) > MAX_LINKS or len(phrase.split()) > MAX_CLAUSE_WORDS:
            return Refused(f"A phrase may have at most {MAX_CLAUSE_WORDS} words and {MAX_LINKS} relations.")
        try:
            return first_that_holds(iter([*links, partial(self._plain, phrase)]))
        except Refused as refusal:
            return refusal

    def _plain(self, phrase: str) -> PhraseMatch:
        parts = DETERMINER.fullmatch(phrase)
        rest = parts["rest"] if parts else ""
        if named := [item for item in self._scene.objects if item.name.casefold() == rest]:
            return PhraseMatch(tuple(named))
        items = self._described(rest)
        if not (parts and items):
            raise Refused(f"There is no '{rest}' in the scene. {self._scene.contents()}")
        number, noun = NUMBERS.get(parts["number"]) or 2 * phrase.startswith("both"), rest.split()[-1]
        if number and len(items) != number:
            raise Refused(f"The scene holds {len(items)} of '{rest}', not {number}.")
        plural = singular(noun) != noun and "one of" not in phrase and len(items) > 1
        return PhraseMatch(tuple(items), bool(parts["every"]) or plural)

    def _described(self, words: str) -> list[SceneObject]:
        asked, objects = words_of(words), self._scene.objects
        labels = {item.name: item.label for item in objects}
        scores = [closeness(asked, f"{labels.get(item.parent, '')} {item.label}") for item in objects]
        if max(scores, default=0):
            return [item for item, score in zip(objects, scores, strict=True) if score == max(scores)]
        if asked[-1:] in (["object"], ["thing"], ["item"]) and len(asked) == 1:
            return [item for item in objects if item.movable]
        first, _, rest = words.partition(" ")
        if not rest or not (items := self._described(rest)):
            return []
        if position := position_named(first):
            return _extreme(items, position)
        if first in ORDINALS and all(item.joint for item in items):
            return sorted(items, key=lambda item: -item.centroid[2])[ORDINALS.index(first) :][:1]
        if first in ("open", "opened", "closed"):
            return [item for item in items if self._ajar(item) == (first != "closed")]
        sign = next((sign for forms, sign in SIZES.items() if re.fullmatch(forms, first)), 0)
        return _best(items, lambda item: sign * float(np.linalg.norm(item.bounds.size)), 0.005) if sign else []

    def _ajar(self, item: SceneObject) -> bool:
        return any(part.ajar for part in (item, *self._scene.parts(item.name)))

    def _qualified(self, phrase: str, link: re.Match[str]) -> PhraseMatch:
        found, quality = self.candidates(phrase[: link.start()]), phrase[link.end() :]
        kept = self._having(list(found.items), quality, found.every)
        items = tuple(item for item in found.items if (item in kept) != bool(link["not"]))
        if not items:
            raise Refused(f"There is no '{re.sub(r'^the ', '', phrase)}' in the scene.")
        return replace(found, items=items)

    def _having(self, items: list[SceneObject], quality: str, every: bool) -> list[SceneObject]:
        if side := re.fullmatch(rf"(?:at|in|on|to|from) (?:the )?(?:far )?({POSITION})(?: side)?", quality):
            return _extreme(items, position_named(side[1]))
        if centre := CENTRE.fullmatch(quality):
            middle = self.one(centre["before"] or centre["after"]).bounds.centre
            return _best(items, lambda item: -float(np.linalg.norm((item.foot - middle)[:2])))
        if owner := re.fullmatch(r"of (.+)", quality):
            owners = [item.name for item in self.candidates(owner[1]).items]
            return [item for item in items if item.parent in owners]
        if distance := re.fullmatch(r"(?:(?P<near>closest|nearest)(?: to)?|f[au]rthest from) (?P<other>.+)", quality):
            other, sign = self.one(distance["other"]), -1 if distance["near"] else 1
            return _best([item for item in items if item is not other], lambda item: sign * _gap(item, other))
        if source := re.fullmatch(r"(?:from (?=the |an? )|out of |off(?: of)? |at )(.+)", quality):
            return self._resting(items, ("in", "on"), source[1])
        quality = quality.removeprefix("from ")
        if not (relation := RELATION.match(quality)) or relation.lastgroup == "to":
            return []
        kind, other_words = str(relation.lastgroup), quality[relation.end() + 1 :]
        if kind in ("in", "on", "top"):
            return self._resting(items, ("on",) if kind == "top" else (kind,), other_words)
        if kind == "between":
            ends = self.pair(other_words)
            scores = {item.name: _betweenness(item, *ends) for item in items if item not in ends}
        else:
            others = self.candidates(other_words).items
            scores = {item.name: max(self._nearness(item, kind, other) for other in others) for item in items}
        near = [item for item in items if scores.get(item.name, -np.inf) > -np.inf]
        return near if every else sorted(near, key=lambda item: -scores[item.name])[:1]

    def _resting(self, items: list[SceneObject], relations: tuple[str, ...], phrase: str) -> list[SceneObject]:
        places = self.candidates(phrase).items
        parts = [part for place in places for part in self._scene.parts(place.name) if "in" in relations]
        return [
            item
            for item in items
            if item in parts
            or any(item is not place and item.is_at(how, place) for place in (*places, *parts) for how in relations)
        ]

    def _nearness(self, item: SceneObject, kind: str, other: SceneObject) -> float:
        offset = (item.foot - other.foot) * (1, 1, 0)
        if item is other:
            holds = False
        elif kind == "under":
            holds = other.is_at("on", item) or is_at(item, Destination("under", other.name), self._scene)
        elif kind == "beside":
            holds = _gap(item, other) < NEXT_TO and abs(item.foot[2] - other.foot[2]) < 0.08
            holds = holds and not other.covers(item.foot)
        else:
            holds = offset @ DIRECTIONS[kind] > max(APART, 0.3 * np.linalg.norm(offset))
        return -_gap(item, other) if holds else -np.inf


def _of_one_kind(found: PhraseMatch, phrase: str) -> PhraseMatch:
    if len(labels := sorted({item.label for item in found.items})) > 1:
        raise Refused(f"'{phrase}' could mean {' or '.join(labels)}. Say which.")
    return found


def _best(items: list[SceneObject], score: Callable[[SceneObject], float], apart: float = APART) -> list[SceneObject]:
    """Nothing, where it is too close to call."""
    ranked = sorted(items, key=score, reverse=True)
    return ranked[:1] if len(ranked) < 2 or score(ranked[0]) - score(ranked[1]) > apart else []


def _extreme(items: list[SceneObject], position: str) -> list[SceneObject]:
    """Each cabinet has a top drawer of its own."""
    if len(parents := {item.parent for item in items}) > 1:
        families = ([item for item in items if item.parent == parent] for parent in sorted(parents))
        return [item for family in families for item in _extreme(family, position)]
    if position != "middle":
        return _best(items, lambda item: float(_home(item) @ AXES[position]))
    spread = np.ptp([_home(item) for item in items], axis=0)
    ranked = sorted(items, key=lambda item: _home(item)[spread.argmax()])
    if len(items) % 2:
        return [ranked[len(items) // 2]]
    return _best(items, lambda item: -abs(item.centroid[1])) if not items[0].joint else []  # straight ahead


def _home(item: SceneObject) -> Array:
    """A drawer is the left or the middle one by where it is when shut."""
    if item.joint is None:
        return item.centroid
    (shut,) = item.joint.motions(np.array([item.joint.at(0)]))
    return np.asarray(shut[:3, :3] @ item.centroid + shut[:3, 3])


def _gap(item: SceneObject, other: SceneObject) -> float:
    way = (other.foot - item.foot) * (1, 1, 0)
    way /= max(float(np.linalg.norm(way)), 1e-9)
    return float((other.outline @ way).min() - (item.outline @ way).max())


def _betweenness(item: SceneObject, one: SceneObject, other: SceneObject) -> float:
    off_middle = float(np.linalg.norm((item.foot - (one.foot + other.foot) / 2)[:2]))
    return -off_middle if off_middle < np.linalg.norm((one.foot - other.foot)[:2]) / 2 else -np.inf
