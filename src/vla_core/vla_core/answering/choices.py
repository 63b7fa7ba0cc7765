"""Choice matching: which of a question's choices says the same as a short answer."""

import re
from collections.abc import Sequence

from vla_core.language.grammar import COUNT_WORDS
from vla_core.lexicon import canonical_words

FILLER = re.compile(r"the|an?|it|i|wa|are|were|in|into|inside|on|onto|to|of|still|only|just|both|they|there|at|all")
NUMBER_WORDS = {
    "zero": 0,
    "no": 0,
    "none": 0,
    "nothing": 0,
    "never": 0,
    "once": 1,
    "twice": 2,
    **COUNT_WORDS,
    "ten": 10,
}


def matching_choice(gist: str, choices: Sequence[str]) -> str | None:
    """The one choice that shares the greatest part of its words with `gist`. "yes" and "no" match a first word."""
    if gist in ("yes", "no"):
        scores = [float(_words(choice)[:1] == _words(gist)) for choice in choices]
    else:
        scores = [_overlap(set(_words(gist)), set(_words(choice))) for choice in choices]
    best = max(scores, default=0.0)
    return choices[scores.index(best)] if best > 0 and scores.count(best) == 1 else None


def nearest_count(count: int, choices: Sequence[str]) -> str | None:
    """The choice whose number is nearest; None unless each has a number."""
    numbers = [next(filter(str.isdecimal, _words(choice)), "") for choice in choices]
    if not all(numbers):
        return None
    return min(zip(choices, numbers, strict=True), key=lambda pair: abs(float(pair[1]) - count))[0]


def _words(text: str) -> list[str]:
    """In canonical form, in which "is" and "was" have lost their last letters, and with numbers as digits."""
    words = canonical_words(" ".join(re.findall(r"[^\W_]+", text.casefold())))
    return [str(NUMBER_WORDS.get(word, word)) for word in words if not FILLER.fullmatch(word)]


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)
