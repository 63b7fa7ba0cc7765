"""The goals that the built-in planner and verifier read. Every word is accounted for, or the goal is refused."""

import re
from contextlib import suppress
from dataclasses import dataclass

from vla_core.language.grammar import (
    GIVE,
    PUT,
    RELATIONS,
    TAKE,
    Handover,
    Placement,
    Wave,
    bare,
    normalise,
    parse_instruction,
    singular,
)

TIDY = r"(?:clean|clear|tidy)"
DESK = r"(?:the |my )?(?:desk|table)"
ALL_THINGS = re.compile(
    rf"(?:everything|it all|all (?:of )?(?:the )?(?:things|objects|items))(?: (?:on|off|from) {DESK})?"
)
WHOLE_DESK = re.compile(rf"{TIDY}(?: up| off)?(?: {DESK})?(?: up| off)?")
AWAY = (
    re.compile(rf"(?:(?:put|tidy|clear|throw) away|throw out|{TIDY} up) (.+)"),
    re.compile(r"(?:put|tidy|clear|throw) (.+) away"),
    re.compile(r"throw (.+) out"),
    re.compile(rf"{TIDY} (.+) up"),
    re.compile(rf"(?:clear|remove|take) (.+) (?:off|off of|from) {DESK}"),
    re.compile(r"(?:clear|(?:clean|tidy)(?= everything)) (.+)"),
)
RELATION = "|".join(RELATIONS.values())
LEAVE = r"(?:leave|keep|skip|(?:do not|don't) (?:touch|move))"
EXCEPT = re.compile(
    rf"(?P<head>.+?)[,;.]? (?:except(?: for)?|apart from|other than|(?:but |and )?{LEAVE}|but(?: not)?) (?P<kept>.+?)"
    rf"(?: alone| out| where (?:it is|they are)| on {DESK})?(?P<tail>,? (?:away|up|(?:{RELATION}) .+))?"
)
# A new clause starts at a verb, unless it goes on with the same object: "pick up the can and put it ...".
CLAUSES = re.compile(
    rf"(?:[,;.]? (?:and then|and|then)|[,;.]) (?=(?:{PUT}|{TAKE}|{TIDY}|{GIVE}|wave|say)\b(?! (?:it|them)\b))"
)
DISPOSAL = re.compile(r"\b(?:bin|trash|rubbish|garbage|waste\w*)\b")
PUT_DOWN = (
    re.compile(r"(?:put|set|lay) down (?P<thing>.+)"),
    re.compile(r"(?:put|set|lay) (?P<thing>.+) down"),
    re.compile(r"(?:let go(?: of)?|release|drop)(?: (?P<thing>it|that))?"),
)
LIST = re.compile(r",? and |, ")
ONLY = re.compile(r"^(?:only|just|nothing but) |,? (?:only|and nothing else)$")
EVERY = re.compile(r"^(?:all of|all|both of|both|every|each of|each) ")
NUMBERS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
# With one of these a phrase says more than a name, and what it says would be lost.
NOT_A_NAME = re.compile(
    r"\b(?:not?|n't|never|nothing|none|but|except|or|nor|and|if|unless|when|while|after|before|until|with|without|that"
    r"|which|near|next|beside|behind|under|from|of|off|in|into|on|onto|to|at|by|for|than|then|only|just|it|them|this"
    r"|those|these|other|others|else|rest|some|any|half|the|an?|everything|leave|keep)\b|[^\w \-]|\d"
)


@dataclass(frozen=True)
class GoalClause:
    """Objects to be put away or in a named place, to be handed over, or a gesture."""

    thing: str | None  # None for everything
    count: int | None = None  # None for all of them
    relation: str = ""  # with `target`; empty for wherever a skill puts it
    target: str = ""
    discard: bool = False
    handover: bool = False
    kept: tuple[str, ...] = ()  # with everything: what stays


class NotUnderstood(ValueError):
    pass


def understand(goal: str) -> list[list[GoalClause | Wave]]:
    """The goal's clauses in order, each with its wishes."""
    clauses = [_clause(ONLY.sub("", clause)) for clause in CLAUSES.split(normalise(goal))]
    wishes = (wish for clause in clauses for wish in clause if isinstance(wish, GoalClause))
    if len({wish.kept for wish in wishes if wish.thing is None}) > 1:
        raise NotUnderstood("one part of it clears away what another part leaves")
    return clauses


def load_to_put_down(goal: str) -> str | None:
    """For a goal such as "put the pen down", the object's name; empty for "put it down". None for any other goal."""
    words = normalise(goal)
    for form in PUT_DOWN:
        if request := form.fullmatch(words):
            if request["thing"] in (None, "it", "that"):
                return ""
            with suppress(NotUnderstood):
                return _name(bare(request["thing"]))
    return None


def _clause(words: str) -> list[GoalClause | Wave]:
    if "nothing but" not in words and (exception := EXCEPT.fullmatch(words)):
        (whole, *others) = _clause(exception["head"] + (exception["tail"] or "").lstrip(","))
        kept = LIST.split(exception["kept"])
        if others or not isinstance(whole, GoalClause) or whole.thing is not None or whole.kept:
            raise NotUnderstood("an exception can only be made to everything")
        if any(re.match(r"(?:an?|one) ", phrase) or _counted(phrase)[1] not in (None, 1) for phrase in kept):
            raise NotUnderstood("it does not say which objects stay")
        names = tuple(_counted(phrase)[0] for phrase in kept)
        return [GoalClause(None, None, whole.relation, whole.target, whole.discard, kept=names)]
    if WHOLE_DESK.fullmatch(words):
        return [GoalClause(None)]
    for form in AWAY:
        if away := form.fullmatch(words):
            return [GoalClause(*thing, discard=words.startswith("throw")) for thing in _things(away[1])]
    match parse_instruction(words):
        case Wave() as wave:
            return [wave]
        case Handover(things):
            return [GoalClause(*thing, handover=True) for thing in _things(things, everything=False)]
        case Placement(things, relation, places, pushed=False):
            target, *more = LIST.split(places, maxsplit=1)  # "... in the box and the can in the bin"
            wishes = [GoalClause(*thing, relation, _name(ONLY.sub("", target))) for thing in _things(things)]
            return [*wishes, *(_clause(f"put {more[0]}") if more else ())]
    raise NotUnderstood(f"'{words}' is no request that the planner knows")


def _things(phrases: str, everything: bool = True) -> list[tuple[str | None, int | None]]:
    if everything and ALL_THINGS.fullmatch(phrases):
        return [(None, None)]
    return [_counted(phrase) for phrase in LIST.split(ONLY.sub("", phrases))]


def _counted(phrase: str) -> tuple[str, int | None]:
    thing = bare(EVERY.sub("", phrase))
    if some := re.fullmatch(r"(?:one )?of (?:the|my) (.+)", thing):  # `bare` has taken a leading "one"
        return _name(some[1]), 1
    number, _, rest = thing.partition(" ")
    if rest and (count := NUMBERS.get(number) or (int(number) if re.fullmatch(r"[1-9]", number) else 0)):
        return _name(re.sub(r"^of (?:the|my) ", "", rest)), count
    return _name(thing), None if EVERY.match(phrase) or singular(thing) != thing else 1


def _name(phrase: str) -> str:
    if not phrase or len(phrase.split()) > 4 or NOT_A_NAME.search(phrase):
        raise NotUnderstood(f"'{phrase}' is more than the name of an object")
    return phrase
