"""The instruction grammar: a parser for the sentences that skills, planners and verifiers must all read alike.

The grammar knows verbs, relations and pronouns. A sentence is understood whole or refused: no word is skipped, so
"do not" or "except" cannot be lost. Phrases that name objects stay words until `grounding` has a scene.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from vla_core.status import Refused

MAX_CHARACTERS = 1000
MAX_CLAUSE_WORDS = 40
MAX_READINGS = 64  # of one clause
DEFAULT_REACH_HEIGHT_M = 0.1

# The upper-case strings are regular expressions.
PUT = (
    r"(?:put|place|move|drop|throw|toss|set|lay|stack|insert|transfer|position|stick|carry|store|load|rest|stand"
    r"|deposit|relocate|return|stow|pop)"
)
TAKE = r"(?:pick up|pick|grab|take|lift up|lift|get|grasp|remove|raise|retrieve)"
PUSH = r"(?:push|slide|nudge|shove|drag)"
GIVE = r"(?:hand|give|pass|bring|fetch|offer|present)"
SWITCH = r"(?:turn|switch|power|shut|flip)"
OTHER_VERBS = (
    r"(?:open|close|pull|start|light|ignite|activate|deactivate|extinguish|wave|say|go|reach|hover|release|let)"
)
VERB = rf"(?:{PUT}|{TAKE}|{PUSH}|{GIVE}|{SWITCH}|{OTHER_VERBS})"
PERSON = r"(?:me|us|the (?:human|person|user|operator))"

SIDE_PREFIX = r"(?:(?:to|towards?|on|at|in) )?(?:the )?"
RELATIONS = {  # the longest forms first
    "top": r"(?:on|onto|on to|to|at) (?:the )?top (?:surface )?of|atop",
    "front": rf"{SIDE_PREFIX}front of",
    "back": rf"behind|{SIDE_PREFIX}(?:back|rear) of",
    "left": rf"{SIDE_PREFIX}left(?:[- ]hand)?(?: side)? of",
    "right": rf"{SIDE_PREFIX}right(?:[- ]hand)?(?: side)? of",
    "beside": r"next to|beside|alongside|near to|near|close to|adjacent to|by",
    "between": r"(?:in )?between",
    "under": r"underneath|under|beneath|below",
    "in": r"into|inside of|inside|in to|within|in",
    "on": r"onto|on to|upon|on",
    "to": r"over to|to",
}
RELATION = re.compile(r"\b(?:" + "|".join(f"(?P<{name}>{forms})" for name, forms in RELATIONS.items()) + r")(?= )")

HANDOVER_FORMS = (
    re.compile(rf"{GIVE} {PERSON} (?P<thing>.+)"),
    re.compile(rf"(?:{GIVE}(?: over)?|place|put|hold) (?P<thing>.+?)(?: over| out)? (?:to|in front of) {PERSON}"),
    re.compile(r"(?:hand over|offer) (?P<thing>.+)"),
    re.compile(r"hand (?P<thing>.+) over"),
)
WAVE_FORM = re.compile(rf"(?:wave(?: (?:hello|hi|goodbye|bye|your hand))?|say (?:hello|hi))(?: (?:at|to) {PERSON})?")
OPERATION_FORMS = {
    "on": rf"{SWITCH} on (.+)|{SWITCH} (.+?)(?: back)? on|(?:start|light|ignite|activate)(?: up)? (.+)",
    "off": rf"{SWITCH} off (.+)|{SWITCH} (.+?)(?: back)? off|(?:deactivate|extinguish) (.+)",
    "open": r"(?:pull|slide|swing) (?:open|out) (.+)|(?:pull|slide|swing) (.+) (?:open|out)|open(?: up)? (.+?)(?: up)?",
    "closed": rf"{PUSH} (?:shut|closed|in) (.+)|{PUSH} (.+?) (?:shut|closed|(?:back )?in)|(?:close|shut) (.+?)(?: up)?",
}
HAND = r"(?:the |your )?(?:gripper|hand|tool|end effector|arm)"
REACH_FORM = re.compile(
    rf"(?:move|go|reach|hover|bring)(?: {HAND})?(?: to)?(?: (?P<amount>\d+(?:\.\d+)?) ?(?P<unit>mm|cm|m))?"
    r" (?:above|over) (?P<target>.+)"
)
METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0}

THEN = r"(?:and )?(?:then|next|finally|afterwards|after that),?"
ADVERB = r"(?:slowly|carefully|gently)"
CLAUSE_BOUNDARY = re.compile(rf"(?:[,;.]? (?:{THEN}|and(?: also)?)|[,;.]) (?=(?:please |{ADVERB} )?{VERB}\b)")
AVOIDING = re.compile(
    r",? (?:(?:while|but|and) )?(?:avoid(?:ing)?|without (?:touching|hitting)|watch(?:ing)? out for"
    r"|(?:stay|keep)(?:ing)? (?:away from|clear of)) "
)
FILLERS = re.compile(r"^(?:first|now|please),? |,? (?:first|again|for me|fully|completely|all the way)$")
# Longer ways to say the same thing.
PARAPHRASES = {
    r"\bthe ((?:\w+ ){0,2}\w+)['\u2019]s ((?:\w+ )?(?:drawer|door|knob|compartment|shelf)|top\b)": r"the \2 of the \1",
    r",? (?:along with|together with|as well as) ": " and ",
    r"\b(?:find|locate) (?=.+? it\b)": "take ",
    r" (?:so that|so|until) it (?:is|sits|rests|ends up) ": " ",
    r" both (?=in|on)": " ",
}
RELEASE_FORM = re.compile(rf"(?:{PUT} (?:it|them) down(?: there)?|release (?:it|them)|let (?:it |them )?go(?: of it)?)")
ARTICLE = re.compile(r"^(?:the|a|an|my|one) ")
LIST_SEPARATOR = re.compile(r",? and |, ")
PRONOUNS = ("it", "them", "there")


@dataclass(frozen=True)
class Placement:
    """An instruction to move something to a place, as in "put the can in the bin"."""

    thing: str
    relation: str  # a key of RELATIONS, but never `top`
    target: str
    topmost: bool = field(default=False, compare=False)  # "on top of", where "on" could mean a shelf
    pushed: bool = False


@dataclass(frozen=True)
class Handover:
    """An instruction to give something to a person, as in "hand me the pen"."""

    thing: str


@dataclass(frozen=True)
class Lift:
    """An instruction to pick something up."""

    thing: str


@dataclass(frozen=True)
class Operation:
    """An instruction to open, close, turn on or turn off something."""

    thing: str
    state: str  # a key of OPERATION_FORMS


@dataclass(frozen=True)
class Reach:
    """An instruction to move the hand above something."""

    target: str
    height: float  # m above it


@dataclass(frozen=True)
class Wave:
    """An instruction to wave. The gesture leaves the scene as it was."""


Instruction = Placement | Handover | Lift | Operation | Reach | Wave
Reading = tuple[Instruction, ...]


@dataclass(frozen=True)
class Clause:
    """One clause with all of its readings, the plainest first.

    "Put the bowl on the box on the plate" has two, and only a scene tells which is meant.
    """

    readings: tuple[Reading, ...]
    avoiding: tuple[str, ...] = ()  # phrases for the objects to keep away from
    slowly: bool = False


def normalise(text: str) -> str:
    """Lower case and single spaces, without "please" or a closing mark."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The sentence has {len(text)} characters; the limit is {MAX_CHARACTERS}.")
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".! ")
    words = re.sub(r"^(?:(?:can|could|would|will) you|i (?:want|need|would like) you to) (.*?)\??$", r"\1", words)
    return re.sub(r"^please,? |,? please$|[,.]? thanks?(?: you)?$", "", words)


def parse(text: str) -> list[Clause] | None:
    """The clauses, in the order in which they are to be done. None if any of them is not understood."""
    sentence = _main_clause_first(normalise(text))
    for longer, shorter in PARAPHRASES.items():
        sentence = re.sub(longer, shorter, sentence)
    clauses: list[Clause] = []
    for words in (step for part in CLAUSE_BOUNDARY.split(sentence) for step in _in_time_order(part)):
        follows_placement = clauses and isinstance(clauses[-1].readings[0][0], Placement)
        if follows_placement and RELEASE_FORM.fullmatch(words):  # a placement ends with a release anyway
            continue
        clause = _parse_clause(words)
        if clause is None:
            return None
        merged = _merge_lift_and_move(clauses[-1], clause) if clauses else None
        if merged:
            clauses[-1] = merged
        else:
            clauses.append(clause)
    return clauses


def parse_instruction(text: str) -> Instruction | None:
    """The plainest reading of a sentence that asks for one thing, and says nothing about how."""
    match parse(text):
        case [Clause(readings=((instruction,), *_), avoiding=(), slowly=False)]:
            return instruction
    return None


def without_article(phrase: str) -> str:
    return ARTICLE.sub("", phrase)


def singular(word: str) -> str:
    word = re.sub(r"(?<=l)ves$", "f", word)
    return re.sub(r"(?<=x)es$|(?<=ss)es$|(?<=[cs]h)es$|(?<!s)s$", "", word)


def phrase_names_label(phrase: str, label: str) -> bool:
    """Whether a phrase picks out a label: "box" names a "white box", but "pen" does not name a "pen holder"."""
    phrase_words = [singular(word) for word in phrase.split()]
    label_words = [singular(word) for word in label.split()]
    return bool(phrase_words) and phrase_words[-1:] == label_words[-1:] and set(phrase_words) <= set(label_words)


def _main_clause_first(sentence: str) -> str:
    """Turns "after X, Y" into "Y after X"."""
    if parts := re.fullmatch(r"(after|before|once) ([^,]+), (.+)", sentence):
        conjunction, subordinate, main = parts.groups()
        return f"{main} {conjunction} {subordinate}"
    return sentence


def _in_time_order(words: str) -> list[str]:
    """Turns "close it after putting the bowl in" into "put the bowl in" and "close it"."""
    parts = re.fullmatch(r"(.+?),? (after|before|once) (?:you )?(\w+)(.*)", words)
    if not parts:
        return [words]
    main, conjunction, verb, rest = parts.groups()
    subordinate = _imperative(verb) + rest
    return [main, subordinate] if conjunction == "before" else [subordinate, main]


def _imperative(verb: str) -> str:
    """Of a verb that may end in -ing, such as "opening", "closing" or "putting"."""
    stem = verb.removesuffix("ing")
    return next((form for form in (verb, stem, stem + "e", stem[:-1]) if re.fullmatch(VERB, form)), verb)


def _parse_clause(words: str) -> Clause | None:
    request, *avoiding = AVOIDING.split(FILLERS.sub("", words))
    plain = re.sub(rf"^{ADVERB} | {ADVERB}\b", "", request)
    if len(plain.split()) > MAX_CLAUSE_WORDS:
        return None
    readings = tuple(islice(_readings(plain), MAX_READINGS))
    return Clause(readings, tuple(avoiding), slowly=plain != request) if readings else None


def _merge_lift_and_move(first: Clause, second: Clause) -> Clause | None:
    """One clause for a pair such as "pick up the can" and "put it in the bin"; None for any other pair."""
    lift = first.readings[0][0]
    if not isinstance(lift, Lift):
        return None
    readings = tuple(
        (replace(move, thing=lift.thing), *rest)
        for move, *rest in second.readings
        if isinstance(move, Placement | Handover | Lift) and move.thing in PRONOUNS
    )
    if not readings:
        return None
    return Clause(readings, first.avoiding + second.avoiding, first.slowly or second.slowly)


def _readings(words: str) -> Iterator[Reading]:
    if instruction := _unambiguous_instruction(words):
        yield (instruction,)
    elif move := re.fullmatch(rf"(?:{PUT}|bring|(?P<pushed>{PUSH}))(?: down)? (?P<rest>.+)", words):
        yield from _placement_readings(move["rest"], pushed=bool(move["pushed"]))
    elif take := re.fullmatch(rf"{TAKE} (.+?)(?: up| out)?", words):
        yield (Lift(without_article(take[1])),)
        # "Take the can to the bin" is a placement.
        yield from (moves for moves in _placement_readings(take[1], pushed=False) if moves[0].relation == "to")


def _unambiguous_instruction(words: str) -> Wave | Handover | Reach | Operation | None:
    if WAVE_FORM.fullmatch(words):
        return Wave()
    for form in HANDOVER_FORMS:
        if handover := form.fullmatch(words):
            return Handover(without_article(handover["thing"]))
    if reach := REACH_FORM.fullmatch(words):
        height = float(reach["amount"]) * METRES_PER_UNIT[reach["unit"]] if reach["amount"] else DEFAULT_REACH_HEIGHT_M
        return Reach(without_article(reach["target"]), height)
    for state, forms in OPERATION_FORMS.items():
        if operation := re.fullmatch(forms, words):
            thing = next(group for group in operation.groups() if group)
            return Operation(without_article(thing), state)
    return None


def _placement_readings(words: str, pushed: bool) -> Iterator[tuple[Placement, ...]]:
    """A reading for each relation word that could divide the object from its destination."""
    words = re.sub(r" on top$", " on top of it", words)
    words = re.sub(r" (?:inside|in)$", " in it", words)
    words = re.sub(r"(?<! in)(?<! on) there$", " to it", words)
    for found in RELATION.finditer(words, 1):
        thing = re.sub(r"(?<!the)(?: down| back| over| upright)+$", "", words[: found.start()].rstrip(", "))
        target = words[found.end() + 1 :]
        topmost = found.lastgroup == "top"
        relation = "on" if topmost else str(found.lastgroup)
        move = Placement(without_article(thing), relation, without_article(target), topmost, pushed)
        yield (move,)
        for separator in LIST_SEPARATOR.finditer(target):  # "... in the box and the can in the bin"
            first = replace(move, target=without_article(target[: separator.start()]))
            yield from ((first, *rest) for rest in _placement_readings(target[separator.end() :], pushed))
