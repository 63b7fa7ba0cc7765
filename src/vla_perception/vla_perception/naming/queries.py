"""Queries: the noun phrases of sentences, as the kinds of object to look for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from vla_core.language.grammar import COUNT, GENERIC_NOUNS, RELATION, SELECTOR, singular
from vla_core.lexicon import PACKAGE_OF, head_noun_last, join_colours, split_colours
from vla_perception.naming.vocabulary import is_special_case

MAX_QUERIES = 64
PHRASE_START = re.compile(
    r"(?P<inside>\b(?:in|into|inside|inside of|out of) )?\b(?:(?:the|an?|my|all|both|each|every) )+"
)
PHRASE_END = re.compile(
    rf"[,.;:!?]|{RELATION.pattern}|\b(?:and|or|but|then|except|from|at|of|off|out|up|down|away|over|with|without|while"
    r"|that|which|is|are|alone|please|first|again|closest|nearest|f[au]rthest|slowly|carefully|gently)\b"
)
# These words choose among the objects of a kind, which is not the namer's job.
MODIFIER = re.compile(f"{SELECTOR.pattern}|{COUNT}|of|the|side")
IGNORED_NOUNS = {
    *("table", "desk", "floor", "tabletop", "counter"),
    *GENERIC_NOUNS,
    *("hand", "gripper", "arm", "person"),
    # Parts are found by their shapes, and belong to the object that is named.
    *("drawer", "door", "knob", "handle", "layer", "level", "tier"),
    *("compartment", "section", "slot", "partition", "half", "part", "surface"),
}


@dataclass(frozen=True)
class ObjectQuery:
    """One kind of object to look for."""

    phrase: str
    is_container: bool  # a sentence says that something is, or goes, in it
    is_expected: bool = False  # the mission's vocabulary names it


def queries_in(
    sentences: Iterable[str], vocabulary: Iterable[str] = (), declared: Sequence[str] = ()
) -> tuple[ObjectQuery, ...]:
    """In the order of their first mention. Phrases that name one of the `declared` labels are left out."""
    expected = list(_mentions(vocabulary))
    is_container: dict[str, bool] = {}
    for phrase, inside in (*_mentions(sentences), *expected):
        if not any(is_special_case(label, phrase) for label in declared):
            is_container[phrase] = is_container.get(phrase, False) or inside
    expected_phrases = {phrase for phrase, _ in expected}
    queries = (ObjectQuery(phrase, inside, phrase in expected_phrases) for phrase, inside in is_container.items())
    return tuple(islice(queries, MAX_QUERIES))


def split_phrase(phrase: str) -> tuple[list[str], str]:
    """The colours that a noun phrase asks for, and its other words, with the head noun last and in the singular."""
    colours, words = split_colours(head_noun_last(join_colours(" ".join(phrase.casefold().split()))).split())
    return colours, " ".join([*words[:-1], *map(singular, words[-1:])])


def _mentions(sentences: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each kind of object, and whether something is or goes in it."""
    for sentence in sentences:
        text = join_colours(" ".join(sentence.casefold().split())) + " "
        for start in PHRASE_START.finditer(text):
            if phrase := _leading_noun_phrase(text[start.end() :]):
                yield phrase, bool(start["inside"])


def _leading_noun_phrase(text: str) -> str:
    """In the singular and without modifiers; empty if it names nothing to look for."""
    packages = {package.end(): package for package in PACKAGE_OF.finditer(text)}
    ends = (end.start() for end in PHRASE_END.finditer(text) if end.end() + 1 not in packages)
    _, phrase = split_phrase(text[: next(ends, len(text))])
    words = [word for word in phrase.split() if not MODIFIER.fullmatch(word)]
    return " ".join(words) if words and words[-1] not in IGNORED_NOUNS else ""
