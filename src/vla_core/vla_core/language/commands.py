"""Command parsing: the forms of one verb with its objects, and of the places that things can go."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice, product

from vla_core.language.grammar import (
    DESK,
    GIVE,
    LIST_SEPARATOR,
    PERSON,
    POSITION,
    PUSH,
    PUT,
    RELATION,
    SECTION_NOUNS,
    SWITCH,
    TAKE,
    TIDY,
    position_named,
)
from vla_core.language.noun_phrases import CACHED_PHRASES, MAX_PARSES, noun_lists, noun_pairs, noun_phrases
from vla_core.language.subgoals import GoHome, Wave
from vla_core.language.syntax import (
    EVERYTHING,
    Command,
    Handover,
    Lift,
    NounPhrase,
    Operation,
    Place,
    Placement,
    PutAway,
    Qualifier,
    Reach,
    Section,
    Shift,
    TakeOut,
    Things,
)

DEFAULT_REACH_HEIGHT_M = 0.1
METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0}
DIRECTION_WORDS = {"left": "left", "right": "right", "front": "front|forwards?", "back": "back|backwards?"}

HAND = r"(?:the |your )?(?:gripper|hand|tool|end effector|arm)"
LENGTH = rf"(?P<amount>[0-9]{{1,4}}(?:\.[0-9]+)?) ?(?P<unit>{'|'.join(METRES_PER_UNIT)})"
DIRECTION = rf"(?:to the )?(?P<direction>{'|'.join(DIRECTION_WORDS.values())})"
MOVE = rf"(?:move|(?P<pushed>{PUSH}))"

# In each of these forms, the one group that matches holds the things.
HANDOVER_FORMS = (
    rf"{GIVE} {PERSON} (.+)",
    rf"(?:{GIVE}(?: over)?|place|put|hold) (.+?)(?: over| out)? (?:to|in front of) {PERSON}",
    r"(?:hand over|offer) (.+)|hand (.+) over",
)
PUT_AWAY_FORMS = (
    rf"(?:(?:put|tidy|clear) away|{TIDY} up) (.+)|{TIDY} (everything.*)",
    rf"(?:put|tidy|clear) (.+) away|{TIDY} (.+) up",
    rf"(?:clear|remove|take) (.+) off(?: of)? {DESK}|(?:clear|remove) (.+) from {DESK}",
)
DISCARD_FORMS = (r"throw (?:away|out) (.+)|throw (.+) (?:away|out)",)
OPERATION_FORMS = {
    "on": (rf"{SWITCH} on (.+)|{SWITCH} (.+?)(?: back)? on",),
    "off": (rf"{SWITCH} off (.+)|{SWITCH} (.+?)(?: back)? off",),
    "open": (r"(?:pull|slide) (?:open|out) (.+)|(?:pull|slide) (.+) (?:open|out)|open(?: up)? (.+?)(?: up)?",),
    "closed": (rf"{PUSH} (?:shut|closed|in) (.+)|{PUSH} (.+?) (?:shut|closed|(?:back )?in)|(?:close|shut) (.+)",),
}

WAVE_FORM = re.compile(rf"(?:wave(?: (?:hello|hi|goodbye|bye|your hand))?|say (?:hello|hi))(?: (?:at|to) {PERSON})?")
HOME_FORM = re.compile(r"(?:go|return)(?: back)? home")
TIDY_FORM = re.compile(rf"{TIDY}(?: up| off)?(?: {DESK})?(?: up| off)?")
REACH_FORM = re.compile(
    rf"(?:move|go|reach|hover|bring)(?: {HAND})?(?: to)?(?: {LENGTH})? (?:above|over) (?P<target>.+)"
)
SHIFT_FORMS = (
    re.compile(rf"{MOVE} (?P<things>.+?) (?:by )?{LENGTH} {DIRECTION}"),
    re.compile(rf"{MOVE} (?P<things>.+?) {DIRECTION} (?:by )?{LENGTH}"),
)
PLACEMENT_FORM = re.compile(rf"(?:{PUT}|bring|(?P<pushed>{PUSH}))(?: down)? (?P<rest>.+)")
TAKE_OUT_FORMS = (
    re.compile(r"(?:take|get|remove) (?P<things>.+) out of (?P<container>.+)"),
    re.compile(r"remove (?P<things>.+) from (?P<container>.+)"),
)
TAKE_FORM = re.compile(rf"{TAKE} (.+?)(?: up| out)?")
SECTION_FORM = re.compile(
    rf"(?:the )?(?:(?P<position>{POSITION}) )?(?P<noun>{'|'.join(SECTION_NOUNS)})(?: (?:of|in|on) (?P<owner>.+))?"
)
MIDDLE_FORM = re.compile(r"(?:the )?(?:cent(?:er|re)|middle) of (.+)")


def commands(words: str) -> Iterator[tuple[Command, ...]]:
    """Every way to read the words as one verb's commands, the plainest first."""
    for read in (_without_objects, _handovers, _reaches, _operations, _shifts, _put_aways):
        yield from ((command,) for command in read(words))
    if move := PLACEMENT_FORM.fullmatch(words):
        yield from _placements(move["rest"], bool(move["pushed"]))
    if take_outs := list(_take_outs(words)):
        yield from ((command,) for command in take_outs)
    elif take := TAKE_FORM.fullmatch(words):
        yield from ((Lift(things),) for things in noun_lists(take[1]))
        # "Take the can to the bin" is a placement.
        yield from (moves for moves in _placements(take[1], False) if moves[0].place.relation == "to")


def _things_in(forms: tuple[str, ...], words: str) -> Iterator[Things]:
    for form in forms:
        if found := re.fullmatch(form, words):
            yield from noun_lists(next(group for group in found.groups() if group))


def _without_objects(words: str) -> Iterator[Command]:
    if WAVE_FORM.fullmatch(words):
        yield Wave()
    elif HOME_FORM.fullmatch(words):
        yield GoHome()
    elif TIDY_FORM.fullmatch(words):
        yield PutAway((EVERYTHING,))


def _handovers(words: str) -> Iterator[Command]:
    return map(Handover, _things_in(HANDOVER_FORMS, words))


def _operations(words: str) -> Iterator[Command]:
    return (Operation(things, state) for state, forms in OPERATION_FORMS.items() for things in _things_in(forms, words))


def _put_aways(words: str) -> Iterator[Command]:
    yield from map(PutAway, _things_in(PUT_AWAY_FORMS, words))
    yield from (PutAway(things, discard=True) for things in _things_in(DISCARD_FORMS, words))


def _reaches(words: str) -> Iterator[Command]:
    if reach := REACH_FORM.fullmatch(words):
        height = _metres(reach) if reach["amount"] else DEFAULT_REACH_HEIGHT_M
        yield from (Reach(target, height) for target in noun_phrases(reach["target"]))


def _shifts(words: str) -> Iterator[Command]:
    for form in SHIFT_FORMS:
        if shift := form.fullmatch(words):
            direction = next(name for name, forms in DIRECTION_WORDS.items() if re.fullmatch(forms, shift["direction"]))
            for things in noun_lists(shift["things"]):
                yield Shift(things, direction, _metres(shift), bool(shift["pushed"]))


def _metres(length: re.Match[str]) -> float:
    return float(length["amount"]) * METRES_PER_UNIT[length["unit"]]


def _take_outs(words: str) -> Iterator[Command]:
    for form in TAKE_OUT_FORMS:
        if take := form.fullmatch(words):
            for things, container in product(noun_lists(take["things"]), noun_phrases(take["container"])):
                yield TakeOut(tuple(_inside(thing, container) for thing in things))


def _inside(thing: NounPhrase, container: NounPhrase) -> NounPhrase:
    qualifiers = (*thing.qualifiers, Qualifier("from", (container,)))
    return replace(thing, qualifiers=qualifiers, text=f"{thing.text} in the {container.text}")


@lru_cache(CACHED_PHRASES)
def _placements(words: str, pushed: bool) -> tuple[tuple[Placement, ...], ...]:
    words = re.sub(r" on top$", " on top of it", words)
    words = re.sub(r" (in|on) there$", r" \1 it", words)
    words = re.sub(r" there$", " to it", words)
    words = re.sub(r" (?:inside|in)$", " in it", words)
    return tuple(islice(_split_placements(words, pushed), MAX_PARSES))


def _split_placements(words: str, pushed: bool) -> Iterator[tuple[Placement, ...]]:
    """The parses for each relation word that could divide the things from their place."""
    for found in RELATION.finditer(words, 1):
        relation = str(found.lastgroup)
        target = words[found.end() + 1 :]
        before = re.sub(r"(?<!the)(?: down| back| over)+$", "", words[: found.start()].rstrip(", "))
        for things in noun_lists(before):
            yield from ((Placement(things, place, pushed),) for place in _places(relation, target))
            for separator in LIST_SEPARATOR.finditer(target):  # "... in the box and the can in the bin"
                for place in _places(relation, target[: separator.start()]):
                    first = Placement(things, place, pushed)
                    yield from ((first, *rest) for rest in _placements(target[separator.end() :], pushed))


def _places(relation: str, target: str) -> Iterator[Place]:
    if relation == "between":
        yield from (Place(relation, ends) for ends in noun_pairs(target))
        return
    topmost = relation == "top"
    relation = "on" if topmost else relation
    if relation in ("in", "on", "to"):
        yield from _sections(relation, target)
    yield from (Place(relation, (whole,), topmost=topmost) for whole in noun_phrases(target))


def _sections(relation: str, target: str) -> Iterator[Place]:
    if middle := MIDDLE_FORM.fullmatch(target):
        yield from (Place("to", (whole,), Section("part", "middle")) for whole in noun_phrases(middle[1]))
    elif part := SECTION_FORM.fullmatch(target):
        section = Section(part["noun"], position_named(part["position"] or ""))
        if part["owner"]:
            yield from (Place(relation, (whole,), section) for whole in noun_phrases(part["owner"]))
        elif section.position:
            yield Place(relation, (), section)
