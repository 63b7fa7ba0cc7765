"""The kinds of thing that sentences speak of, for a detector to look for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from vla_core.language.grammar import RELATION, singular
from vla_core.lexicon import COLOURS
from vla_core.phrases import NUMBERS, ORDINALS, POSITION, SIZES

MOST_KINDS = 64
END = re.compile(
    rf"[,.;:!?]|{RELATION.pattern}|\b(?:and|or|but|then|except|from|at|of|off|out|up|down|away|over|with|without|while"
    r"|that|which|is|are|alone|please|first|again|closest|nearest|f[au]rthest|slowly|carefully|gently)\b"
)
START = re.compile(r"(?P<inside>\b(?:in|into|inside|inside of|out of) )?\b(?:(?:the|an?|my|all|both|each|every) )+")
NO_KIND = re.compile("|".join([POSITION, *SIZES, *NUMBERS, *ORDINALS, *COLOURS, "of", "the", "other", "side"]))
GIVEN = {"table", "desk", "floor", "tabletop", "counter", "object", "thing", "item", "hand", "gripper", "arm", "person"}


@dataclass(frozen=True)
class ObjectQuery:
    phrase: str
    hollow: bool  # something is, or goes, in it


def kinds_in(sentences: Iterable[str]) -> tuple[ObjectQuery, ...]:
    found: dict[str, bool] = {}
    for sentence in sentences:
        text = " ".join(sentence.casefold().split()) + " "
        for start in START.finditer(text):
            rest = text[start.end() :]
            end = END.search(rest)
            words = [word for word in rest[: end.start() if end else None].split() if not NO_KIND.fullmatch(word)]
            if words and (noun := singular(words[-1])) not in GIVEN:
                phrase = " ".join([*words[:-1], noun])
                found[phrase] = found.get(phrase, False) or bool(start["inside"])
    return tuple(ObjectQuery(*entry) for entry in found.items())[:MOST_KINDS]
