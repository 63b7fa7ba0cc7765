"""Referring expressions: which objects a noun phrase names, by kind, colour, size, position, or relation to others."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

from vla_core.descriptions import best_described, closest_shade, contents, of_colours
from vla_core.language import selection
from vla_core.language.grammar import (
    GENERIC_NOUNS,
    JOINT_ADJECTIVES,
    LARGE,
    ORDINALS,
    PART_NOUNS,
    SECTION_NOUNS,
    position_named,
    singular,
)
from vla_core.language.noun_phrases import noun_phrases
from vla_core.language.parser import MAX_CLAUSE_WORDS
from vla_core.language.refusals import Absent, Ambiguous, NotRead
from vla_core.language.selection import Objects
from vla_core.language.syntax import NounPhrase, Qualifier
from vla_core.lexicon import canonical_words
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused

T = TypeVar("T")
LEVELS = ("top", "middle", "bottom")


@dataclass(frozen=True)
class PhraseMatch:
    """The objects that a phrase can mean, and how many of them it asks for."""

    items: tuple[SceneObject, ...]
    count: int | None = 1  # None for all of them

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.items)

    @property
    def is_definite(self) -> bool:
        """Whether it leaves no choice among the objects."""
        return self.count is None or self.count >= len(self.items)

    @property
    def every(self) -> bool:
        return self.count is None

    @property
    def repeats(self) -> int:
        """How often a subgoal for one of the objects is needed; once, for a subgoal that is for all of them."""
        return min(self.count or 1, len(self.items))


def first_not_refused(attempts: Iterable[Callable[[], T]]) -> T:
    """The first result. If all attempts are refused, the first refusal is raised: it is for the plainest parse."""
    refusals = []
    for attempt in attempts:
        try:
            return attempt()
        except Refused as refusal:
            refusals.append(refusal)
    raise refusals[0]


def matching(scene: Scene, phrase: str | NounPhrase) -> list[SceneObject]:
    """All objects that the phrase can mean, of whatever kind."""
    try:
        return list(PhraseResolver(scene).candidates(phrase).items)
    except Refused:
        return []


def find(scene: Scene, phrase: str) -> list[SceneObject]:
    """All objects of the one kind that the phrase names."""
    return list(_require_one_kind(PhraseResolver(scene).candidates(phrase), phrase).items)


class PhraseResolver:
    """Resolves noun phrases, as text or parsed, in one scene. It raises `Absent`, `Ambiguous` or `NotRead`."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._resolve_cached = cache(self._resolve_or_refusal)  # the parses of a clause share most of their phrases

    def candidates(self, phrase: str | NounPhrase) -> PhraseMatch:
        """All objects that the phrase can mean, of whatever kind."""
        if isinstance(phrase, str):
            parses = noun_phrases(phrase) if len(phrase.split()) <= MAX_CLAUSE_WORDS else ()
            if not parses:
                raise NotRead(f"'{phrase}' is not a phrase such as 'the red can next to the box'.")
            return first_not_refused(partial(self.candidates, each) for each in parses)
        outcome = self._resolve_cached(phrase)
        if isinstance(outcome, Refused):
            raise outcome
        return outcome

    def group(self, phrase: NounPhrase) -> PhraseMatch:
        """Objects of one kind, unless the phrase asks for several or says that any will do."""
        match = self.candidates(phrase)
        is_particular = match.count == 1 and phrase.determiner != "indefinite"
        return _require_one_kind(match, phrase.text) if is_particular else match

    def one(self, phrase: str | NounPhrase) -> SceneObject:
        text = phrase if isinstance(phrase, str) else phrase.text
        items = _require_one_kind(self.candidates(phrase), text).items
        if len(items) > 1:
            raise Ambiguous(f"The scene holds {len(items)} of '{text}', and nothing says which is meant.")
        return items[0]

    def pair(self, phrases: Sequence[NounPhrase]) -> tuple[SceneObject, SceneObject]:
        """The two objects after the word "between"."""
        items = [item for phrase in phrases for item in self.group(phrase).items]
        if len(items) != 2 or items[0] is items[1]:
            raise Ambiguous(f"'between {' and '.join(phrase.text for phrase in phrases)}' must name two objects.")
        return items[0], items[1]

    def as_drawer(self, phrase: NounPhrase) -> NounPhrase:
        """For what is opened, or has things in it: "the top X of the cabinet" is a drawer, if nothing is called X.

        Any other phrase is returned as it is.
        """
        is_level = len(phrase.adjectives) == 1 and position_named(phrase.adjectives[0]) in LEVELS
        is_part = [(each.relation, each.negated) for each in phrase.qualifiers] == [("of", False)]
        is_known_part = singular(phrase.name) in (*PART_NOUNS, *SECTION_NOUNS)
        if not (is_level and is_part) or is_known_part or self._described(phrase, ()):
            return phrase
        owners = matching(self.scene, phrase.qualifiers[0].landmarks[0])
        if len(owners) > 1 and all(item.label == "drawer" for item in owners):  # "the top X of the drawers"
            return replace(phrase, name="drawer", qualifiers=())
        drawers = [part for item in owners for part in self.scene.parts(item.name) if part.label == "drawer"]
        return replace(phrase, name="drawer") if len(drawers) > 1 else phrase

    def _resolve_or_refusal(self, phrase: NounPhrase) -> PhraseMatch | Refused:
        try:
            return self._resolve(phrase)
        except Refused as refusal:
            return refusal

    def _resolve(self, phrase: NounPhrase) -> PhraseMatch:
        items = self._described(phrase, phrase.adjectives)
        if not items:
            description = " ".join([*phrase.adjectives, *phrase.colours, phrase.name])
            raise Absent(f"There is no '{description}' in the scene. {contents(self.scene, description)}")
        for qualifier in phrase.qualifiers:
            selected = self._select_by_qualifier(items, qualifier, every=phrase.count != 1 or qualifier.negated)
            items = [item for item in items if (item in selected) != qualifier.negated]
            if not items:
                raise Absent(f"There is no '{phrase.text}' in the scene.")
        if len(items) != phrase.count:
            items = closest_shade(items, phrase.colours)
        if phrase.is_exact and phrase.count and len(items) != phrase.count:
            problem = Ambiguous if len(items) > phrase.count else Absent
            raise problem(f"The scene holds {len(items)} of '{phrase.text}', not {phrase.count}.")
        return PhraseMatch(tuple(items), None if phrase.is_exact else phrase.count)

    def _described(self, phrase: NounPhrase, adjectives: Sequence[str]) -> Objects:
        """The objects whose labels match best. Failing that, the first adjective chooses among what the rest fits."""
        is_plural = singular(phrase.name) != phrase.name
        is_quantified = phrase.count != 1 and not is_plural  # "every pen" is no one's name
        named = [item for item in self.scene.objects if item.name.casefold() == phrase.name]
        named = [] if adjectives or phrase.colours else named
        if named and not is_quantified:
            return named
        words = canonical_words(" ".join([*adjectives, *phrase.colours, phrase.name]))
        if best := best_described(self.scene, words, plural=is_plural or is_quantified):
            return best
        if adjectives:
            return self._select_by_adjective(self._described(phrase, adjectives[1:]), adjectives[0])
        if singular(phrase.name) in GENERIC_NOUNS:
            return of_colours([item for item in self.scene.objects if item.movable], phrase.colours)
        return named

    def _select_by_adjective(self, items: Objects, adjective: str) -> Objects:
        if position := position_named(adjective):
            return selection.by_position(items, position)
        if adjective in ORDINALS:
            return selection.by_ordinal(items, ORDINALS.index(adjective))
        if adjective in JOINT_ADJECTIVES:
            return [item for item in items if self._is_ajar(item) == (adjective == "open")]
        if adjective == "other":  # than what? Only a command can say
            return []
        return selection.by_size(items, largest=bool(re.fullmatch(LARGE, adjective)))

    def _is_ajar(self, item: SceneObject) -> bool:
        return any(part.ajar for part in (item, *self.scene.parts(item.name)))

    def _select_by_qualifier(self, items: Objects, qualifier: Qualifier, every: bool) -> Objects:
        relation = qualifier.relation
        if relation == "position":
            return selection.by_position(items, qualifier.position)
        if relation == "between":
            ranked = selection.between(items, *self.pair(qualifier.landmarks))
            return ranked if every else ranked[:1]
        (landmark,) = qualifier.landmarks
        if relation == "centre":
            return selection.at_centre_of(items, self.one(landmark))
        if relation in ("nearest", "farthest"):
            return selection.by_distance(items, self.one(landmark), nearest=relation == "nearest")
        others = self.candidates(self.as_drawer(landmark) if relation == "in" else landmark)
        if relation == "of":
            return [item for item in items if item.parent in others.names]
        if relation in ("in", "on", "from"):
            relations = ("in", "on") if relation == "from" else (relation,)
            return selection.by_support(items, relations, others.items, self.scene)
        ranked = selection.by_relation(items, relation, others.items, self.scene)
        return ranked if every else ranked[:1]


def _require_one_kind(match: PhraseMatch, text: str) -> PhraseMatch:
    labels = sorted({item.label for item in match.items})
    if len(labels) > 1:
        raise Ambiguous(f"'{text}' could mean {' or '.join(labels)}. Say which.")
    return match
