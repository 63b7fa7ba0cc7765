"""Descriptions: which objects a noun with its colours fits best, and what a scene holds, in words."""

from collections.abc import Sequence
from typing import TypeVar

from vla_core.colours import ColourMatch, match_colours
from vla_core.lexicon import UNKNOWN_LABEL, LabelMatch, canonical_words, known_colours, match_label, split_colours
from vla_core.scene import Scene, SceneObject

Score = TypeVar("Score", ColourMatch, tuple[int, ...])


def best_described(scene: Scene, words: list[str], plural: bool = False) -> list[SceneObject]:
    """The objects that canonical words fit best: by the noun, then the colours, then the rest of the label.

    The rest of the label does not count for a plural: "the pens" are a "pen" and a "felt pen" alike.
    """
    colours, _ = split_colours(words)
    labels = {item.name: item.label for item in scene.objects}
    fits: list[tuple[SceneObject, tuple[int, ...]]] = []
    for item in scene.objects:
        label = f"{labels[item.parent]} {item.label}" if item.parent in labels else item.label
        label_match = match_label(words, label)
        if label_match and (colour_match := match_colours(colours, known_colours(label, item.colours))):
            is_exact = label_match is LabelMatch.EXACT and not plural
            fits.append((item, (label_match >= LabelMatch.NOUN, colour_match, is_exact)))
    return _best(fits)


def of_colours(items: Sequence[SceneObject], colours: Sequence[str]) -> list[SceneObject]:
    """Those that the colours fit best; all of them, for no colours."""
    fits = [(item, match_colours(colours, _colours(item))) for item in items]
    return _best([(item, match) for item, match in fits if match])


def closest_shade(items: Sequence[SceneObject], colours: Sequence[str]) -> list[SceneObject]:
    """Of objects that the colours fit, the black ones for "black", and the grey ones only if there are none."""
    asked = set(colours)
    return _best([(item, (len(asked & set(_colours(item)[:1])), len(asked & set(_colours(item))))) for item in items])


def in_colour(item: SceneObject) -> str:
    """Its label, after its colours unless the label states them."""
    stated, _ = split_colours(item.label.split())
    return item.label if stated else f"{' and '.join(_colours(item))} {item.label}".strip()


def contents(scene: Scene, absent: str = "") -> str:
    """A sentence for messages. If only the colours of what is `absent` are wrong, it says which there are."""
    colours, words = split_colours(canonical_words(absent))
    if colours and (same_kind := best_described(scene, words)):
        return f"Of that kind it holds: {', '.join(sorted(set(map(in_colour, same_kind))))}."
    labels = [item.label for item in scene.objects]
    entries = sorted(set(labels) - {UNKNOWN_LABEL})
    if unnamed := labels.count(UNKNOWN_LABEL):
        entries.append(f"{count_of_objects(unnamed)} that could not be named")
    return f"It holds: {', '.join(entries)}."


def count_of_objects(count: int) -> str:
    return "1 object" if count == 1 else f"{count} objects"


def _colours(item: SceneObject) -> tuple[str, ...]:
    return known_colours(item.label, item.colours)


def _best(scored: Sequence[tuple[SceneObject, Score]]) -> list[SceneObject]:
    highest = max((score for _, score in scored), default=None)
    return [item for item, score in scored if score == highest]
