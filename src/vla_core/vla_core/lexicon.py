"""The lexicon: synonyms and related words, so that a phrase finds an object whose label is worded otherwise."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import zip_longest

from vla_core.colours import COLOUR_NAMES, match_colours
from vla_core.language.grammar import phrase_names_label, singular
from vla_core.scene import SceneObject

UNKNOWN_LABEL = "unknown object"  # of what perception could not name: an obstacle, which no phrase means
# Patterns and their canonical form. Labels and phrases are both rewritten with them.
SYNONYMS = {
    r"fry(?:ing)? ?pan|skillet": "frying pan",
    r"barbe[cq]ue": "bbq",
    r"gray": "grey",
    r"dark": "black",
    r"violet|lilac": "purple",
    r"navy(?: blue)?": "blue",
    r"wood": "wooden",
    r"catsup|tomato ketchup": "ketchup",
    r"mayonnaise": "mayo",
    r"biscuit": "cookie",
    r"stove ?top|cook ?top|hob|cooker|(?:stove )?burner|hot ?plate": "stove",
    r"microwave oven": "microwave",
    r"coffee (?:maker|pot)|espresso (?:maker|pot)|mocha pot": "moka pot",
    r"organi[sz]er": "caddy",
    r"cupboard|dresser|chest of drawer": "cabinet",
    r"garbage|rubbish|waste": "trash",
    r"trash can|dustbin": "trash bin",
    r"cabinet shelf|book ?shelf|shelving unit": "shelf",
    r"dial": "knob",
    r"block": "cube",
}
# What a word may also stand for, when the scene has nothing by that very name.
RELATED_NOUNS = {
    "cup": ("mug",),
    "mug": ("cup",),
    "dish": ("plate", "bowl"),
    "oven": ("microwave",),
    "cabinet": ("shelf",),
    "table": ("desk", "floor"),
    "desk": ("table",),
    "counter": ("table",),
    "tabletop": ("table", "desk"),
    "kettle": ("pot",),
}
# Adjectives that a word of a label implies.
IMPLIED_ADJECTIVES = {"porcelain": {"white"}, "ceramic": {"white"}, "mug": {"coffee"}, "ramekin": {"small"}}
COLOURS = set(COLOUR_NAMES)
# Names in which a colour word says what is inside, and not how the package looks.
COLOUR_IN_NAME = re.compile(
    r"orange (?:juice|soda|marmalade)|(?:red|white) wine|(?:green|black) tea|(?:black|white) pepper"
    r"|(?:brown|white) (?:sugar|rice)|(?:green|black|red) bean"
)
PACKAGES = ("box", "can", "tin", "bottle", "carton", "jar", "pack", "package", "packet", "container", "tub", "stick")
GROCERIES = re.compile(r"soup|sauce|cheese|butter|pudding|cookie|milk|juice|ketchup|dressing|mayo|(?:pop)?corn|cereal")


class LabelMatch(IntEnum):
    """How well a phrase's words match a label. A higher value is a closer match."""

    NONE = 0
    RELATED = 1  # another noun for it: "cup" for a mug, "cookie box" for cookies, "wine" for a wine bottle
    NOUN = 2  # the label's own noun, and no adjective that it lacks
    EXACT = 3


def canonical_words(text: str) -> list[str]:
    """The words in canonical form: singular, and with synonyms replaced."""
    plain = " ".join(singular(word) for word in re.split(r"[ -]+", text) if word != "and")
    for forms, canonical in SYNONYMS.items():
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
    """Those that the label states or implies; failing that, those that were measured."""
    words = canonical_words(label)
    stated, _ = split_colours(words)
    return tuple(stated or sorted(COLOURS & _implied_adjectives(words)) or measured)


def phrase_names_object(phrase: str, item: SceneObject) -> bool:
    """Whether a plain name fits the object: "white box" fits a white "box", but "pen" does not fit a "pen holder"."""
    colours, words = split_colours([word for word in phrase.split() if word != "and"])
    fits_colours = match_colours(colours, known_colours(item.label, item.colours))
    return bool(fits_colours) and phrase_names_label(" ".join(words), item.label)


def match_label(asked: list[str], label: str) -> LabelMatch:
    """`asked` holds a phrase's canonical words. Its colours are left to `match_colours`."""
    label_words = canonical_words(label)
    if not (asked and label_words) or label == UNKNOWN_LABEL:
        return LabelMatch.NONE
    _, (*adjectives, noun) = split_colours(asked)
    if not set(adjectives) <= set(label_words) | _implied_adjectives(label_words):
        return LabelMatch.NONE
    label_noun = label_words[-1]
    if noun == label_noun:
        return LabelMatch.EXACT if set(label_words) <= set(asked) else LabelMatch.NOUN
    names_package = noun in PACKAGES and bool(adjectives and GROCERIES.fullmatch(label_noun))
    names_contents = label_noun in PACKAGES and label_words[-2:-1] == [noun] and noun not in COLOURS
    if names_package or names_contents or label_noun in RELATED_NOUNS.get(noun, ()):
        return LabelMatch.RELATED
    return LabelMatch.NONE


def _implied_adjectives(label_words: Sequence[str]) -> set[str]:
    return {adjective for word in label_words for adjective in IMPLIED_ADJECTIVES.get(word, ())}
