"""The lexicon: spellings and word order, so that a phrase finds an object whose label is worded a little otherwise.

Other names for a thing do not belong here. A model reads those.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import zip_longest

from vla_core.colours import COLOUR_NAMES
from vla_core.language.grammar import PART_NOUNS, singular

UNKNOWN_LABEL = "unknown object"  # of what perception could not name: an obstacle, which no phrase means
# Patterns and their canonical form. Labels and phrases are both rewritten with them.
VARIANTS = {
    r"wood": "wooden",
    r"microwave oven": "microwave",
    r"garbage|rubbish|waste": "trash",
    r"trash can|dustbin": "trash bin",  # which "the can" must not name
    r"book ?shelf": "shelf",  # nor "the book" this
    r"hot ?plate": "stove",  # nor "the plate" this
    r"block": "cube",
}
# What a word may also stand for, when the scene has nothing by that very name.
RELATED_NOUNS = {
    "cup": ("mug",),
    "mug": ("cup",),
    "table": ("desk", "floor"),
    "desk": ("table",),
}
COLOURS = set(COLOUR_NAMES)
ANY_COLOUR = "(?:" + "|".join(COLOUR_NAMES) + ")"
COLOUR_LIST = re.compile(rf"\b({ANY_COLOUR})(?:,? and |, |-and-|-)(?={ANY_COLOUR}\b(?:,| and |-| \w))")
# Names in which a colour word says what is inside, and not how the package looks.
COLOUR_IN_NAME = re.compile(
    r"orange (?:juice|soda|marmalade)|(?:red|white) wine|(?:green|black) tea|(?:black|white) pepper"
    r"|(?:brown|white) (?:sugar|rice)|(?:green|black|red) bean"
)
PACKAGES = ("box", "can", "tin", "bottle", "carton", "jar", "pack", "package", "packet", "container", "tub", "stick")
PACKAGE_OF = re.compile(rf"\b((?:{'|'.join(PACKAGES)})(?:e?s)?) of (?!(?:the|an?|my) )")


class LabelMatch(IntEnum):
    """How well a phrase's words match a label. A higher value is a closer match."""

    NONE = 0
    RELATED = 1  # another noun for it: "cup" for a mug, or "wine" for a wine bottle
    NOUN = 2  # the label's own noun, and no adjective that it lacks
    EXACT = 3


def join_colours(text: str) -> str:
    """Turns "gray and white mug" into "grey white mug", so that the "and" divides no list."""
    return COLOUR_LIST.sub(r"\1 ", re.sub(r"\bgray\b", "grey", text))


def head_noun_last(text: str) -> str:
    """Turns "bottle of wine" into "wine bottle"."""
    package = PACKAGE_OF.search(text)
    return f"{text[: package.start()]}{text[package.end() :]} {package[1]}" if package else text


def canonical_words(text: str) -> list[str]:
    """The words in canonical form: singular, in one spelling, and with the head noun last."""
    plain = " ".join(singular(word) for word in re.split(r"[ -]+", head_noun_last(join_colours(text))) if word != "and")
    for forms, canonical in VARIANTS.items():
        plain = re.sub(rf"\b(?:{forms})\b", canonical, plain)
    return plain.split()


def split_colours(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The colours that canonical words ask for, and the other words. An orange and orange juice ask for none."""
    colours: list[str] = []
    others: list[str] = []
    for word, following in zip_longest(words, words[1:]):
        is_colour = word in COLOURS and following and not COLOUR_IN_NAME.fullmatch(f"{word} {following}")
        (colours if is_colour else others).append(word)
    return colours, others


def known_colours(label: str, measured: Sequence[str]) -> tuple[str, ...]:
    """Those that the label states; failing that, those that were measured."""
    stated, _ = split_colours(canonical_words(label))
    return tuple(stated or measured)


def match_label(asked: list[str], label: str) -> LabelMatch:
    """`asked` holds a phrase's canonical words. Its colours are left to `match_colours`."""
    label_words = canonical_words(label)
    if not (asked and label_words) or label == UNKNOWN_LABEL:
        return LabelMatch.NONE
    _, (*adjectives, noun) = split_colours(asked)
    if not set(adjectives) <= set(label_words):
        return LabelMatch.NONE
    label_noun = label_words[-1]
    if noun == label_noun:
        return LabelMatch.EXACT if set(label_words) <= set(asked) else LabelMatch.NOUN
    # A package stands for its contents, and a part for its whole.
    names_owner = label_noun in PACKAGES + PART_NOUNS and label_words[-2:-1] == [noun] and noun not in COLOURS
    return LabelMatch.RELATED if names_owner or label_noun in RELATED_NOUNS.get(noun, ()) else LabelMatch.NONE
