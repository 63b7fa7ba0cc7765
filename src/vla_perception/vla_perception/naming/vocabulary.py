"""The general vocabulary: which everyday names count for a phrase, and which are its rivals."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from vla_core.lexicon import canonical_words

Structure = Literal["", "open", "jointed", "slender"]  # what depth shows of an object; nothing is concluded from ""
# The diagonals, in metres, of what can be seen of an object in each class. A picture alone shows no scale.
SIZE_CLASSES_M = {"small": (0.0, 0.10), "medium": (0.055, 0.21), "large": (0.18, np.inf)}
USUAL_SIZE_CLASSES = ("medium", "large")
TAG = re.compile(r" \[(\w+)\]")
PACKAGE_NOUNS = ("can", "box", "bottle", "carton", "jar", "bag")
# What is sold in a package, and is asked for without it: "the soup" is a can of soup.
PACKAGED_GOODS = re.compile(
    r"soup|sauce|paste|bean|pea|tuna|meat|ketchup|mustard|mayo(?:nnaise)?|dressing|oil|vinegar|syrup|honey|jam|salt|spice"
    r"|milk|cream|cheese|butter|yogh?urt|pudding|jelly|jello|gelatin|juice|soda|water|beer|wine|tea|coffee|cocoa"
    r"|cereal|oat|rice|pasta|noodle|flour|sugar|cracker|cookie|chip|crisp|popcorn|raisin|candy|snack"
    r"|soap|shampoo|lotion|detergent|cleaner|bleach|glue|paint|medicine|pill|vitamin|wipe|tissue"
)


@dataclass(frozen=True)
class _Kind:
    """One line of the vocabulary."""

    names: tuple[str, ...]
    tags: frozenset[str]

    @property
    def sizes(self) -> tuple[float, float]:
        lows, highs = zip(
            *map(SIZE_CLASSES_M.__getitem__, self.tags & SIZE_CLASSES_M.keys() or USUAL_SIZE_CLASSES), strict=True
        )
        return min(lows), max(highs)


@dataclass(frozen=True, eq=False)
class PhraseSenses:
    """How a phrase stands to the vocabulary."""

    wordings: tuple[str, ...]  # the phrase, and its synonyms and special cases. The best of them gives its score
    is_rival: NDArray[np.bool_]  # for each of `everyday_names`: neither those, nor a more general name
    structures: frozenset[str] | None  # that such a thing may have; None if the vocabulary does not know it
    sizes: tuple[float, float]  # m, the least and the greatest

    def may_have(self, structure: Structure) -> bool:
        return self.structures is None or structure in self.structures


@cache
def _kinds() -> tuple[_Kind, ...]:
    lines = files(__package__).joinpath("everyday_objects.txt").read_text(encoding="utf-8").splitlines()
    return tuple(
        _Kind(tuple(TAG.sub("", line).split(", ")), frozenset(TAG.findall(line)))
        for line in lines
        if line and not line.startswith("#")
    )


@cache
def everyday_names() -> tuple[str, ...]:
    return tuple(name for kind in _kinds() for name in kind.names)


@cache
def names_with(structure: Structure) -> NDArray[np.bool_]:
    """For each of `everyday_names`, whether such a thing can have that structure."""
    return np.array([not structure or structure in kind.tags for kind in _kinds() for _ in kind.names])


@cache
def everyday_sizes() -> NDArray[np.float64]:
    """The least and the greatest size for each of `everyday_names`: (2, names)."""
    return np.array([kind.sizes for kind in _kinds() for _ in kind.names]).T


@lru_cache(maxsize=256)
def senses_of(phrase: str) -> PhraseSenses:
    wordings = [phrase]
    if PACKAGED_GOODS.fullmatch(_words(phrase)[-1]):
        wordings += [f"{phrase} {package}" for package in PACKAGE_NOUNS]
    special = [kind for kind in _kinds() if any(is_special_case(name, phrase) for name in kind.names)]
    general = [
        kind for kind in _kinds() if any(is_special_case(each, name) for each in wordings for name in kind.names)
    ]
    related = special or general
    return PhraseSenses(
        wordings=tuple(dict.fromkeys([*wordings, *(name for kind in special for name in kind.names)])),
        is_rival=np.array([kind not in special and kind not in general for kind in _kinds() for _ in kind.names]),
        structures=frozenset().union(*(kind.tags for kind in related)) if related else None,
        sizes=(min(kind.sizes[0] for kind in special), max(kind.sizes[1] for kind in special))
        if special
        else (0, np.inf),
    )


def is_special_case(phrase: str, of: str) -> bool:
    """As "soda can" is of "can", and of itself."""
    ending = _words(of)
    return _words(phrase)[-len(ending) :] == ending


@lru_cache(maxsize=2048)
def _words(phrase: str) -> tuple[str, ...]:
    """Canonical, with the head noun last: "box of tea" is "tea box". A hyphenated word stays one."""
    head, _, contents = phrase.replace("-", "").partition(" of ")
    return tuple(canonical_words(f"{contents} {head}".strip())) or (phrase,)
