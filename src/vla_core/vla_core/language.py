"""The pick-and-place sentences that skills, planners and verifiers all read the same way.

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
ARTICLE = re.compile(r"^(?:the|a|an|my|one) ")


@dataclass(frozen=True)
class Placement:
    thing: str
    relation: str  # in or on
    target: str


def normalise(text: str) -> str:
    """Lower case and single spaces, without "please" or a closing mark."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The sentence has {len(text)} characters; the limit is {MAX_CHARACTERS}.")
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".! ")
    return re.sub(r"^please,? |,? please$", "", words)


def parse_placement(text: str) -> Placement | None:
    words = normalise(text)
    for sentence in SENTENCES:
        if match := sentence.fullmatch(words):
            return Placement(bare(match["thing"]), match["relation"][:2], bare(match["target"]))
    return None


def require_placement(text: str) -> Placement:
    placement = parse_placement(text)
    if placement is None:
        raise Refused(f"'{text}' is not a pick-and-place instruction, such as 'put the can in the bin'.")
    return placement


def bare(phrase: str) -> str:
    return ARTICLE.sub("", phrase)


def singular(word: str) -> str:
    return re.sub(r"(?<=x)es$|(?<=ss)es$|(?<=[cs]h)es$|(?<!s)s$", "", word)


def names(phrase: str, label: str) -> bool:
    """Whether a phrase picks out a label: "box" names a "white box", but "pen" does not name a "pen holder"."""
    asked, known = ([singular(word) for word in text.split()] for text in (phrase, label))
    return bool(asked) and asked[-1:] == known[-1:] and set(asked) <= set(known)
