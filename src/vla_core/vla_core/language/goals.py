"""The goal grammar: a parser for mission goals such as "tidy up, but leave the pen", with counts and exceptions.

The built-in planner and verifier both use it. Every word is accounted for, or the goal is refused.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from vla_core.colours import COLOUR_NAMES
from vla_core.language.grammar import (
    GIVE,
    LIST_SEPARATOR,
    PUT,
    RELATIONS,
    TAKE,
    Handover,
    Placement,
    Wave,
    normalise,
    parse_instruction,
    singular,
    without_article,
)

MAX_NAME_WORDS = 4

TIDY = r"(?:clean|clear|tidy)"
DESK = r"(?:the |my )?(?:desk|table)"
ALL_THINGS = re.compile(
    rf"(?:everything|it all|all (?:of )?(?:the )?(?:things|objects|items))(?: (?:on|off|from) {DESK})?"
)
TIDY_DESK_FORM = re.compile(rf"{TIDY}(?: up| off)?(?: {DESK})?(?: up| off)?")
PUT_AWAY_FORMS = (
    re.compile(rf"(?:(?:put|tidy|clear|throw) away|throw out|{TIDY} up) (.+)"),
    re.compile(r"(?:put|tidy|clear|throw) (.+) away"),
    re.compile(r"throw (.+) out"),
    re.compile(rf"{TIDY} (.+) up"),
    re.compile(rf"(?:clear|remove|take) (.+) (?:off|off of|from) {DESK}"),
    re.compile(r"(?:clear|(?:clean|tidy)(?= everything)) (.+)"),
)
ANY_RELATION = "|".join(RELATIONS.values())
LEAVE = r"(?:leave|keep|skip|(?:do not|don't) (?:touch|move))"
EXCEPTION_FORM = re.compile(
    rf"(?P<head>.+?)[,;.]? (?:except(?: for)?|apart from|other than|(?:but |and )?{LEAVE}|but(?: not)?) (?P<kept>.+?)"
    rf"(?: alone| out| where (?:it is|they are)| on {DESK})?(?P<tail>,? (?:away|up|(?:{ANY_RELATION}) .+))?"
)
# A new clause starts at a verb, unless it goes on with the same object: "pick up the can and put it ...".
GOAL_CLAUSE_BOUNDARY = re.compile(
    rf"(?:[,;.]? (?:and then|and|then)|[,;.]) (?=(?:{PUT}|{TAKE}|{TIDY}|{GIVE}|wave|say)\b(?! (?:it|them)\b))"
)
WASTE_CONTAINER = re.compile(r"\b(?:bin|trash|rubbish|garbage|waste\w*)\b")
PUT_DOWN_FORMS = (
    re.compile(r"(?:put|set|lay) down (?P<thing>.+)"),
    re.compile(r"(?:put|set|lay) (?P<thing>.+) down"),
    re.compile(r"(?:let go(?: of)?|release|drop)(?: (?P<thing>it|that))?"),
)
ANY_COLOUR = "|".join(COLOUR_NAMES)
AND_BETWEEN_COLOURS = re.compile(rf"\b({ANY_COLOUR}) and (?=(?:{ANY_COLOUR}) \w)")  # it does not divide a list
ONLY = re.compile(r"^(?:only|just|nothing but) |,? (?:only|and nothing else)$")
EVERY = re.compile(r"^(?:all of|all|both of|both|every|each of|each) ")
COUNT_WORDS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
# With one of these a phrase says more than a name, and what it says would be lost.
NOT_A_NAME = re.compile(
    r"\b(?:not?|n't|never|nothing|none|but|except|or|nor|and|if|unless|when|while|after|before|until|with|without|that"
    r"|which|near|next|beside|behind|under|from|of|off|in|into|on|onto|to|at|by|for|than|then|only|just|it|them|this"
    r"|those|these|other|others|else|rest|some|any|half|the|an?|everything|leave|keep)\b|[^\w \-]|\d"
)


@dataclass(frozen=True)
class GoalClause:
    """A request to put one kind of object, or everything, away or in a named place, or to hand it over."""

    thing: str | None  # None for everything
    count: int | None = None  # None for all of them
    relation: str = ""  # with `target`; empty for wherever a skill puts it
    target: str = ""
    discard: bool = False  # it must go in the rubbish
    handover: bool = False
    kept: tuple[str, ...] = ()  # with everything: what stays


class NotUnderstood(ValueError):
    """A goal is outside the grammar. The message says which part."""


class _CountedName(NamedTuple):
    name: str
    number: int | None  # None for all


def parse_goal(goal: str) -> list[list[GoalClause | Wave]]:
    """A list for each part of the goal, in order, with a clause for each kind of object that the part names."""
    sentence = AND_BETWEEN_COLOURS.sub(r"\1 ", normalise(goal))
    parts = [_parse_part(ONLY.sub("", words)) for words in GOAL_CLAUSE_BOUNDARY.split(sentence)]
    clauses = (clause for part in parts for clause in part if isinstance(clause, GoalClause))
    if len({clause.kept for clause in clauses if clause.thing is None}) > 1:
        raise NotUnderstood("one part of it clears away what another part leaves")
    return parts


def load_to_put_down(goal: str) -> str | None:
    """For a goal such as "put the pen down", the object's name; empty for "put it down". None for any other goal."""
    words = normalise(goal)
    for form in PUT_DOWN_FORMS:
        if request := form.fullmatch(words):
            if request["thing"] in (None, "it", "that"):
                return ""
            with suppress(NotUnderstood):
                return _checked_name(without_article(request["thing"]))
    return None


def _parse_part(words: str) -> list[GoalClause | Wave]:
    exception = EXCEPTION_FORM.fullmatch(words)
    if exception and "nothing but" not in words:
        return [_everything_except(exception)]
    if TIDY_DESK_FORM.fullmatch(words):
        return [GoalClause(None)]
    for form in PUT_AWAY_FORMS:
        if away := form.fullmatch(words):
            return [GoalClause(name, count, discard=words.startswith("throw")) for name, count in _objects(away[1])]
    match parse_instruction(words):
        case Wave() as wave:
            return [wave]
        case Handover(things):
            return [GoalClause(name, count, handover=True) for name, count in _counted_names(things)]
        case Placement(things, relation, places, pushed=False):
            place, *rest = LIST_SEPARATOR.split(places, maxsplit=1)  # "... in the box and the can in the bin"
            objects = _objects(things)
            target = _checked_name(ONLY.sub("", place))
            further = _parse_part(f"put {rest[0]}") if rest else []
            return [*(GoalClause(name, count, relation, target) for name, count in objects), *further]
    raise NotUnderstood(f"'{words}' is no request that the planner knows")


def _everything_except(exception: re.Match[str]) -> GoalClause:
    whole, *others = _parse_part(exception["head"] + (exception["tail"] or "").lstrip(","))
    if others or not isinstance(whole, GoalClause) or whole.thing is not None or whole.kept:
        raise NotUnderstood("an exception can only be made to everything")
    kept = LIST_SEPARATOR.split(exception["kept"])
    if any(re.match(r"(?:an?|one) ", phrase) or _counted_name(phrase).number not in (None, 1) for phrase in kept):
        raise NotUnderstood("it does not say which objects stay")
    names = tuple(_counted_name(phrase).name for phrase in kept)
    return GoalClause(None, None, whole.relation, whole.target, whole.discard, kept=names)


def _objects(phrases: str) -> Sequence[tuple[str | None, int | None]]:
    """Each name with its count; a name of None for everything."""
    return [(None, None)] if ALL_THINGS.fullmatch(phrases) else _counted_names(phrases)


def _counted_names(phrases: str) -> list[_CountedName]:
    return [_counted_name(phrase) for phrase in LIST_SEPARATOR.split(ONLY.sub("", phrases))]


def _counted_name(phrase: str) -> _CountedName:
    thing = without_article(EVERY.sub("", phrase))
    if one_of := re.fullmatch(r"(?:one )?of (?:the|my) (.+)", thing):  # a leading "one" has gone as an article
        return _CountedName(_checked_name(one_of[1]), 1)
    first_word, _, rest = thing.partition(" ")
    number = int(first_word) if re.fullmatch(r"[1-9]", first_word) else COUNT_WORDS.get(first_word)
    if rest and number:
        return _CountedName(_checked_name(re.sub(r"^of (?:the|my) ", "", rest)), number)
    means_all = EVERY.match(phrase) or singular(thing) != thing
    return _CountedName(_checked_name(thing), None if means_all else 1)


def _checked_name(phrase: str) -> str:
    if not phrase or len(phrase.split()) > MAX_NAME_WORDS or NOT_A_NAME.search(phrase):
        raise NotUnderstood(f"'{phrase}' is more than the name of an object")
    return phrase
