"""The sentences that skills, planners and verifiers all read the same way.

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
MAX_READINGS = 64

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

SIDE = r"(?:(?:to|towards?|on|at|in) )?(?:the )?"
RELATIONS = {  # the longest forms first
    "top": r"(?:on|onto|on to|to|at) (?:the )?top (?:surface )?of|atop",
    "front": rf"{SIDE}front of",
    "back": rf"behind|{SIDE}(?:back|rear) of",
    "left": rf"{SIDE}left(?:[- ]hand)?(?: side)? of",
    "right": rf"{SIDE}right(?:[- ]hand)?(?: side)? of",
    "beside": r"next to|beside|alongside|near to|near|close to|adjacent to|by",
    "between": r"(?:in )?between",
    "under": r"underneath|under|beneath|below",
    "in": r"into|inside of|inside|in to|within|in",
    "on": r"onto|on to|upon|on",
    "to": r"over to|to",
}
RELATION = re.compile(r"\b(?:" + "|".join(f"(?P<{name}>{forms})" for name, forms in RELATIONS.items()) + r")(?= )")

HANDOVERS = (
    re.compile(rf"{GIVE} {PERSON} (?P<thing>.+)"),
    re.compile(rf"(?:{GIVE}(?: over)?|place|put|hold) (?P<thing>.+?)(?: over| out)? (?:to|in front of) {PERSON}"),
    re.compile(r"(?:hand over|offer) (?P<thing>.+)"),
    re.compile(r"hand (?P<thing>.+) over"),
)
WAVE = re.compile(rf"(?:wave(?: (?:hello|hi|goodbye|bye|your hand))?|say (?:hello|hi))(?: (?:at|to) {PERSON})?")
OPERATIONS = {
    "on": rf"{SWITCH} on (.+)|{SWITCH} (.+?)(?: back)? on|(?:start|light|ignite|activate)(?: up)? (.+)",
    "off": rf"{SWITCH} off (.+)|{SWITCH} (.+?)(?: back)? off|(?:deactivate|extinguish) (.+)",
    "open": r"(?:pull|slide|swing) (?:open|out) (.+)|(?:pull|slide|swing) (.+) (?:open|out)|open(?: up)? (.+?)(?: up)?",
    "closed": rf"{PUSH} (?:shut|closed|in) (.+)|{PUSH} (.+?) (?:shut|closed|(?:back )?in)|(?:close|shut) (.+?)(?: up)?",
}
HAND = r"(?:the |your )?(?:gripper|hand|tool|end effector|arm)"
REACH = re.compile(
    rf"(?:move|go|reach|hover|bring)(?: {HAND})?(?: to)?(?: (?P<amount>\d+(?:\.\d+)?) ?(?P<unit>mm|cm|m))?"
    r" (?:above|over) (?P<target>.+)"
)
METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0}

THEN = r"(?:and )?(?:then|next|finally|afterwards|after that),?"
ADVERB = r"(?:slowly|carefully|gently)"
CLAUSES = re.compile(rf"(?:[,;.]? (?:{THEN}|and(?: also)?)|[,;.]) (?=(?:please |{ADVERB} )?{VERB}\b)")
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
LET_GO = re.compile(rf"(?:{PUT} (?:it|them) down(?: there)?|release (?:it|them)|let (?:it |them )?go(?: of it)?)")
ARTICLE = re.compile(r"^(?:the|a|an|my|one) ")
PRONOUNS = ("it", "them", "there")


@dataclass(frozen=True)
class Placement:
    thing: str
    relation: str  # a key of RELATIONS, but never `top`
    target: str
    topmost: bool = field(default=False, compare=False)  # "on top of", where "on" could mean a shelf
    pushed: bool = False


@dataclass(frozen=True)
class Handover:
    thing: str


@dataclass(frozen=True)
class Lift:
    thing: str


@dataclass(frozen=True)
class Operation:
    thing: str
    state: str  # a key of OPERATIONS


@dataclass(frozen=True)
class Reach:
    target: str
    height: float  # m above it


@dataclass(frozen=True)
class Wave:
    """A gesture: it leaves the scene as it was."""


Instruction = Placement | Handover | Lift | Operation | Reach | Wave


@dataclass(frozen=True)
class Clause:
    """ "Put the bowl on the box on the plate" has two readings, and only a scene tells which is meant."""

    readings: tuple[tuple[Instruction, ...], ...]
    avoiding: tuple[str, ...] = ()
    slowly: bool = False


def normalise(text: str) -> str:
    """Lower case and single spaces, without "please" or a closing mark."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The sentence has {len(text)} characters; the limit is {MAX_CHARACTERS}.")
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".! ")
    words = re.sub(r"^(?:(?:can|could|would|will) you|i (?:want|need|would like) you to) (.*?)\??$", r"\1", words)
    return re.sub(r"^please,? |,? please$|[,.]? thanks?(?: you)?$", "", words)


def parse(text: str) -> list[Clause] | None:
    """The clauses, in the order in which they are to be done."""
    clauses: list[Clause] = []
    sentence = _in_order(normalise(text))
    for longer, shorter in PARAPHRASES.items():
        sentence = re.sub(longer, shorter, sentence)
    for words in (part for whole in CLAUSES.split(sentence) for part in _steps(whole)):
        if clauses and isinstance(clauses[-1].readings[0][0], Placement) and LET_GO.fullmatch(words):
            continue
        words, *avoiding = AVOIDING.split(FILLERS.sub("", words))
        plain = re.sub(rf"^{ADVERB} | {ADVERB}\b", "", words)
        if len(plain.split()) > MAX_CLAUSE_WORDS or not (readings := tuple(islice(_readings(plain), MAX_READINGS))):
            return None
        clause = Clause(readings, tuple(avoiding), plain != words)
        clauses[-1:] = _joined(clauses[-1], clause) if clauses else [clause]
    return clauses


def parse_instruction(text: str) -> Instruction | None:
    """The plainest reading of a sentence that asks for one thing, and says nothing about how."""
    match parse(text):
        case [Clause(readings=((instruction,), *_), avoiding=(), slowly=False)]:
            return instruction
    return None


def bare(phrase: str) -> str:
    return ARTICLE.sub("", phrase)


def singular(word: str) -> str:
    return re.sub(r"(?<=x)es$|(?<=ss)es$|(?<=[cs]h)es$|(?<!s)s$", "", re.sub(r"(?<=l)ves$", "f", word))


def names(phrase: str, label: str) -> bool:
    """Whether a phrase picks out a label: "box" names a "white box", but "pen" does not name a "pen holder"."""
    asked, known = ([singular(word) for word in text.split()] for text in (phrase, label))
    return bool(asked) and asked[-1:] == known[-1:] and set(asked) <= set(known)


def _in_order(words: str) -> str:
    if led := re.fullmatch(r"(after|before|once) ([^,]+), (.+)", words):
        return f"{led[3]} {led[1]} {led[2]}"
    return words


def _steps(words: str) -> list[str]:
    """ "Close it after putting the bowl in" is two steps, the other way round."""
    joint = re.fullmatch(r"(.+?),? (after|before|once) (?:you )?(\w+)(.*)", words)
    if not joint:
        return [words]
    stem = joint[3].removesuffix("ing")
    verb = next((form for form in (joint[3], stem, stem + "e", stem[:-1]) if re.fullmatch(VERB, form)), joint[3])
    return [joint[1], verb + joint[4]][:: 1 if joint[2] == "before" else -1]


def _joined(first: Clause, second: Clause) -> list[Clause]:
    """ "Pick up the can" and "put it in the bin" are one move."""
    (lift, *_), *_ = first.readings
    readings = tuple(
        (replace(move, thing=lift.thing), *rest)
        for move, *rest in second.readings
        if isinstance(lift, Lift) and isinstance(move, Placement | Handover | Lift) and move.thing in PRONOUNS
    )
    if not readings:
        return [first, second]
    return [Clause(readings, first.avoiding + second.avoiding, first.slowly or second.slowly)]


def _readings(words: str) -> Iterator[tuple[Instruction, ...]]:
    if WAVE.fullmatch(words):
        yield (Wave(),)
    elif given := next(filter(None, (form.fullmatch(words) for form in HANDOVERS)), None):
        yield (Handover(bare(given["thing"])),)
    elif reach := REACH.fullmatch(words):
        height = float(reach["amount"]) * METRES[reach["unit"]] if reach["amount"] else 0.1
        yield (Reach(bare(reach["target"]), height),)
    else:
        for state, forms in OPERATIONS.items():
            if operation := re.fullmatch(forms, words):
                yield (Operation(bare(next(filter(None, operation.groups()))), state),)
                return
        if move := re.fullmatch(rf"(?:{PUT}|bring|(?P<pushed>{PUSH}))(?: down)? (?P<rest>.+)", words):
            yield from _placements(move["rest"], bool(move["pushed"]))
        elif taken := re.fullmatch(rf"{TAKE} (.+?)(?: up| out)?", words):
            yield (Lift(bare(taken[1])),)
            yield from (moves for moves in _placements(taken[1], False) if moves[0].relation == "to")


def _placements(words: str, pushed: bool) -> Iterator[tuple[Placement, ...]]:
    words = re.sub(r" (?:inside|in)$", " in it", re.sub(r" on top$", " on top of it", words))
    words = re.sub(r"(?<! in)(?<! on) there$", " to it", words)
    for found in RELATION.finditer(words, 1):
        thing = re.sub(r"(?<!the)(?: down| back| over| upright)+$", "", words[: found.start()].rstrip(", "))
        relation, target = str(found.lastgroup), words[found.end() + 1 :]
        move = Placement(bare(thing), "on" if relation == "top" else relation, bare(target), relation == "top", pushed)
        yield (move,)
        for more in re.finditer(r",? and |, ", target):  # "... in the box and the can in the bin"
            first = replace(move, target=bare(target[: more.start()]))
            yield from ((first, *rest) for rest in _placements(target[more.end() :], pushed))
