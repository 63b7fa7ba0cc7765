"""Noun phrase parsing: determiners, counts, adjectives, colours, qualifiers and lists.

Each function returns every way to read its words, the plainest first, and none if a word is left over.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from vla_core.language.grammar import (
    ANY_RELATION,
    COUNT,
    COUNT_WORDS,
    DESK,
    FUNCTION_WORD,
    GENERIC_NOUNS,
    JOINT_ADJECTIVES,
    LIST_SEPARATOR,
    POSITION,
    PRONOUNS,
    RELATION,
    SELECTOR,
    TIME_NOUN,
    position_named,
    singular,
)
from vla_core.language.syntax import EVERYTHING, NounPhrase, Qualifier, Things
from vla_core.lexicon import COLOURS, head_noun_last, join_colours, split_colours

MAX_PARSES = 64  # of one phrase or clause
MAX_NAME_WORDS = 8
CACHED_PHRASES = 4096  # without a cache, nested qualifiers would take exponential time

ALL_THINGS = re.compile(
    rf"(?:everything|it all|all (?:of )?(?:the )?(?:{'|'.join(GENERIC_NOUNS)})s)(?: (?:on|off|from) {DESK})?"
)
SIMPLE_PHRASE = re.compile(
    rf"(?:(?P<quantifier>both|all|each|every)(?: of)? |(?P<some_of>{COUNT}) of )?"
    r"(?:(?P<definite>the|my|its|that|this|these|those) |(?P<indefinite>an?) )?"
    rf"(?:(?P<count>{COUNT}) )?(?P<description>.+)"
)
NOT_NAMES = {*COUNT_WORDS, "bit", "rest"} - {"one"}  # alone, as in "at five", "in a bit" and "the rest"
NAME_WORD = re.compile(r"\w+(?:-\w+)*(?:'s)?")
QUALIFIER_START = re.compile(
    r",? (?:(?:that|which) (?:is|are) |that's )?(?:(?:sitting|lying|standing|located|placed|resting) )?(?P<not>not )?"
    rf"(?=(?:from|out of|off|of|at|closest|nearest|f[au]rthest)\b|{ANY_RELATION} )"
)
OF_WITHIN_NAME = re.compile(r" of (?!(?:the|an?|my) )")
POSITION_QUALIFIER = re.compile(rf"(?:at|in|on|to|from) (?:the )?(?:far )?({POSITION})(?: side)?")
# By the relation. The group holds the landmark.
LANDMARK_QUALIFIERS = (
    ("centre", re.compile(r"(?:in|at|from|on) (?:the )?(?:cent(?:er|re)|middle) of (.+)")),
    ("centre", re.compile(r"(?:in|at|from|on) (.+) (?:cent(?:er|re)|middle)")),
    ("of", re.compile(r"of (.+)")),
    ("nearest", re.compile(r"(?:closest|nearest)(?: to)? (.+)")),
    ("farthest", re.compile(r"f[au]rthest from (.+)")),
    ("from", re.compile(r"(?:from|out of|off(?: of)?|at) (.+)")),
)


@lru_cache(CACHED_PHRASES)
def noun_lists(words: str) -> tuple[Things, ...]:
    """For a list of one or more phrases, such as "the can and both pens"."""
    return tuple(islice(_lists(re.sub(r"^(?:only|just|nothing but) ", "", join_colours(words))), MAX_PARSES))


@lru_cache(CACHED_PHRASES)
def noun_phrases(words: str) -> tuple[NounPhrase, ...]:
    """For one phrase. "The bowl on the box on the left" has two parses."""
    return tuple(islice(_phrases(join_colours(words)), MAX_PARSES))


def noun_pairs(words: str) -> list[Things]:
    """For what follows "between": two phrases, or one in the plural."""
    return [ends for ends in noun_lists(words) if len(ends) == 2 or (len(ends) == 1 and ends[0].count != 1)]


def _split_description(description: str) -> tuple[list[str], list[str], list[str]]:
    """The adjectives that choose among objects of a kind, the colours, and the words of the name."""
    words = head_noun_last(join_colours(description)).split()
    adjectives = []
    index = 0
    while index < len(words) - 1:
        if SELECTOR.fullmatch(words[index]) or words[index] in JOINT_ADJECTIVES:
            adjectives.append(words.pop(index))
        elif words[index] in COLOURS:
            index += 1
        else:
            break
    return adjectives, *split_colours(words)


def _lists(words: str) -> Iterator[Things]:
    for separator in LIST_SEPARATOR.finditer(words):
        first = re.sub(r"^both (?=the )", "", words[: separator.start()])  # "both the can and the pen"
        for head in noun_phrases(first):
            yield from ((head, *rest) for rest in noun_lists(words[separator.end() :]))
    yield from ((phrase,) for phrase in noun_phrases(words))


def _phrases(words: str) -> Iterator[NounPhrase]:
    if ALL_THINGS.fullmatch(words):
        yield EVERYTHING
        return
    starts = list(QUALIFIER_START.finditer(words))
    within_name = [start for start in starts if OF_WITHIN_NAME.match(words, start.start())]
    for start in starts:
        if start not in within_name:
            yield from _qualified_phrases(words, start)
    if phrase := _unqualified_phrase(words):
        yield phrase
    for start in within_name:  # "the top drawer of cabinet_1" after all
        yield from _qualified_phrases(words, start)


def _qualified_phrases(words: str, start: re.Match[str]) -> Iterator[NounPhrase]:
    for head in noun_phrases(words[: start.start()]):
        for qualifier in _qualifiers(words[start.end() :]):
            qualifiers = (*head.qualifiers, replace(qualifier, negated=bool(start["not"])))
            yield replace(head, qualifiers=qualifiers, text=head.text + words[start.start() :])


@lru_cache(CACHED_PHRASES)
def _qualifiers(words: str) -> tuple[Qualifier, ...]:
    if side := POSITION_QUALIFIER.fullmatch(words):
        return (Qualifier("position", position=position_named(side[1])),)
    qualifiers = [
        Qualifier(relation, (landmark,))
        for relation, form in LANDMARK_QUALIFIERS
        if (found := form.fullmatch(words))
        for landmark in noun_phrases(found[1])
    ]
    words = words.removeprefix("from ")  # "from under the shelf"
    found = RELATION.match(words)
    if found and found.lastgroup == "between":
        qualifiers += [Qualifier("between", ends) for ends in noun_pairs(words[found.end() + 1 :])]
    elif found and found.lastgroup != "to":
        relation = "on" if found.lastgroup == "top" else str(found.lastgroup)
        qualifiers += [Qualifier(relation, (landmark,)) for landmark in noun_phrases(words[found.end() + 1 :])]
    return tuple(qualifiers)


def _unqualified_phrase(words: str) -> NounPhrase | None:
    if words in PRONOUNS:
        return NounPhrase(words, text=words)
    parts = SIMPLE_PHRASE.fullmatch(words)
    if not parts:
        return None
    adjectives, colours, name = _split_description(parts["description"])
    if not _is_name(name) or (name[-1] == "one" and not (parts["definite"] or parts["indefinite"])):
        return None
    phrase = NounPhrase(" ".join(name), 1, tuple(colours), tuple(adjectives), text=parts["description"])

    if parts["some_of"]:
        return replace(phrase, count=_number(parts["some_of"]), determiner="indefinite")
    if parts["count"] and not (parts["definite"] or parts["quantifier"]):
        return replace(phrase, count=_number(parts["count"]), determiner="indefinite")
    if parts["count"] or parts["quantifier"] == "both":
        return replace(phrase, count=_number(parts["count"] or "two"), is_exact=True, determiner="definite")
    if parts["indefinite"]:
        return replace(phrase, determiner="indefinite")
    if parts["quantifier"] or singular(name[-1]) != name[-1]:
        phrase = replace(phrase, count=None)
    return replace(phrase, determiner="definite" if parts["definite"] or parts["quantifier"] else "")


def _is_name(words: list[str]) -> bool:
    """Any word may be a noun, unless it has another job. "Of" may join two, as in "roll of tape"."""
    if not 0 < len(words) <= MAX_NAME_WORDS or TIME_NOUN.fullmatch(words[-1]) or words[0].isdigit():
        return False
    if " ".join(words) in NOT_NAMES:
        return False
    for index, word in enumerate(words):
        found = NAME_WORD.fullmatch(word)
        joins_nouns = word == "of" and 0 < index < len(words) - 1
        if not found or (FUNCTION_WORD.fullmatch(word.removesuffix("'s")) and not joins_nouns):
            return False
    return True


def _number(word: str) -> int:
    return COUNT_WORDS.get(word) or int(word)
