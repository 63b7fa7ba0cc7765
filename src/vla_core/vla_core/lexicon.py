"""The lexicon: synonyms and related words, so that a phrase finds an object whose label is worded otherwise."""

import re
from enum import IntEnum

from vla_core.language.grammar import singular

# Patterns and their canonical form. Labels and phrases are both rewritten with them.
SYNONYMS = {
    r"fry(?:ing)? ?pan|skillet": "frying pan",
    r"barbe[cq]ue": "bbq",
    r"gray": "grey",
    r"dark": "black",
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
COLOURS = {"black", "white", "grey", "silver", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown"}
PACKAGES = ("box", "can", "tin", "bottle", "carton", "jar", "pack", "package", "packet", "container", "tub", "stick")
GROCERIES = re.compile(r"soup|sauce|cheese|butter|pudding|cookie|milk|juice|ketchup|dressing|mayo|(?:pop)?corn|cereal")


class LabelMatch(IntEnum):
    """How well a phrase's words match a label. A higher value is a closer match."""

    NONE = 0
    RELATED = 1  # another noun for it: "cup" for a mug, "cookie box" for cookies, "wine" for a wine bottle
    RELATED_SAME_COLOURS = 2
    NOUN = 3  # the label's own noun, and no adjective that it lacks
    NOUN_SAME_COLOURS = 4
    EXACT = 5


def canonical_words(text: str) -> list[str]:
    """The words in canonical form: singular, and with synonyms replaced."""
    plain = " ".join(singular(word) for word in re.split(r"[ -]+", text) if word != "and")
    for forms, canonical in SYNONYMS.items():
        plain = re.sub(rf"\b(?:{forms})\b", canonical, plain)
    return plain.split()


def match_label(asked: list[str], label: str) -> LabelMatch:
    """`asked` holds a phrase's canonical words."""
    label_words = canonical_words(label)
    if not (asked and label_words):
        return LabelMatch.NONE
    *adjectives, noun = asked
    known = set(label_words).union(*(IMPLIED_ADJECTIVES.get(word, ()) for word in label_words))
    if not set(adjectives) <= known:
        return LabelMatch.NONE
    label_noun = label_words[-1]
    asked_colours = COLOURS & set(asked)
    same_colours = asked_colours == COLOURS & known
    if noun == label_noun:
        if set(label_words) <= set(asked):
            return LabelMatch.EXACT
        return LabelMatch.NOUN_SAME_COLOURS if asked_colours and same_colours else LabelMatch.NOUN
    names_package = noun in PACKAGES and bool(adjectives and GROCERIES.fullmatch(label_noun))
    names_contents = label_noun in PACKAGES and label_words[-2:-1] == [noun] and noun not in COLOURS
    if names_package or names_contents or label_noun in RELATED_NOUNS.get(noun, ()):
        return LabelMatch.RELATED_SAME_COLOURS if same_colours else LabelMatch.RELATED
    return LabelMatch.NONE
