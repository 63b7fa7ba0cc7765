"""Detector queries: the noun phrases of sentences, as the kinds of object to look for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from vla_core.language.grammar import RELATION, singular
from vla_core.lexicon import COLOURS
from vla_core.phrases import NUMBERS, ORDINALS, POSITION, SIZES

MAX_QUERIES = 64
PHRASE_START = re.compile(
    r"(?P<inside>\b(?:in|into|inside|inside of|out of) )?\b(?:(?:the|an?|my|all|both|each|every) )+"
)
PHRASE_END = re.compile(
    rf"[,.;:!?]|{RELATION.pattern}|\b(?:and|or|but|then|except|from|at|of|off|out|up|down|away|over|with|without|while"
    r"|that|which|is|are|alone|please|first|again|closest|nearest|f[au]rthest|slowly|carefully|gently)\b"
)
# These words choose among the objects of a kind, which is not the detector's job.
MODIFIER = re.compile("|".join([POSITION, *SIZES, *NUMBERS, *ORDINALS, *COLOURS, "of", "the", "other", "side"]))
IGNORED_NOUNS = {
    *("table", "desk", "floor", "tabletop", "counter"),
    *("object", "thing", "item"),
    *("hand", "gripper", "arm", "person"),
}


@dataclass(frozen=True)
class ObjectQuery:
    """One kind of object for the detector to look for."""

    phrase: str
    is_container: bool  # a sentence says that something is, or goes, in it


def queries_in(sentences: Iterable[str]) -> tuple[ObjectQuery, ...]:
    """In the order of their first mention."""
    is_container: dict[str, bool] = {}
    for sentence in sentences:
        text = " ".join(sentence.casefold().split()) + " "
        for start in PHRASE_START.finditer(text):
            if phrase := _leading_noun_phrase(text[start.end() :]):
                is_container[phrase] = is_container.get(phrase, False) or bool(start["inside"])
    return tuple(ObjectQuery(*entry) for entry in is_container.items())[:MAX_QUERIES]


def _leading_noun_phrase(text: str) -> str:
    """In the singular and without modifiers; empty if it names nothing to look for."""
    if end := PHRASE_END.search(text):
        text = text[: end.start()]
    words = [word for word in text.split() if not MODIFIER.fullmatch(word)]
    if not words:
        return ""
    noun = singular(words[-1])
    return "" if noun in IGNORED_NOUNS else " ".join([*words[:-1], noun])
