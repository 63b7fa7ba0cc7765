"""Noun phrase chunking: where a goal's tokens speak of a thing, and which words lead up to each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vla_core.language.reading import english
from vla_core.language.reading.tokens import contains, is_a

MAX_PHRASE_TOKENS = 16
PUNCTUATION = r"[.,?]"
ADVERB = r"\w{3,}ly"
# A preposition that says where, with the words that may stand before it and the one that must follow.
LOCATION_START = re.compile(
    rf"(?:(?:{english.LINKING}|\w+ly) )*(?:right |up |down |back |midway |halfway )?(?:{english.PREPOSITION} )+"
    rf"(?:of )?(?:{english.DETERMINER}|{english.POSITION}|it|them|me|[.,?]|$)(?!\w)"
)
# As in "the pen | on the left", where no "of" or noun follows.
SIDE = re.compile(
    rf"(?:(?:(?:{english.LINKING} )+to|(?:{english.LINKING} )*(?:on|at)) (?:the|your|my) (?:far )?(?:left|right)\w*"
    rf"(?: hand)?(?: side)?(?: of the (?:table|desk))?|(?:{english.LINKING} )*(?:in|at|from) the (?:middle|cent[er]+))"
    rf"(?= (?:{PUNCTUATION}|(?:{english.PREPOSITION}|{english.CONJUNCTION}|{english.FINITE_VERB}|please|away)\b))"
)
DESCRIPTION_GOES_ON = re.compile(r"\b(?:that|which|used|(?:used|designed|meant|made) to)$")
CLAUSE_START = re.compile(
    rf"(?:(?:and|or) (?:{english.DETERMINER}|then|\w+ly|{english.VERB}|\w+ (?:it|its|the))"
    rf"|(?!and|or){english.CONJUNCTION}|{english.VERB} (?:{english.DETERMINER}|{english.OBJECT_PRONOUN}|up|on|off)"
    rf"|(?:of|with) {english.DETERMINER}|for (?:me|us)|please|thanks|not|away|{english.SUBJECT_PRONOUN})\b|[.,?]"
)


@dataclass(frozen=True)
class Chunk:
    """A noun phrase, such as "the round tin for tea". Its core is "round tin"."""

    start: int  # token indices
    end: int
    description: str  # all of it but its side
    side: str  # such as "on the left"
    core: tuple[str, ...]
    determiner: str  # all words before the core, such as "one of the"
    lead: str  # the words since the previous chunk or punctuation mark
    trail: str  # and those up to the next

    @property
    def text(self) -> str:
        return f"{self.description} {self.side}".strip()

    @cached_property
    def relation(self) -> str:
        """The key of RELATION_CUES that governs it; "to" for any other preposition, and empty for none."""
        lead = re.split(rf"\b(?:{english.VERB_OR_GERUND}|and|then|it|them)\b(?! to\b)", self.lead)[-1]
        if not contains(lead, english.PREPOSITION) and not re.search(rf"{english.POSITION}.* of$", lead):
            return ""
        if re.search(rf"\b(?:turn|switch|power)\w* o(?:n|ff)$|\brid of$|{english.VERB}\w* (?:out|over)$", self.lead):
            return ""
        if contains(lead, english.SECTION):
            return "in"
        if len(self.core) > 1 and re.search(r" (?:left|right|front)(?: side)?$", self.description):
            lead = f"{' '.join(self.core[1:])} of"  # "to the box's left"
        return next((name for name, cue in english.RELATION_CUES.items() if contains(lead, cue)), "to")


def noun_phrases(
    tokens: Sequence[str], is_name: Callable[[Sequence[str]], bool], is_region: Callable[[Sequence[str]], bool]
) -> list[Chunk]:
    """`is_name` tells the cores that name an object as they are. Any other takes in the description that follows.

    A phrase for a region, such as "the left side", is only part of what leads up to the next.
    """
    chunks: list[Chunk] = []
    start = 0
    while start < len(tokens):
        core_start = _after_determiners(tokens, start)
        core_end = _core_end(tokens, core_start, has_determiner=core_start > start)
        core = tokens[core_start:core_end]
        is_gerund = core_start == start and is_a(" ".join(core), r"\w+(?<!th)ing") and not is_name(core)
        if is_gerund or not core or is_region(core):
            start = max(core_end, start + 1)
            continue
        has_contents = "of" in tokens[core_end : core_end + 1] and _core_end(tokens, core_end + 1) > core_end + 1
        is_described = (core_start > start or core[0] == "something") and (has_contents or not is_name(core))
        side_start = _description_end(tokens, start, core_end, is_name) if is_described else core_end
        end = _side_end(tokens, start, side_start)
        gap = re.split(PUNCTUATION, " ".join(tokens[chunks[-1].end if chunks else 0 : start]))
        if chunks:
            chunks[-1] = replace(chunks[-1], trail=gap[0].strip())
        chunks.append(
            Chunk(
                start,
                end,
                description=" ".join(tokens[start:side_start]),
                side=" ".join(tokens[side_start:end]),
                core=tuple(core),
                determiner=" ".join(tokens[start:core_start]),
                lead=gap[-1].strip(),
                trail=re.split(PUNCTUATION, " ".join(tokens[end:]))[0].strip(),
            )
        )
        start = end
    return chunks


def _side_end(tokens: Sequence[str], start: int, end: int) -> int:
    is_place = start > 0 and is_a(tokens[start - 1], "on|onto|in|into|atop|upon")  # so a "to" leads to no other
    link = ["located"] if is_place else []
    side = SIDE.match(" ".join([*link, *tokens[end:], "."]))
    return end + len(side[0].split()) - len(link) if side else end


def _after_determiners(tokens: Sequence[str], start: int) -> int:
    """Past words such as "one of the" and "all my"."""
    number = "|".join(english.NUMBERS)
    found = re.match(
        rf"(?:(?:{number}|both|all|each) of (?=the|my|th[eo]se))?(?:(?:both|all) )?(?:{english.DETERMINER} )?"
        rf"(?:(?:{number}) (?![cm]?m\b|centi|inch))?",
        " ".join(tokens[start : start + MAX_PHRASE_TOKENS]) + " ",
    )
    return start + len(found[0].split()) if found else start


def _core_end(tokens: Sequence[str], start: int, has_determiner: bool = False) -> int:
    """Past adjectives and nouns. Straight after a determiner, a word that may be a verb is one of those."""
    for index in range(start, len(tokens)):
        token = tokens[index]
        previous = tokens[index - 1] if index else "."
        following = tokens[index + 1] if index + 1 < len(tokens) else "."
        if token == "and" and is_a(previous, english.COLOUR) and is_a(following, english.COLOUR):
            continue
        if has_determiner and index == start and is_a(token, ADVERB):  # "the curly cable"
            continue
        is_noun_here = (has_determiner and index == start) or not _can_follow_verb(following)
        if token in ("can", "bin", "trash", "rest", "stand", "back"):
            is_modal = token == "can" and is_a(following, "you|be|go|not|see", english.SUBJECT_PRONOUN)
            is_particle = token == "back" and not (
                (has_determiner and index == start) or is_a(following, english.SECTION)
            )
            if is_modal or is_particle or not is_noun_here:
                return index
        elif is_a(token, english.VERB_OR_GERUND):
            is_adjective = has_determiner and (index == start or token.endswith("ing")) and not _ends_core(following)
            if not is_adjective:
                return index
        elif index > start and is_a(token, r"\w{3,}ed") and _ends_core(following) and following != "and":
            return index  # a participle, as in "the pen | moved to the box"
        elif _ends_core(token) and not (token == "something" and index == start):
            return index
    return len(tokens)


def _can_follow_verb(token: str) -> bool:
    return is_a(token, english.DETERMINER, english.OBJECT_PRONOUN)


def _ends_core(token: str) -> bool:
    return is_a(
        token,
        PUNCTUATION,
        ADVERB,
        r"[\d.]+|[cm]?m",
        english.DETERMINER,
        english.OBJECT_PRONOUN,
        english.SUBJECT_PRONOUN,
        english.FINITE_VERB,
        english.PREPOSITION,
        english.LINKING,
        english.CONJUNCTION,
        english.OTHER_FUNCTION_WORDS,
    )


def _description_end(tokens: Sequence[str], start: int, end: int, is_name: Callable[[Sequence[str]], bool]) -> int:
    """Past words such as "often used for tea", up to a location, a verb or another clause."""
    while end < min(len(tokens), start + MAX_PHRASE_TOKENS):
        rest = " ".join(tokens[end:]) + " "
        if LOCATION_START.match(rest) or is_a(rest.strip(), english.PREPOSITION):
            break
        if is_a(tokens[end], english.PREPOSITION, english.DETERMINER) and is_name(
            tokens[end + 1 : _core_end(tokens, end + 1)]
        ):
            break
        is_in_description = bool(DESCRIPTION_GOES_ON.search(" ".join(tokens[start:end])))
        starts_clause = CLAUSE_START.match(rest) or is_a(tokens[end], english.FINITE_VERB)
        if starts_clause and not is_in_description:
            break
        end += 1
    return end
