"""What everyday words mean, so that a phrase finds an object whose label is worded otherwise."""

import re

from vla_core.language.grammar import singular

# Spellings of one thing. Labels and phrases both pass through them.
SAME = {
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
NEAR = {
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
IMPLIED = {"porcelain": {"white"}, "ceramic": {"white"}, "mug": {"coffee"}, "ramekin": {"small"}}
COLOURS = {"black", "white", "grey", "silver", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown"}
PACKAGES = ("box", "can", "tin", "bottle", "carton", "jar", "pack", "package", "packet", "container", "tub", "stick")
GROCERIES = re.compile(r"soup|sauce|cheese|butter|pudding|cookie|milk|juice|ketchup|dressing|mayo|(?:pop)?corn|cereal")


def words_of(text: str) -> list[str]:
    plain = " ".join(singular(word) for word in re.split(r"[ -]+", text) if word != "and")
    for forms, usual in SAME.items():
        plain = re.sub(rf"\b(?:{forms})\b", usual, plain)
    return plain.split()


def closeness(asked: list[str], label: str) -> int:
    """0 if the words cannot mean the label; more for a closer match."""
    own = words_of(label)
    if not (asked and own):
        return 0
    known = set(own).union(*(IMPLIED.get(word, ()) for word in own))
    *qualities, noun = asked
    if noun == own[-1] and set(qualities) <= known:
        same_colours = bool(COLOURS & set(asked)) and COLOURS & set(asked) == COLOURS & known
        return 5 if set(own) <= set(asked) else 4 if same_colours else 3
    packaged = noun in PACKAGES and bool(qualities and GROCERIES.fullmatch(own[-1]))  # "the cookie box"
    contents = own[-1] in PACKAGES and own[-2:-1] == [noun] and noun not in COLOURS  # "the wine"
    if not (set(qualities) <= known and (packaged or contents or own[-1] in NEAR.get(noun, ()))):
        return 0
    return 2 if COLOURS & set(asked) == COLOURS & known else 1
