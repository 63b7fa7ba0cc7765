"""Prohibitions, found by rule: the parts of a goal that say what is not to be done, and the objects they protect."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vla_core.language.reading import english
from vla_core.language.reading.english import DETERMINER, VERB
from vla_core.language.reading.mentions import Mention, loosely_named
from vla_core.language.reading.tokens import contains
from vla_core.scene import Scene

MAX_TOKENS_BEFORE_EXCEPTION = 2  # as in "without | ever touching | the can"
# These protect the list of objects that follows them.
EXCEPTION = re.compile(
    rf"\b(?:(?:except|excepting|excluding|apart from|aside from|other than|rather than|instead of|without|skip|spare"
    rf"|ignore|ignoring|avoid|avoiding|minus|save for|hands off|away from|clear of)(?: for)?\b"
    rf"|(?:leave|leaving|keep|keeping|forget)\b(?! (?:it|them|things|in mind|to|remember|please)\b)"
    rf"|(?:(?<=everything )|(?<=all )|(?<=anything ))but\b|(?:but )?not(?= {DETERMINER} )|\bbesides(?= {DETERMINER} ))"
)
# These negate the rest of their clause, and its subject.
NEGATION = re.compile(
    rf"\b(?:not(?! {DETERMINER} )|never|no|none|nothing(?! but)|neither|nor|stop|quit|refrain"
    r"|(?:leave|keep) (?:it|them))\b"
)
# These say that a thing is in use, or is to stay.
IN_USE = re.compile(r"\b(?:i (?:am )?still|we (?:are )?still|(?:am|are) using|stays?|remains?|(?:is|are) mine)\b")
CLAUSE_END = re.compile(rf"[.,?]|\b(?:but|then|so|instead|because|and(?= (?:then |just )?{VERB} ))\b|$")
NEXT_VERB = re.compile(rf"\b(?P<command>please|{VERB} (?:{DETERMINER}|up|it|them))\b")
# Where punctuation is left out: "do not touch the pen | clean the rest".
SECOND_COMMAND = re.compile(
    rf"(?<= )(?:touch|move) {DETERMINER} (?:(?!(?:and|or|nor|to|you|even)\b)\w+ ){{1,3}}{NEXT_VERB.pattern}"
)
LIST_END = rf"$|(?:and|or|nor|alone|out|where|please|on|away|in|into|as|be|{english.SUBJECT_PRONOUN})\b"


@dataclass(frozen=True)
class Prohibitions:
    """What the words rule out."""

    scopes: frozenset[int]  # the indices of the tokens that ask for nothing
    protected: frozenset[str]  # ids of objects that must not move
    forbidden_places: frozenset[str]  # and of those in or on which nothing may be put
    doubt: str  # about any motion
    doubt_about_groups: str  # about moving objects that are not named one by one


@dataclass(frozen=True)
class _Scope:
    tokens: range
    kind: re.Pattern[str]


def find_prohibitions(
    tokens: Sequence[str], mentions: Sequence[Mention], scene: Scene, trash: Sequence[str]
) -> Prohibitions:
    scopes = list(_scopes(tokens, mentions))
    protected: set[str] = set()
    forbidden_places: set[str] = set()
    doubt = ""
    doubt_about_groups = ""
    for scope in scopes:
        words = " ".join(tokens[index] for index in scope.tokens)
        inside = [mention for mention in mentions if mention.chunk.start in scope.tokens]
        for mention in inside:
            ids = loosely_named(mention, scene)
            is_place = scope.kind is NEGATION and mention.chunk.relation not in ("", "from")
            (forbidden_places if is_place else protected).update(ids)
            if not mention.ids or (mention.count is not None and len(ids) > 1):
                doubt_about_groups = f"It is not clear what '{mention.chunk.text}' is."
        if scope.kind is not NEGATION or any(mention.ids for mention in inside):
            continue
        if contains(words, english.DISCARDING) and contains(words, "anything|nothing"):
            protected.update(trash)
        elif _may_forbid_the_rest(words):
            doubt = f"'{words}' may forbid it."
    indices = frozenset(index for scope in scopes for index in scope.tokens)
    return Prohibitions(indices, frozenset(protected), frozenset(forbidden_places), doubt, doubt_about_groups)


def _may_forbid_the_rest(words: str) -> bool:
    """As "do not move it" and "not today" may, where "we do not want spills" does not."""
    if contains(words, "else|other|others"):
        return False
    harmless = r"(?:we|i) (?:do|would) not want (?:any )?\w+$|(?:not|never) (?:to )?(?:drop|spill|break|damage|knock)"
    return not contains(words, harmless)


def _scopes(tokens: Sequence[str], mentions: Sequence[Mention]) -> Iterator[_Scope]:
    text = " ".join(tokens)

    def index_at(position: int) -> int:
        return len(text[:position].split())

    for cue in EXCEPTION.finditer(text):
        if end := _end_of_list(index_at(cue.end()), tokens, mentions):
            yield _Scope(range(index_at(cue.start()), end), EXCEPTION)
        elif not contains(cue[0], "keep|keeping|leave|leaving"):
            yield _Scope(range(index_at(cue.start()), index_at(_clause_end(text, cue.end()))), NEGATION)
    for kind in (NEGATION, IN_USE):
        for cue in kind.finditer(text):
            end = _clause_end(text, cue.end())
            unpunctuated = NEXT_VERB if kind is IN_USE else SECOND_COMMAND
            if command := unpunctuated.search(text, cue.end(), end):
                end = command.start("command")
            yield _Scope(range(index_at(_clause_start(text, cue.start())), index_at(end)), kind)


def _clause_end(text: str, position: int) -> int:
    found = CLAUSE_END.search(text, position)
    return found.start() if found else len(text)


def _clause_start(text: str, cue: int) -> int:
    """The cue itself, if what comes before it in its clause is a command."""
    start = max((found.end() for found in CLAUSE_END.finditer(text[:cue]) if found[0]), default=0)
    return cue if NEXT_VERB.search(text, start, cue) else start


def _end_of_list(start: int, tokens: Sequence[str], mentions: Sequence[Mention]) -> int:
    """The index after the objects that are listed from about `start`; 0 if there are none."""
    end = 0
    for mention in mentions:
        chunk = mention.chunk
        if chunk.end <= start:
            continue
        gap = tokens[end or start : chunk.start]
        is_first = not end and len(gap) <= MAX_TOKENS_BEFORE_EXCEPTION and not {".", ",", "?"} & set(gap)
        is_next = end and set(gap) <= {",", "and", "or", "nor"} and ("," not in gap or re.match(LIST_END, chunk.trail))
        if not (is_first or is_next):
            break
        end = chunk.end
    return end
