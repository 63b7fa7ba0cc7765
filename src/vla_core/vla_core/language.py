"""The instructions that skills, planners and verifiers all read the same way.

A sentence is understood whole or refused: no word is skipped, so "do not" or "except" cannot be lost.
"""

import re
import unicodedata
from dataclasses import dataclass

from vla_core.status import Refused

MAX_CHARACTERS = 1000

PUT = r"(?:put|place|move|drop|throw|toss|set)"
TAKE = r"(?:pick up|pick|grab|take|lift)"
RELATION = r"(?P<relation>into|inside of|inside|in to|in|on top of|onto|on)"
SENTENCES = (
    re.compile(rf"{TAKE} (?P<thing>.+?)(?: up)?,? (?:and then|and|then) {PUT} (?:it|them) {RELATION} (?P<target>.+)"),
    re.compile(rf"{PUT} (?P<thing>.+?) {RELATION} (?P<target>.+)"),
)
PERSON = r"(?:me|us|the (?:human|person|user|operator))"
GIVE = r"(?:hand|give|pass|bring|fetch|offer|present)"
HANDOVERS = (
    re.compile(rf"{GIVE} {PERSON} (?P<thing>.+)"),
    re.compile(rf"(?:{GIVE}(?: over)?|place|put|hold) (?P<thing>.+?)(?: over| out)? (?:to|in front of) {PERSON}"),
    re.compile(r"(?:hand over|offer) (?P<thing>.+)"),
    re.compile(r"hand (?P<thing>.+) over"),
)
WAVE = re.compile(rf"(?:wave(?: (?:hello|hi|goodbye|bye|your hand))?|say (?:hello|hi))(?: (?:at|to) {PERSON})?")
ARTICLE = re.compile(r"^(?:the|a|an|my|one) ")


@dataclass(frozen=True)
class Placement:
    thing: str
    relation: str  # in or on
    target: str


@dataclass(frozen=True)
class Handover:
    thing: str


@dataclass(frozen=True)
class Wave:
    """A gesture: it leaves the scene as it was."""


Instruction = Placement | Handover | Wave


def normalise(text: str) -> str:
    """Lower case and single spaces, without "please" or a closing mark."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The sentence has {len(text)} characters; the limit is {MAX_CHARACTERS}.")
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".! ")
    words = re.sub(r"^(?:can|could|would|will) you (.*?)\??$", r"\1", words)
    return re.sub(r"^please,? |,? please$", "", words)


def parse_instruction(text: str) -> Instruction | None:
    words = normalise(text)
    if WAVE.fullmatch(words):
        return Wave()
    for sentence in HANDOVERS:
        if match := sentence.fullmatch(words):
            return Handover(bare(match["thing"]))
    for sentence in SENTENCES:
        if match := sentence.fullmatch(words):
            return Placement(bare(match["thing"]), match["relation"][:2], bare(match["target"]))
    return None


def require_instruction(text: str) -> Instruction:
    instruction = parse_instruction(text)
    if instruction is None:
        raise Refused(f"'{text}' is not an instruction such as 'put the can in the bin', 'hand me a pen' or 'wave'.")
    return instruction


def bare(phrase: str) -> str:
    return ARTICLE.sub("", phrase)


def singular(word: str) -> str:
    return re.sub(r"(?<=x)es$|(?<=ss)es$|(?<=[cs]h)es$|(?<!s)s$", "", word)


def names(phrase: str, label: str) -> bool:
    """Whether a phrase picks out a label: "box" names a "white box", but "pen" does not name a "pen holder"."""
    asked, known = ([singular(word) for word in text.split()] for text in (phrase, label))
    return bool(asked) and asked[-1:] == known[-1:] and set(asked) <= set(known)
